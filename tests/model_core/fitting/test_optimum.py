"""The default solver reaches the optimum, however awkward the data."""

import tracemalloc

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.linear_model import LogisticRegression

from model_core.fitting import fit


def assert_matches(result, want):
    assert result.converged
    assert not result.separated
    got = np.append(result.intercept, result.coefficients)
    np.testing.assert_allclose(got, want, rtol=1e-6, atol=1e-8)


def ridge(X, y, l2, solver="newton-cholesky"):
    model = LogisticRegression(alpha=l2, solver=solver, tol=1e-12, max_iter=1000).fit(X, y)
    return np.append(model.intercept_, model.coef_)


def test_a_two_by_two_table_has_its_exact_odds_ratio():
    result = fit([[0]] * 4 + [[1]] * 4, [1, 0, 0, 0, 1, 1, 1, 0])
    assert np.exp(result.coefficients) == pytest.approx([9])
    assert result.probabilities([[1]]) == pytest.approx([0.75])
    assert result.intercept.shape == ()


@pytest.mark.parametrize("kind", ["binary", "one_vs_all", "softmax"])
def test_no_columns_gives_the_share_of_events(kind):
    result = fit(np.empty((10, 0)), [1] + [0] * 9, kind)
    assert result.converged
    assert result.probabilities(np.empty((1, 0))).ravel()[-1] == pytest.approx(0.1)


@pytest.mark.parametrize("rows", [400, 9_000, 70_000])
@pytest.mark.parametrize("trait", ["plain", "tails", "indicator", "rare", "sorted", "correlated"])
def test_awkward_data(simulate, maximum_likelihood, rows, trait):
    X, y = simulate(rows, 9, seed=rows)
    rng = np.random.default_rng(1)
    if trait == "tails":
        X[:, :4] = np.exp(2 * X[:, :4])
    if trait == "indicator":
        X[:, 0] = 0
        X[[*np.flatnonzero(y)[-5:], np.flatnonzero(y == 0)[-1]], 0] = 1
    if trait == "rare":
        y = y * (rng.random(rows) < max(0.004, 50 / rows))
    if trait == "sorted":
        X, y = X[np.argsort(y)], np.sort(y)
    if trait == "correlated":
        X[:, 1:] = X[:, :1] + 0.003 * X[:, 1:]
    want = maximum_likelihood(X, y)
    assert_matches(fit(X, y), want)
    assert_matches(fit(np.asfortranarray(X), y), want)


@pytest.mark.parametrize("rows", [300, 120_000])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_scales_and_offsets_do_not_matter(simulate, maximum_likelihood, rows, offset):
    X, y = simulate(rows, 5)
    scales = np.array([1, 1e-8, 1e8, 1e-40, 1e40])
    offsets = np.array([offset, 0, 0, 0, 0])
    X = X * scales + offsets
    result = fit(X, y)
    assert result.converged
    want = maximum_likelihood((X - offsets) / scales, y)
    np.testing.assert_allclose(result.coefficients * scales, want[1:], rtol=1e-6)


@pytest.mark.parametrize("rows", [500, 80_000])
@pytest.mark.parametrize("l2", [0, 1e-12])
def test_raw_polynomials_fit_as_orthogonal_ones_do(simulate, maximum_likelihood, rows, l2):
    x, y = simulate(rows, 1)
    x = np.tanh(x[:, 0] / 2)
    raw = np.vander(55 + 25 * x, 9, increasing=True)[:, 1:]
    orthogonal = np.polynomial.legendre.legvander(x, 8)
    result = fit(raw, y, l2=l2)
    assert result.converged
    assert result.redundant == ()
    want = orthogonal @ maximum_likelihood(orthogonal[:, 1:], y)
    np.testing.assert_allclose(result.scores(raw), want, atol=1e-2 if l2 else 1e-5)


@pytest.mark.parametrize("rows", [200, 90_000])
def test_later_redundant_columns_are_dropped(simulate, maximum_likelihood, rows):
    X, y = simulate(rows, 3)
    level = np.arange(rows) % 3
    X = np.column_stack(
        [np.full(rows, 0.1), X, X[:, 0] * 1.8 + 32, level == 0, level == 1, level == 2, 0 * level]
    )
    result = fit(X, y)
    assert result.redundant == (0, 4, 7, 8)
    want = np.zeros(10)
    want[[0, 2, 3, 4, 6, 7]] = maximum_likelihood(X[:, [1, 2, 3, 5, 6]], y)
    assert_matches(result, want)
    assert fit(X, y, firth=True).redundant == (0, 4, 7, 8)


def test_a_column_that_repeats_another_under_a_large_offset_is_redundant(simulate):
    X, y = simulate(300, 2)
    assert fit(np.column_stack([X, X[:, 0] + 1e9]), y).redundant == (2,)
    assert fit(np.column_stack([X[:, 0] + 1e9, X]), y).redundant == (1,)


def test_a_penalty_shares_duplicates_and_zeroes_constants(simulate):
    X, y = simulate(200, 3)
    X = np.column_stack([X, X[:, 0], np.full(200, 7.3)])
    result = fit(X, y, l2=2.0)
    assert_matches(result, ridge(X, y, 2.0))
    assert result.coefficients[-1] == 0
    assert result.redundant == ()


def test_standardize_penalises_per_sd_on_large_data_too(simulate):
    X, y = simulate(100_000, 6)
    X = np.exp(X) * np.geomspace(0.01, 100, 6)
    sd = X.std(axis=0)
    assert_matches(fit(X, y, l2=5e3, standardize=True), ridge(X / sd, y, 5e3) / np.append(1, sd))


@pytest.mark.parametrize(("rows", "columns"), [(40, 300), (1500, 400)])
def test_wide_data(simulate, rows, columns):
    X, y = simulate(rows, columns)
    X[-5:] = X[:5]
    assert_matches(fit(X, y, l2=1.0), ridge(X, y, 1.0))


@pytest.mark.parametrize("rows", [300, 30_000])
def test_unpenalised_softmax_pins_the_first_class(simulate, rows):
    X, y = simulate(rows, 4, classes=4)
    want = np.vstack([np.zeros(5), sm.MNLogit(y, sm.add_constant(X)).fit(disp=False).params.T])
    assert_matches(fit(X, y, "softmax"), np.append(want[:, 0], want[:, 1:]))


def test_many_classes_need_no_whole_hessian(simulate):
    X, y = simulate(1500, 90, classes=30, strength=2)
    result = fit(X, y, "softmax", 1.0)
    assert result.converged
    got = np.append(result.intercept, result.coefficients)
    np.testing.assert_allclose(got, ridge(X, y, 1.0, "newton-cg"), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("rows", [300, 30_000])
def test_one_vs_all_is_a_binary_fit_for_each_class(simulate, maximum_likelihood, rows):
    X, y = simulate(rows, 4, classes=3)
    want = np.array([maximum_likelihood(X, y == one) for one in range(3)])
    result = fit(X, y, "one_vs_all")
    assert_matches(result, np.append(want[:, 0], want[:, 1:]))
    assert result.loss == pytest.approx(sum(fit(X, y == one).loss for one in range(3)))


def test_a_start_saves_steps_and_a_bad_one_does_no_harm(simulate, maximum_likelihood):
    X, y = simulate(500, 4)
    cold = fit(X, y)
    assert fit(X, y, start=cold).iterations < cold.iterations
    assert_matches(fit(X, y, start=fit(X * 1e-6, 1 - y)), maximum_likelihood(X, y))


def test_running_out_of_iterations_is_reported(simulate):
    assert not fit(*simulate(300, 4), max_iterations=1).converged


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_large_matrix_is_neither_changed_nor_copied(simulate, order):
    X, y = simulate(200_000, 30)
    X = np.asarray(X, order=order)
    X.flags.writeable = False
    tracemalloc.start()
    fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


@pytest.mark.parametrize("trait", ["plain", "offset", "twin", "constant", "outlier"])
@pytest.mark.parametrize("l2", [0, 1])
def test_wide_data_with_independent_columns(simulate, trait, l2):
    X, y = simulate(6_000, 120)
    if trait == "offset":
        X = (X + 40) * np.geomspace(0.1, 10, 120)
    if trait == "twin":
        X[:, -1] = X[:, 0]
    if trait == "constant":
        X[:, -1] = 3.0
    if trait == "outlier":
        X[1, :3] = 500
    result = fit(X, y, l2=l2)
    dropped = trait in ("twin", "constant") and not l2
    assert result.redundant == ((119,) if dropped else ())
    assert_matches(
        result, np.append(ridge(X[:, :-1], y, 1e-12), 0) if dropped else ridge(X, y, l2 or 1e-12)
    )


@pytest.mark.parametrize("noise", [1, 0.15, 0.05])
def test_a_single_precision_preconditioner_leaves_no_trace(simulate, maximum_likelihood, noise):
    X, y = simulate(60_000, 12, strength=2)
    X[:, 1:] = 1.9 + X[:, :1] + noise * X[:, 1:]
    X, y = X[np.argsort(y)], np.sort(y)
    result, want = fit(X, y), maximum_likelihood(X, y)
    assert_matches(result, want)
    exact = sm.Logit(y, sm.add_constant(X)).loglike(want)
    assert result.log_likelihood == pytest.approx(exact, rel=1e-9)


def test_normal_columns_need_few_steps(simulate, maximum_likelihood):
    X, y = simulate(10_000, 30)
    result = fit(X, y)
    assert_matches(result, maximum_likelihood(X, y))
    assert result.iterations <= 5
