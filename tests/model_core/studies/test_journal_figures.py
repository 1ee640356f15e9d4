"""Joint tests, comparisons, stability, and the corrected interval, curve and thresholds."""

import numpy as np
import pytest
import statsmodels.api as sm

import riskserve
from benchmarks import coverage
from model_core.terms.encoder import Encoder


def train(table, **options):
    return riskserve.train(table, "y", **{"validation": "none"} | options)


def risks(model, table):
    return riskserve.predict(
        model, {spec.name: table[spec.name] for spec in model.inputs}
    ).probability


def test_a_joint_test_covers_every_term_of_an_input(study):
    table, _ = study("independent")
    model = train(table, splines={"a": 4}, terms=["a*c"])
    design = Encoder(model.inputs, model.terms).encode(np.array([table[name] for name in "abc"]))
    fitted = sm.Logit(table["y"], sm.add_constant(design.T)).fit(disp=0, tol=1e-12)
    for name, degrees in {"a": 4, "b": 1, "c": 2}.items():
        own = [i for i, term in enumerate(model.terms, 1) if name in term.inputs()]
        want, got = fitted.wald_test(np.eye(7)[own], scalar=True), model.evidence.joint_tests[name]
        assert (got.chi2, got.df, got.p_value) == pytest.approx(
            (want.statistic, degrees, want.pvalue)
        )


@pytest.mark.parametrize("kind", ["softmax", "one_vs_all"])
def test_a_joint_test_covers_every_class(three_classes, kind):
    X = sm.add_constant(np.c_[three_classes["x0"], three_classes["x1"]])
    fitted = sm.MNLogit(np.unique(three_classes["y"], return_inverse=True)[1], X).fit(
        disp=0, tol=1e-12
    )
    slopes, covariance = fitted.params[2], fitted.cov_params()[2::3, 2::3]
    got = train(three_classes, kind=kind).evidence.joint_tests["x1"]
    assert (got.chi2, got.df) == pytest.approx((slopes @ np.linalg.solve(covariance, slopes), 2))


@pytest.mark.parametrize("validation", ["bootstrap", "cross_validation"])
def test_stability_is_that_of_new_samples(study, validation):
    table, _ = study("independent")
    limits = {name: {"min": -9, "max": 9} for name in "ab"}
    others = [
        risks(train(study("independent", seed)[0], inputs=limits), table) for seed in range(1, 60)
    ]
    found = train(table, validation=validation).evidence.validation.stability
    assert found.mean_risk_change == pytest.approx(
        np.abs(others - np.mean(others, axis=0)).mean(), rel=0.25
    )
    assert found.risk_change_p95 > found.mean_risk_change
    assert 0.005 < found.label_change_share < 0.06
    assert all(one.low < one.predicted < one.high for one in found.ranges)


@pytest.mark.parametrize("validation", ["bootstrap", "cross_validation"])
def test_corrected_curves_show_an_overfitted_model_as_new_patients_do(validation):
    """Errors at the highest risks, and in the sensitivity, before and after correction."""

    def draw(rng, rows):
        return coverage.cohort(rng, rows) | {f"noise{i}": rng.normal(size=rows) for i in range(25)}

    options = {"validation": validation, "resamples": 40 if validation == "bootstrap" else 10}
    errors, new = [], draw(np.random.default_rng(99), 20_000)
    for seed in range(30):
        model = train(draw(np.random.default_rng(seed), 500), threshold=0.3, **options)
        truth, corrected = riskserve.evaluate(model, new), model.evidence.validation.corrected
        true_curve = np.array([(p.predicted, p.observed) for p in truth.curves["1"].calibration]).T
        curves = model.evidence.curves["1"].calibration, corrected.calibration
        tables = model.evidence.thresholds, corrected.thresholds
        own = [next(row for row in rows if row.threshold == 0.3) for rows in tables]
        assert own[1].sensitivity == pytest.approx(corrected.sensitivity, abs=1e-12)
        errors.append(
            [
                [c[18].observed - np.interp(c[18].predicted, *true_curve) for c in curves],
                [row.sensitivity - truth.sensitivity for row in own],
            ]
        )
    apparent, corrected = np.mean(errors, axis=0).T
    assert (apparent > 0.04).all()
    assert (np.abs(corrected) < apparent / 2).all()


@pytest.mark.parametrize("validation", ["bootstrap", "cross_validation"])
def test_the_corrected_auc_has_an_interval(study, three_classes, validation):
    for table in (study("independent")[0], three_classes):
        found = train(table, validation=validation).evidence.validation.corrected
        assert np.mean(found.auc_ci95) == pytest.approx(found.auc)
        assert 0.05 < np.ptp(found.auc_ci95) < 0.11
    assert all(one.calibration for one in found.per_class.values())


def test_models_are_compared_on_the_rows_that_all_can_score(study):
    table, _ = study("imputation")
    small, large = train(table, features=["b"]), train(table, features=["a", "b"])
    found = riskserve.compare([small, large, small], table)
    common = coverage.only(table, ~np.isnan(table["a"]))
    alone = [riskserve.evaluate(model, common) for model in (small, large)]
    assert found.n == alone[0].n == large.data.rows_used < small.data.rows_used
    assert [one.auc for one in found.models[:2]] == [one.auc for one in alone]
    gain, same = found.differences
    assert 2 * found.n * gain.log_loss == pytest.approx(
        2 * found.n * (alone[1].log_loss - alone[0].log_loss)
    )
    assert (
        gain.net_benefit[19].difference
        == alone[1].net_benefit[19].model - alone[0].net_benefit[19].model
    )
    assert (same.auc, same.p_value, same.auc_ci95) == (0, 1, (0, 0))


def test_copies_of_patients_make_no_difference_clearer(study, three_classes):
    for table, few in ((study("independent")[0], "a"), (three_classes, "x0")):
        models = [train(table, features=[few]), train(table)]
        ids = {"mrn": np.arange(len(table["y"]))}
        copies = {name: np.repeat(x, 5) for name, x in (table | ids).items()}
        once, often = (riskserve.compare(models, one).differences[0] for one in (table, copies))
        assert often.auc_ci95 == pytest.approx(once.auc_ci95, abs=1e-4)


def test_models_of_different_outcomes_are_not_compared(three_classes):
    models = [train(three_classes, positive=label) for label in "ab"]
    with pytest.raises(riskserve.InvalidInput, match="`y is a`, `y is b`"):
        riskserve.compare(models, three_classes)
    assert riskserve.compare(models, three_classes, positive="b").differences[0].auc > 0


def test_another_sites_names_and_codes(study):
    table, _ = study("independent")
    model, gaps = train(table), np.arange(600) < 30
    theirs = {
        "A1": np.where(gaps, -99, table["a"]),
        "b": table["b"],
        "c": table["c"],
        "grade": table["y"] * (2 + np.arange(600) % 2),
    }
    options = {"target": "grade", "positive": [2, 3], "rename": {"a1": "A"}}
    want = riskserve.evaluate(model, coverage.only(table, ~gaps))
    for name in ("a", "A1"):
        got = riskserve.evaluate(model, theirs, inputs={name: {"missing_values": [-99]}}, **options)
        assert (got.auc, got.data.dropped) == (want.auc, {"missing_input": 30})
    with pytest.raises(riskserve.InvalidInput, match="`rename`"):
        riskserve.evaluate(model, theirs, rename={"A1": "height"})


@pytest.mark.parametrize("firth", [False, True])
def test_an_input_that_separates_gets_no_wald_test(study, firth):
    table, _ = study("repeated_patients")
    table["rare"] = table["y"] * (table["patient_id"] < 9)
    evidence = train(table, firth=firth).evidence
    assert list(evidence.joint_tests) == ["a", "b", "c"]
    assert evidence.inference["rare"].p_value is None
