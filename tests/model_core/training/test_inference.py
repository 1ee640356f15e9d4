import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import model_core
from model_core.errors import InvalidInput
from model_core.scoring.explanations import explain
from model_core.training import inference


def train(columns, **options):
    return model_core.train(columns, "y", validation="none", **options)


def field(estimates, name):
    return np.array([getattr(estimate, name) for estimate in estimates.values()])


def with_constant(columns):
    return sm.add_constant(pd.DataFrame(columns).drop(columns="y").to_numpy())


def test_binary_equals_statsmodels(simulate):
    columns = simulate(300, [0.8, -0.4, 0.0])
    model = train(columns)
    want = sm.Logit(columns["y"], with_constant(columns)).fit(disp=0)
    got = model.evidence.inference
    assert field(got, "standard_error") == pytest.approx(want.bse)
    assert field(got, "p_value") == pytest.approx(want.pvalues, rel=1e-5)
    assert field(got, "odds_ratio_ci95") == pytest.approx(np.exp(want.conf_int()))
    assert model.fit.aic == pytest.approx(want.aic)


def test_softmax_equals_statsmodels(three_classes):
    model = train(three_classes, kind="softmax")
    codes = np.unique(three_classes["y"], return_inverse=True)[1]
    want = sm.MNLogit(codes, with_constant(three_classes)).fit(disp=0)
    assert list(model.evidence.inference) == ["b", "c"]
    for got, errors in zip(model.evidence.inference.values(), want.bse.T, strict=True):
        assert field(got, "standard_error") == pytest.approx(errors)
    assert model.fit.aic == pytest.approx(want.aic)


def test_one_vs_all_describes_each_fit(three_classes):
    model = train(three_classes)
    for name, got in model.evidence.inference.items():
        want = sm.Logit(np.array(three_classes["y"]) == name, with_constant(three_classes))
        assert field(got, "standard_error") == pytest.approx(want.fit(disp=0).bse)
    assert model.fit.aic is None


@pytest.mark.parametrize("kind", ["binary", "softmax"])
def test_offsets_and_powers_cost_no_precision(kind, simulate, three_classes):
    """A cubic's top coefficient, and every prediction, is the same wherever x starts."""
    columns = simulate(400, [0.8]) if kind == "binary" else three_classes
    found = []
    for offset in (0, 300):
        moved = {"x": [x + offset for x in columns["x0"]], "y": columns["y"]}
        model = train(moved, degree=3, kind=kind)
        table = model.evidence.inference if kind == "binary" else model.evidence.inference["c"]
        predictor = model_core.Predictor(model)
        limits = explain(predictor, predictor.predict([{"x": 0.5 + offset}])).probability_ci95
        found.append([table["x^3"].standard_error, *limits])
    assert found[1] == pytest.approx(found[0], rel=1e-5)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"l2": 1.0}, "ridge"),
        ({"solver": "gradient_descent", "max_iterations": 2}, "short of the optimum"),
        ({"solver": "gradient_descent", "tolerance": 0.05}, "short of the optimum"),
    ],
)
def test_none_where_it_would_be_wrong(options, reason, simulate):
    model = train(simulate(200, [1.5, -1.0]), **options)
    assert (model.evidence.inference, model.evidence.covariance) == (None, None)
    assert reason in model.evidence.inference_note


def test_redundant_terms_are_not_counted(simulate):
    columns = simulate(200, [1.0, 0.5])
    plain = train(columns).evidence
    padded = train(columns | {"sum": np.add(columns["x0"], columns["x1"]).tolist()}).evidence
    assert padded.sample_size == plain.sample_size
    assert field(padded.inference, "z") == pytest.approx(field(plain.inference, "z"))


def test_separation_gets_profile_intervals_or_none(simulate, monkeypatch):
    columns = simulate(120, [1.0])
    columns["flag"] = [y * (row < 20) for row, y in enumerate(columns["y"])]
    estimate = train(columns).evidence.inference["flag"]
    low, high = np.log(estimate.odds_ratio_ci95) - np.log(estimate.odds_ratio)
    assert high > -1.5 * low > 0
    monkeypatch.setattr(inference, "_MAX_PROFILE_WORK", 0)
    large = train(columns).evidence.inference
    assert large["flag"].odds_ratio_ci95 is None
    assert large["x0"].odds_ratio_ci95 is not None


def test_an_odds_ratio_that_overflows_is_left_out(simulate):
    columns = simulate(200, [1.0])
    tiny = columns | {"x0": [x * 1e-6 for x in columns["x0"]]}
    estimate = train(tiny).evidence.inference["x0"]
    assert (estimate.odds_ratio, estimate.odds_ratio_ci95) == (None, None)
    assert estimate.p_value == pytest.approx(train(columns).evidence.inference["x0"].p_value)


def test_sample_size_uses_the_stated_r2_and_never_the_fit(simulate):
    columns = {"x0": simulate(500, [0.0])["x0"], "y": [1] * 230 + [0] * 270}
    size = train(columns, expected_r2=0.2, terms=[f"x0^{k}" for k in range(2, 9)])
    # pmsampsize, for 8 parameters and a prevalence of 0.46.
    assert size.evidence.sample_size.required_by_criterion == (319, 188, 382)
    assert size.evidence.sample_size.enough
    strong = columns | {"x0": np.add(columns["x0"], columns["y"]).tolist()}
    assert train(strong).evidence.sample_size == train(columns).evidence.sample_size
    with pytest.raises(InvalidInput, match="expected_r2"):
        train(simulate(300, [1.0], intercept=-3), expected_r2=0.7)


def test_95_percent_intervals_cover_the_truth_95_percent_of_the_time(simulate):
    slopes, patient = [0.7, -0.4], {"x0": 1.0, "x1": 0.5}
    risk = 1 / (1 + np.exp(0.3 - 0.7 + 0.2))
    covered = []
    for seed in range(400):
        predictor = model_core.Predictor(train(simulate(300, slopes, seed)))
        estimates = predictor.model.evidence.inference.values()
        limits = [estimate.coefficient_ci95 for estimate in estimates]
        limits.append(explain(predictor, predictor.predict([patient])).probability_ci95)
        low, high = np.transpose(limits)
        covered.append((low < [-0.3, *slopes, risk]) & (high > [-0.3, *slopes, risk]))
    assert np.mean(covered, axis=0) == pytest.approx([0.95] * 4, abs=0.03)
