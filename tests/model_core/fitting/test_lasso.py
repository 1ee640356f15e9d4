import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import riskserve
from model_core.fitting import fit
from model_core.fitting.lasso_search import lasso_grid
from model_core.fitting.penalty_search import FOLDS
from model_core.links import sigmoid
from model_core.sample.resampling import Plan
from model_core.sample.sample import Sample


def draw(rows, columns, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) + 0.7 * rng.normal(size=(rows, 1))
    slopes = rng.normal(size=(columns, classes)) * (np.arange(columns) < 4)[:, None]
    return X, (X @ slopes + rng.gumbel(size=(rows, classes))).argmax(axis=1)


@pytest.mark.parametrize("kind", ["binary", "softmax"])
def test_it_agrees_with_scikit_learn(kind):
    X, y = draw(300, 12, 2 if kind == "binary" else 3)
    got = fit(X, y, kind, 9.0, l1_ratio=0.7)
    want = LogisticRegression(alpha=9, l1_ratio=0.7, solver="saga", tol=1e-12, max_iter=10**5).fit(
        X, y
    )
    np.testing.assert_allclose(got.slopes, want.coef_, atol=1e-7)
    assert ((got.slopes == 0) == (want.coef_ == 0)).all()


@pytest.mark.parametrize("seed", range(36))
def test_every_fit_meets_the_optimality_conditions(seed):
    """Wide, duplicated, constant, separated, weighted and oddly scaled designs among them."""
    rng = np.random.default_rng(seed)
    kind, l1_ratio = ("binary", "one_vs_all", "softmax")[seed % 3], rng.choice([1, 1, 0.5, 0.05])
    X, y = draw(rng.choice([40, 400]), rng.choice([6, 30, 200]), 2 if kind == "binary" else 4, seed)
    X[:, 1], X[:, 4], X[:, 5] = X[:, 0], 3.0, y == 1 if seed % 2 else X[:, 5] > 1
    X = X * 10.0 ** rng.integers(-3, 4, X.shape[1]) + rng.choice([0, 50])
    weights, strength = rng.lognormal(size=len(y)), rng.choice([0.05, 1, 8])
    got = fit(X, y, kind, strength, l1_ratio=l1_ratio, standardize=True, weights=weights)
    assert got.converged

    centred = X - np.average(X, axis=0, weights=weights)
    sds = np.sqrt(np.average(centred**2, axis=0, weights=weights))
    risks = sigmoid(got.scores(X)) if kind == "one_vs_all" else got.probabilities(X)
    residuals = weights * (risks - (y == got.classes[-len(got.slopes) :, None]))
    varies = np.arange(X.shape[1]) != 4
    slopes = (got.slopes * sds)[:, varies]
    pull = (residuals @ centred)[:, varies] / sds[varies] + strength * (1 - l1_ratio) * slopes
    limit = strength * l1_ratio
    np.testing.assert_allclose(pull[slopes != 0], -limit * np.sign(slopes[slopes != 0]), atol=1e-5)
    assert (np.abs(pull) <= limit + 1e-5).all()
    np.testing.assert_allclose(residuals.sum(axis=1), 0, atol=1e-5)


@pytest.mark.parametrize(("kind", "columns"), [("binary", 20), ("binary", 150), ("softmax", 20)])
def test_the_search_finds_the_least_held_out_loss(kind, columns):
    X, y = draw(250, columns, 2 if kind == "binary" else 3)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    folds = Plan("cross_validation", FOLDS).folds(Sample(y, y.max() + 1))

    def held_out(strength):
        total = 0
        for held in folds == np.arange(FOLDS)[:, None]:
            risks = fit(X[~held], y[~held], kind, strength * 0.8, l1_ratio=1).probabilities(X[held])
            total += log_loss(y[held], risks.T, normalize=False)
        return total

    top = np.abs(X.T @ ((own := y[:, None] == np.unique(y)) - own.mean(axis=0))).max()
    grid, chosen = lasso_grid(top, 1, is_wide=False)[:16], fit(X, y, kind, "auto", l1_ratio=1).l2
    assert min(abs(chosen / strength - 1) for strength in grid) < 1e-9
    assert held_out(chosen) <= min(map(held_out, grid)) + 0.05


@pytest.fixture
def table():
    X, y = draw(500, 10)
    ward = np.array(list("abcde"))[np.digitize(X[:, 0], [-1, 0, 0.5, 1])].tolist()
    return {f"x{i}": x for i, x in enumerate(X.T[1:], 1)} | {"ward": ward, "y": y}


@pytest.mark.parametrize("most", [1, 2, 3])
def test_max_inputs_counts_inputs_and_not_terms(table, most):
    model = riskserve.train(table, "y", max_inputs=most, resamples=4)
    assert len(model.inputs) == most
    assert (model.fit.l1_ratio, model.evidence.inference, model.evidence.joint_tests) == (
        1,
        None,
        None,
    )
    assert len(model.coefficients()) == model.evidence.sample_size.parameters + 1 == 14
    weaker = riskserve.train(table, "y", l1_ratio=1, l2=model.fit.l2 * 0.99, validation="none")
    assert len(weaker.inputs) > most


def test_a_generous_limit_changes_nothing(table):
    limited, free = (
        riskserve.train(table, "y", validation="none", **x)
        for x in ({"max_inputs": 10}, {"l1_ratio": 1})
    )
    assert limited.coefficients() == free.coefficients()


def test_a_penalty_that_removes_every_term_is_refused(table):
    with pytest.raises(riskserve.FitFailed, match="removed every term"):
        riskserve.train(table, "y", l1_ratio=1, l2=1e6)
