"""A row of weight k counts as k copies of that row."""

import numpy as np
import pytest
import statsmodels.api as sm

import riskserve
from model_core.data import counts
from model_core.fitting import firth_profile_intervals, fit
from model_core.sample.resampling import Plan
from model_core.sample.sample import Sample
from tests.calls import flattened, nearly


def draw(rows, classes, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3)) * [1, 5, 0.2] + [0, 50, 1]
    scores = (X - X.mean(0)) / X.std(0) @ random.normal(size=(3, classes)) / 2
    y = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    return X, y, random.integers(0, 5, rows)


@pytest.mark.parametrize("rows", [150, 20_000])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"l2": 7.0},
        {"l2": 7.0, "standardize": True},
        {"l2": "auto", "standardize": True},
        {"firth": True},
        {"firth": "flic"},
        {"kind": "one_vs_all"},
        {"kind": "softmax"},
        {"kind": "softmax", "l2": 3.0, "standardize": True},
        {"solver": "gradient_descent", "standardize": True, "max_iterations": 20},
        {"solver": "normalized_gradient_descent", "standardize": True, "max_iterations": 20},
        {"solver": "sgd", "standardize": True, "l2": 1.0, "max_iterations": 900},
    ],
    ids=str,
)
def test_a_fit_equals_that_on_repeated_rows(rows, options):
    X, y, weights = draw(rows, 3 if "kind" in options else 2)
    copies = np.repeat(np.arange(rows), weights)
    got = fit(X, y, weights=weights, **options)
    want = fit(X[copies], y[copies], groups=copies, **options)
    assert (got.l2, got.converged) == (want.l2, want.converged)
    np.testing.assert_allclose(got.intercepts, want.intercepts, rtol=1e-6, atol=1e-7)
    np.testing.assert_allclose(got.slopes, want.slopes, rtol=1e-6, atol=1e-7)
    assert [got.loss, got.log_likelihood] == pytest.approx([want.loss, want.log_likelihood], 1e-9)


def test_profile_intervals_equal_those_on_repeated_rows():
    X, y, weights = draw(40, 2)
    copies = np.repeat(np.arange(40), weights)
    got = firth_profile_intervals(X, y, fit(X, y, firth=True, weights=weights), weights)
    want = firth_profile_intervals(X[copies], y[copies], fit(X[copies], y[copies], firth=True))
    np.testing.assert_allclose(got, want, rtol=1e-5)


def test_fractional_weights_agree_with_statsmodels():
    X, y, _ = draw(300, 2)
    weights = np.random.default_rng(1).lognormal(size=300)
    want = sm.GLM(y, sm.add_constant(X), sm.families.Binomial(), freq_weights=weights).fit()
    got = fit(X, y, weights=weights)
    np.testing.assert_allclose(np.append(got.intercept, got.coefficients), want.params, rtol=1e-6)
    assert got.log_likelihood == pytest.approx(want.llf, rel=1e-9)


@pytest.mark.parametrize("weights", [[1, 1], [1, -1, 1], [1, np.nan, 1], [0, 0, 0], list("abc")])
def test_unusable_weights_are_refused(weights):
    with pytest.raises(riskserve.InvalidInput, match="`weights`"):
        fit([[0], [1], [2]], [0, 1, 0], weights=weights)


@pytest.fixture(autouse=True)
def rows_keep_their_counts(monkeypatch):
    """As those of a table with many more patients do."""
    monkeypatch.setattr(counts, "_MOST_ROWS", 1)


def tables(classes, seed=0):
    """Rows with their count `n`, the same rows repeated, and the row that each copy is of."""
    X, y, weights = draw(160, classes, seed)
    X[::9, 0] = np.nan
    columns = {"a": X[:, 0], "b": X[:, 1].round(), "c": X[:, 2], "y": y}
    columns["ward"] = np.random.default_rng(seed).choice(["north", "south", "west"], 160)
    copies = np.repeat(np.arange(160), weights + 1)
    return columns | {"n": weights + 1}, {name: x[copies] for name, x in columns.items()}, copies


def assert_same_figures(got, want):
    """Copies bring a notice about duplicates."""
    apart = {"data": {"design"}, "notices": True, "fit": {"iterations"}}
    apart["evidence"] = {"covariance"}  # its root is not unique; the standard errors are compared
    got, want = (flattened(record.model_dump(exclude=apart)) for record in (got, want))
    assert len(got) > 300
    assert got == nearly(want, 1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"missing": "impute", "splines": {"c": 4}},
        {"validation": "cross_validation", "missing": "impute"},
        {"l2": 4.0},
        {"l2": 4.0, "l1_ratio": 0.5},
        {"l2": "auto", "validation": "none"},
        {"l1_ratio": 1, "validation": "none"},
        {"firth": "flic"},
        {"kind": "softmax"},
        {"kind": "one_vs_all"},
    ],
    ids=str,
)
def test_each_figure_of_training_equals_that_on_repeated_rows(options, monkeypatch):
    """Given resamples of the same patients."""
    options = {"resamples": 10, "subgroups": ["ward"], "missing": "impute"} | options
    counted, repeated, copies = tables(3 if "kind" in options else 2)
    drawn, draw_itself = {}, Plan.draw

    def draw_alike(plan, sample):
        if sample.counts is None:
            return iter(drawn.setdefault(plan, list(draw_itself(plan, sample))))
        return (np.bincount(copies, shares) / sample.counts for shares in drawn[plan])

    monkeypatch.setattr(Plan, "draw", draw_alike)
    want = riskserve.train(repeated, "y", **options)
    assert_same_figures(riskserve.train(counted, "y", counts="n", **options), want)


@pytest.mark.parametrize("classes", [2, 3])
def test_each_figure_of_an_evaluation_equals_that_on_repeated_rows(classes):
    model = riskserve.train(tables(classes)[1], "y", validation="none")
    counted, repeated, _ = tables(classes, seed=1)
    got = riskserve.evaluate(model, counted, ["ward"], counts="n")
    assert_same_figures(got, riskserve.evaluate(model, repeated, ["ward"]))


@pytest.mark.parametrize("method", ["intercept", "slope", "auto"])
def test_a_recalibration_equals_that_on_repeated_rows(method):
    counted, repeated, _ = tables(2)
    model = riskserve.train(repeated, "y", validation="none", l2=200.0)
    got = riskserve.recalibrate(model, counted, method, counts="n")
    assert_same_figures(got, riskserve.recalibrate(model, repeated, method))


def test_a_plan_draws_counted_patients_one_by_one():
    each = np.array([4_000.0, 1_000, 3_000, 2_000])
    sample = Sample(np.array([0, 1, 0, 1]), 2, each, counts=each)
    drawn = np.array(list(Plan("bootstrap", 400).draw(sample))) * each
    assert drawn.sum(axis=1) == pytest.approx(10_000)
    assert drawn.var(axis=0) == pytest.approx(each * (1 - each / 10_000), rel=0.25)
    held = 1 - np.array(list(Plan("cross_validation", 5).draw(sample)))
    assert held.sum(axis=0) == pytest.approx(1)
    assert held == pytest.approx(0.2, abs=0.05)


@pytest.mark.parametrize("method", ["bootstrap", "cross_validation"])
def test_a_plan_keeps_a_group_together(method):
    groups = np.random.default_rng(0).integers(30, size=200)
    resamples = np.array(list(Plan(method, 5).draw(Sample(groups % 2, 2, groups=groups))))
    assert (resamples == 0).any(axis=1).all()
    for group in range(30):
        assert not np.ptp(resamples[:, groups == group], axis=1).any()
