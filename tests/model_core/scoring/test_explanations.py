import numpy as np
import pytest
import statsmodels.api as sm

import model_core
from model_core.scoring.explanations import explain

PATIENT = {"a": 1.5, "b": -0.7, "c": 0.4, "site": "south"}


@pytest.fixture(scope="module")
def columns():
    random = np.random.default_rng(0)
    a, b, c = random.normal(size=(3, 500))
    risk = a + a * b / 2 + random.logistic(size=500)
    return {
        "a": a.tolist(),
        "b": b.tolist(),
        "c": c.tolist(),
        "site": random.choice(["north", "south", "west"], 500).tolist(),
        "y": (1 * (risk > 0)).tolist(),
        "grade": np.digitize(risk, [-1, 1]).tolist(),
    }


def explained(columns, patient=PATIENT, target="y", **options):
    model = model_core.train(columns, target, features=list(patient), validation="none", **options)
    predictor = model_core.Predictor(model)
    predictions = predictor.predict([patient])
    return model, predictions.scores[:, 0], explain(predictor, predictions, 0)


@pytest.mark.parametrize(
    "options", [{}, {"degree": 3, "l2": 1.0}, {"splines": {"a": 4}, "terms": ["a*b*c", "a*site"]}]
)
def test_contributions_sum_to_the_score_and_vanish_for_the_typical_patient(columns, options):
    model, scores, got = explained(columns, **options)
    assert list(got.contributions) == list(PATIENT)
    assert got.baseline + sum(got.contributions.values()) == pytest.approx(scores[0], abs=1e-12)
    assert (got.probability_ci95 is None) == ("l2" in options)
    typical = {spec.name: spec.label(spec.typical) for spec in model.inputs}
    _, scores, got = explained(columns, typical, **options)
    assert [got.baseline, *got.contributions.values()] == pytest.approx(
        [scores[0], 0, 0, 0, 0], abs=1e-12
    )


def test_a_product_is_split_as_shapley_would(columns):
    centres = {"a": {"reference": 1}, "b": {"reference": 2}}
    model, _, got = explained(columns, {"a": 2, "b": -1}, terms=["a*b"], inputs=centres)
    weights = model.coefficients()
    assert got.contributions["a"] == pytest.approx(weights["a"] + weights["a*b"] * (2 - 1) / 2)
    assert got.contributions["b"] == pytest.approx(
        -3 * (weights["b"] + weights["a*b"] * (1 + 2) / 2)
    )


@pytest.mark.parametrize("typical", [{"a": 0, "b": 0}, {"a": 0, "b": 1}])
def test_a_term_undefined_at_the_typical_or_a_mixed_patient(columns, typical):
    centres = {name: {"reference": value} for name, value in typical.items()}
    _, scores, got = explained(columns, {"a": 1, "b": 0}, terms=["1/(a-b)"], inputs=centres)
    assert got.baseline + sum(got.contributions.values()) == pytest.approx(scores[0])


def test_the_interval_equals_statsmodels(columns):
    _, _, got = explained(columns, {"a": 1.5, "b": -0.7})
    x = sm.add_constant(np.c_[columns["a"], columns["b"]])
    fitted = sm.GLM(columns["y"], x, sm.families.Binomial()).fit(tol=1e-13)
    assert got.probability_ci95 == pytest.approx(
        fitted.get_prediction([[1, 1.5, -0.7]]).conf_int()[0]
    )


def test_the_softmax_interval_equals_the_delta_method_on_statsmodels(columns):
    _, _, got = explained(columns, {"a": 1.5}, "grade", kind="softmax")
    fitted = sm.MNLogit(columns["grade"], sm.add_constant(np.array(columns["a"]))).fit(disp=0)

    def log_odds(parameters):
        middle, top = parameters.reshape(2, 2) @ [1, 1.5]
        return top - np.logaddexp(0, middle)

    at = fitted.params.T.ravel()
    gradient = np.array([log_odds(at + h) - log_odds(at - h) for h in 1e-5 * np.eye(4)]) / 2e-5
    margin = 1.959964 * np.sqrt(gradient @ fitted.cov_params() @ gradient)
    want = 1 / (1 + np.exp(-log_odds(at) + np.array([margin, -margin])))
    assert got.probability_ci95 == pytest.approx(want)


@pytest.mark.parametrize("kind", ["softmax", "one_vs_all"])
def test_several_classes_are_explained_one_by_one(columns, kind):
    _, scores, got = explained(columns, target="grade", kind=kind, terms=["a*b"])
    totals = [got.baseline[name] + sum(got.contributions[name].values()) for name in "012"]
    assert totals == pytest.approx(scores)
