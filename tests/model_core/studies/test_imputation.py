import json

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

import riskserve
from model_core.data.table import Table
from model_core.data.training_data import prepare_training
from model_core.files import model_file
from model_core.options import TrainOptions
from model_core.scoring.explanations import explain
from model_core.terms.plan import plan_terms
from model_core.training.procedure import Procedure


def train(table, **options):
    return riskserve.train(table, "y", **{"validation": "none", "missing": "multiple"} | options)


def explained(model, **patient):
    predictor = riskserve.Predictor(model)
    predictions = predictor.predict([patient])
    return predictions.probability[0], explain(predictor, predictions)


def width(limits):
    return np.diff(stats.logistic.ppf(limits))[0]


def test_the_fits_are_pooled_by_rubins_rules(study):
    table, options = study("imputation")
    checked = TrainOptions(target="y", missing="multiple", imputations=4)
    dataset = prepare_training(Table.of(table), checked)
    run = Procedure(
        dataset, checked, plan_terms(dataset.inputs, dataset.values, None, checked)
    ).run()
    fits = [
        sm.Logit(table["y"], sm.add_constant(x.T)).fit(disp=0, tol=1e-12) for x in run.designs()
    ]
    each = np.array([fit.params for fit in fits])
    within, between = np.mean([fit.bse**2 for fit in fits], axis=0), 1.25 * each.var(axis=0, ddof=1)
    errors, degrees = np.sqrt(within + between), np.floor(3 * (1 + within / between) ** 2)

    model = train(table, **options | {"imputations": 4})
    estimates = model.evidence.inference.values()
    np.testing.assert_allclose(list(model.coefficients().values()), each.mean(axis=0), rtol=1e-6)
    np.testing.assert_allclose([one.standard_error for one in estimates], errors, rtol=1e-6)
    high = each.mean(axis=0) + stats.t.ppf(0.975, degrees) * errors
    np.testing.assert_allclose([one.coefficient_ci95[1] for one in estimates], high, atol=1e-4)


def test_a_gap_is_estimated_from_the_other_inputs(study):
    table, _ = study("independent")
    model = train(table)
    assert (model.imputation.imputations, model.fit.aic is None) == (0, False)
    line = sm.OLS(table["a"], sm.add_constant(np.c_[table["b"], table["c"]])).fit()
    risk, found = explained(model, a=None, b=1.5, c=1)
    known, sure = explained(model, a=float(line.params @ [1, 1.5, 1]), b=1.5, c=1)
    assert risk == pytest.approx(known, rel=1e-5)
    assert found.baseline + sum(found.contributions.values()) == pytest.approx(
        stats.logistic.ppf(risk)
    )
    from_gap = 2 * 1.959964 * model.coefficients()["a"] * line.resid.std()
    assert width(found.probability_ci95) == pytest.approx(
        np.hypot(width(sure.probability_ci95), from_gap), rel=1e-4
    )


def test_a_missing_level_takes_its_chance(study):
    table, _ = study("independent")
    table["ward"] = np.array(["east", "north", "west"])[
        np.digitize(table["b"] + table["y"], [-0.5, 1])
    ].tolist()
    model, patient = train(table), {"a": 0.0, "b": 0.3, "c": 0}
    risks = [explained(model, ward=ward, **patient)[0] for ward in ("east", "north", "west")]
    risk, found = explained(model, ward=None, **patient)
    assert min(risks) < risk < max(risks)
    assert risk not in risks
    assert width(found.probability_ci95) > 2 * width(
        explained(model, ward="north", **patient)[1].probability_ci95
    )


def test_levels_are_imputed_without_bias():
    rng = np.random.default_rng(0)
    ward = rng.integers(3, size=6_000)
    x = rng.normal(size=6_000) + ward / 2
    y = 1 * (rng.logistic(size=6_000) < np.array([-1, 0.5, -2])[ward] + x / 2)
    names = np.array(["east", "north", "west"], dtype=object)[ward]
    gaps = np.where(rng.random(6_000) < 0.15 + 0.4 * y * (x > 0), None, names)
    want, got = (train({"x": x, "ward": list(own), "y": y}) for own in (names, gaps))
    for term, estimate in got.evidence.inference.items():
        assert (
            abs(got.coefficients()[term] - want.coefficients()[term])
            < 1.5 * estimate.standard_error
        )


def test_a_row_scores_the_same_alone_in_a_batch_and_from_a_file(study):
    table, options = study("imputation")
    model = train(table, splines={"a": 4}, terms=["a*c"], **options)
    rows = [{name: table[name][i] for name in "abc"} for i in range(60)]
    together = riskserve.predict(model_file.loads(model_file.dumps(model)), rows).probability
    np.testing.assert_allclose([explained(model, **row)[0] for row in rows], together, rtol=1e-12)


@pytest.mark.parametrize("more", [{}, {"l1_ratio": 1}, {"l2": "auto"}, {"firth": "flic"}], ids=str)
def test_apparent_figures_do_not_see_the_outcome(study, more):
    table, options = study("all_together")
    model = train(table, **options, **more)
    found, apparent = riskserve.evaluate(model, table), model.evidence.validation.apparent
    assert (found.n, found.auc, found.brier) == pytest.approx(
        (apparent.n, apparent.auc, apparent.brier)
    )


@pytest.mark.parametrize("kind", ["softmax", "one_vs_all"])
def test_several_classes(three_classes, kind):
    gaps = three_classes | {"x0": [None if i % 3 else x for i, x in enumerate(three_classes["x0"])]}
    got, want = train(gaps, kind=kind, validation="auto"), train(three_classes, kind=kind)
    own, full = got.evidence.inference["b"]["x0"], want.evidence.inference["b"]["x0"]
    assert own.standard_error > 1.15 * full.standard_error
    assert own.coefficient_ci95[0] < want.coefficients()["b"]["x0"] < own.coefficient_ci95[1]
    assert (got.imputation.imputations, got.evidence.joint_tests["x0"].df) == (67, 2)


def test_the_model_holds_nothing_of_a_rare_patient(study):
    table, options = study("imputation")
    alone = 1 * (np.arange(600) < 2)
    table |= {
        "flag": alone,
        "dose": 2.5 * alone[::-1],
        "kind": np.where(np.arange(600) == 9, "a", "b").tolist(),
    }
    model = train(table, l2=1.0, accept=True, **options)
    assert {variable.input for variable in model.imputation.variables} == set("abc")


def test_edited_regressions_lose_their_evidence_or_are_refused(study):
    file = json.loads(model_file.dumps(train(study("imputation")[0])))
    file["model"]["imputation"]["means"][0] += 1
    assert model_file.loads(json.dumps(file).encode()).notices[0].code == "evidence_dropped"
    file["model"]["imputation"]["correlations"] = [[1, 1, -1], [1, 1, 1], [-1, 1, 1]]
    with pytest.raises(riskserve.InvalidInput, match="correlations"):
        model_file.loads(json.dumps(file).encode())


def test_limits():
    rng = np.random.default_rng(0)
    wide = {f"x{i}": rng.normal(size=300) for i in range(201)} | {"y": np.arange(300) % 2}
    with pytest.raises(riskserve.LimitExceeded, match="at most 200"):
        train(wide)
    long = {f"x{i}": rng.normal(size=30_000) for i in range(10)} | {"y": np.arange(30_000) % 2}
    long["x0"][1_000:] = np.nan
    with pytest.raises(riskserve.LimitExceeded, match="Lower `imputations`"):
        train(long, imputations=1_000)


def test_an_estimate_gives_away_no_extreme(study):
    table, _ = study("independent")
    table["b"] = table["a"] + table["b"] / 10
    model = train(table, accept=True)
    _, found = explained(model, a=None, b=table["b"].max() * 2, c=0)
    estimate = model.inputs[0].typical + found.contributions["a"] / model.coefficients()["a"]
    assert table["a"].max() < estimate == pytest.approx(round(estimate))
