import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight

import riskserve
from benchmarks import coverage
from tests.calls import flattened, merged

TEN_YEARS = {"time": "years", "horizon": 10}


def train(table, **options):
    return riskserve.train(table, "y", **{"validation": "none"} | options)


def refusal(table, **options):
    with pytest.raises(riskserve.InvalidInput) as caught:
        train(table, **options)
    return caught.value


def changed(table, name, place, value):
    return table | {name: [value if i == place else x for i, x in enumerate(table[name].tolist())]}


def codes(found):
    return {notice.code: notice for notice in found.notices}


@pytest.mark.parametrize("options", [{}, {"l2": 5.0}, {"l1_ratio": 1}, {"firth": True}], ids=str)
def test_only_the_ratios_of_weights_matter(study, options):
    table, _ = study("weights")
    options = options | {"weights": "w", "validation": "bootstrap", "resamples": 5}
    got, want = (
        flattened(train(one, **options).model_dump(exclude={"evidence": {"covariance"}}))
        for one in (table | {"w": table["w"] * 1024}, table)
    )
    assert got == pytest.approx(want)


def test_weighted_figures_are_scikit_learns(study):
    table, options = study("weights")
    model = train(table, **options)
    risks, w, y = (
        riskserve.predict(model, {n: table[n] for n in "abc"}).probability,
        table["w"],
        table["y"],
    )
    found = model.evidence.validation.apparent
    assert found.auc == pytest.approx(roc_auc_score(y, risks, sample_weight=w))
    assert model.evidence.baseline["a"].overall.mean == pytest.approx(
        np.average(table["a"], weights=w)
    )
    for row in model.evidence.thresholds:
        flagged = risks >= row.threshold
        assert row.flagged == pytest.approx(np.average(flagged, weights=w))
        assert row.ppv == pytest.approx(np.average(y[flagged], weights=w[flagged]))
    assert len(model.evidence.thresholds) > 5


def test_a_row_of_no_weight_is_left_out(study):
    table, options = study("weights")
    model = train(changed(table, "w", 0, 0), **options)
    assert model.data.dropped == {"no_weight": 1}
    rest = train({name: column[1:] for name, column in table.items()}, **options)
    assert model.coefficients() == pytest.approx(rest.coefficients())


def test_the_shares_of_several_classes(three_classes):
    shares = {"a": 0.9, "b": 0.07, "c": 0.03}
    for given in (shares, {"b": 0.07, "C": 0.03}):
        found = train(three_classes, kind="softmax", prevalence=given).evidence.validation.apparent
        assert {name: one.event_share for name, one in found.per_class.items()} == pytest.approx(
            shares
        )
        assert [one.observed_expected_ratio for one in found.per_class.values()] == pytest.approx(
            [1] * 3
        )
    for bad in (0.2, {"a": 0.5}, {"a": 0.6, "b": 0.6}, {"a": 0.5, "z": 0.2}):
        assert "`a`, `b`, `c`" in refusal(three_classes, prevalence=bad).message


def test_recalibrating_to_a_prevalence(study):
    table, _ = study("prevalence")
    updated = riskserve.recalibrate(train(table), table, prevalence=0.1)
    assert updated.recalibration.method == "intercept"
    assert updated.recalibration.intercept == pytest.approx(np.log(1 / 9), abs=0.1)


def test_copies_of_patients_are_no_reason_to_recalibrate(study):
    model, (table, _) = coverage.true_model()[0], study("independent", 2)
    copies = {name: np.repeat(x, 30) for name, x in (table | {"mrn": np.arange(600)}).items()}
    methods = [
        riskserve.recalibrate(model, copies, patient=x).recalibration.method for x in (None, False)
    ]
    assert (
        methods[0]
        == riskserve.recalibrate(model, table).recalibration.method
        == "none"
        != methods[1]
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_overall_risk_is_kaplan_meiers(study, seed):
    table, _ = study("censoring", seed)
    table["years"] = np.ceil(table["years"])  # with many ties
    model = train(table, follow_up=TEN_YEARS | {"horizon": 9.5}, subgroups=["c"])
    for found, rows in [
        (model.evidence.validation.apparent, table["c"] >= 0),
        (model.evidence.validation.apparent_subgroups["c"]["1"], table["c"] == 1),
    ]:
        curve = SurvfuncRight(table["years"][rows], table["y"][rows])
        assert found.event_share == pytest.approx(1 - curve.surv_prob[curve.surv_times <= 9.5][-1])
    assert "years" not in [spec.name for spec in model.inputs]


def test_competing_events_give_the_cumulative_incidence(study):
    table, options = study("censoring")
    table["y"] = table["y"] * np.random.default_rng(0).integers(1, 3, 1_000)
    curves = CumIncidenceRight(table["years"], table["y"])
    want = [own[curves.times <= 10][-1] for own in curves.cinc]
    per_class = train(table, kind="softmax", **options).evidence.validation.apparent.per_class
    assert [per_class[name].event_share for name in "12"] == pytest.approx(want)

    model = train(table, positive=2, **options)
    assert riskserve.evaluate(model, table).event_share == pytest.approx(want[1])
    assert "competing_events" in codes(model)
    curve = SurvfuncRight(table["years"], table["y"] == 2)
    model = train(table, positive=2, follow_up=TEN_YEARS | {"censored": [0, 1]})
    net = 1 - curve.surv_prob[curve.surv_times <= 10][-1]
    assert riskserve.evaluate(model, table).event_share == pytest.approx(net)


def test_words_for_outcomes_need_the_censored_one_named(study):
    table, options = study("censoring")
    table["y"] = np.array(["well", "died", "grafted"])[
        table["y"] * (1 + np.arange(1_000) % 2)
    ].tolist()
    (problem,) = refusal(table, **options).problems
    (remedy,) = (one for one in problem.remedies if "well" in one.label)
    assert train(table, **merged(options, remedy.options)).data.censored > 300


def test_a_study_that_ends_at_the_horizon(study):
    table, options = study("censoring")
    ended = table | {
        "years": np.minimum(table["years"], 10),
        "y": table["y"] * (table["years"] <= 10),
    }
    assert train(ended, **options).coefficients() == pytest.approx(
        train(table, **options).coefficients()
    )


def test_a_model_is_evaluated_by_its_own_horizon(study):
    table, options = study("censoring")
    model = train(table, **options)
    assert riskserve.evaluate(model, table).auc == model.evidence.validation.apparent.auc
    months = {name: table[name] for name in "abcy"} | {"months": table["years"] * 12}
    with pytest.raises(riskserve.InvalidInput, match="by years = 10"):
        riskserve.evaluate(model, months)
    found = riskserve.evaluate(model, months, follow_up={"time": "months", "horizon": 120})
    assert found.observed_expected_ratio == pytest.approx(1)
    assert "other_horizon" in codes(found)
    assert riskserve.evaluate(model, months, follow_up=False).data.censored is None


def test_weak_follow_up_is_pointed_out(study):
    table, options = study("censoring")
    assert not codes(train(table, **options))
    assert "few_followed" in codes(train(table, follow_up=TEN_YEARS | {"horizon": 21}))
    left = np.where(table["c"], np.random.default_rng(0).uniform(0, 12, 1_000), np.inf)
    table |= {"y": table["y"] * (table["years"] < left), "years": np.minimum(table["years"], left)}
    assert codes(train(table, **options))["censoring_depends_on_inputs"].columns == ("c",)


@pytest.mark.parametrize(
    ("design", "column", "value", "code"),
    [
        ("weights", "w", -1, "invalid_weight"),
        ("weights", "w", None, "invalid_weight"),
        ("weights", "w", "heavy", "invalid_weight"),
        ("censoring", "years", -0.5, "invalid_time"),
        ("censoring", "years", "2024-01-31", "invalid_time"),
    ],
)
def test_a_bad_cell_is_named(study, design, column, value, code):
    table, options = study(design)
    error = refusal(changed(table, column, 7, value), **options)
    assert (error.code, error.problems[0].field, error.problems[0].index) == (code, column, 7)


def test_a_row_with_no_time_has_no_outcome(study):
    table, options = study("censoring")
    assert train(changed(table, "years", 7, None), **options).data.dropped == {"missing_outcome": 1}


def test_a_horizon_outside_the_data(study):
    table, _ = study("censoring")
    options = {"follow_up": TEN_YEARS | {"horizon": 3650}}
    error = refusal(table, **options)
    assert (error.code, error.problems[0].field) == ("horizon_too_long", "follow_up.horizon")
    assert train(table, **merged(options, error.problems[0].remedies[0].options)).data.events
    assert "by the horizon" in refusal(table, follow_up=TEN_YEARS | {"horizon": 1e-9}).message


@pytest.mark.parametrize(
    "options",
    [
        {"patient": "b", "counts": "c"},
        {"prevalence": 0.1, "weights": "years"},
        {"prevalence": 0.1, "follow_up": TEN_YEARS},
        {"l1_ratio": 1, "firth": True},
        {"l1_ratio": 1, "solver": "sgd"},
        {"max_inputs": 2, "l2": 3.0},
        {"weights": "years", "features": ["a", "years"]},
        {"validate_by": "c", "features": ["a", "c"]},
    ],
    ids=str,
)
def test_an_unsound_combination_is_refused_by_name(study, options):
    error = refusal(study("censoring")[0], **options)
    assert (error.code, error.problems[0].field) == ("invalid_option", next(iter(options)))


def test_two_words_need_the_event_named_whatever_the_kind(study):
    table, options = study("censoring")
    table["y"] = np.array(["well", "died"])[table["y"]].tolist()
    assert refusal(table, kind="softmax", **options).code == "positive_required"
