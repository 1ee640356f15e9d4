"""Each path that the solver picks by size gives the exact answer, on any number of threads."""

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.linear_model import LogisticRegression

from model_core import parallel
from model_core.fitting import bulk, design, fit, hessians, optimum, subsample
from model_core.fitting.lines import fit_lines
from model_core.methods import Method


@pytest.fixture
def thread_counts(monkeypatch):
    """Each number of threads in turn, however many cores there are."""

    def each():
        for count in (1, 2, 8):
            monkeypatch.setenv("RISKSERVE_THREADS", str(count))
            assert parallel.thread_count() == count
            yield count

    monkeypatch.setattr(parallel, "usable_cores", lambda: 64)
    return each()


@pytest.fixture
def taken(monkeypatch):
    """The names of the paths that have run."""
    paths = set()

    def spy(owner, name, describe):
        original = getattr(owner, name)

        def watched(*arguments):
            paths.update(describe(result := original(*arguments), *arguments) or ())
            return result

        monkeypatch.setattr(owner, name, watched)

    def of_hessian(_, objective, form, fitted, dtype=np.float64):
        return [form, dtype.__name__]

    def of_stored(_, stored, *rest):
        return ["copied" if stored.columns.size > design.STORED_CELLS else "stored"]

    spy(design.Design, "sweep", lambda _, z, *rest: ["in place", "blocks" if z.blocks[1:] else ""])
    spy(design.StoredDesign, "sweep", of_stored)
    spy(hessians, "hessian", of_hessian)
    spy(optimum, "draw_subsample", lambda drawn, _: ["subsample" if drawn else "all rows"])
    spy(optimum, "orthogonalised", lambda *_: ["QR"])
    spy(optimum, "in_row_space", lambda new, old, _: new is not old and ["row space"])
    spy(subsample, "_high_leverage_rows", lambda rows, *_: len(rows) and ["high leverage"])
    return paths


def exact(X, y, kind, l2, weights):
    """scikit-learn's plain Newton: (vectors, 1 + columns) coefficients, and the log-likelihood."""
    if kind == "one_vs_all":
        each = [exact(X, 1 * (y == one), "binary", l2, weights) for one in np.unique(y)]
        return np.vstack([table for table, _ in each]), sum(value for _, value in each)
    centre = X.mean(axis=0)
    # Without a penalty any basis will do, and an orthogonal one spares the reference rounding.
    basis = np.linalg.inv(np.linalg.qr(X - centre, mode="r")) * len(X) ** 0.5 if not l2 else None
    Z = X - centre if l2 else (X - centre) @ basis
    model = LogisticRegression(alpha=l2, solver="newton-cholesky", tol=1e-12)
    model.set_params(max_iter=200).fit(Z, y, weights)
    slopes = model.coef_ if l2 else model.coef_ @ basis.T
    table = np.column_stack([model.intercept_ - slopes @ centre, slopes])
    if kind == "softmax":
        table -= table.mean(axis=0) if l2 else table[0]
    scores = model.decision_function(Z)
    scores = np.column_stack([0 * scores, scores]) if kind == "binary" else scores
    own = scores[np.arange(len(y)), y] - np.logaddexp.reduce(scores, axis=1)
    return table, np.sum(own if weights is None else own * weights)


def make_awkward(X, y, trait):
    random, rows = np.random.default_rng(1), len(y)
    if trait == "correlated":
        X[:, 1:] = X[:, :1] + 0.002 * X[:, 1:]
    elif trait == "collinear":
        X[:, -1] = X[:, 0] + 3e-5 * X[:, -1]
    elif trait == "skewed":
        X[:, ::2] = np.exp(2 * X[:, ::2])
    elif trait == "rare indicator":
        X[:, 0] = 0
        X[[*np.flatnonzero(y)[-5:], *np.flatnonzero(y == 0)[-2:]], 0] = 1
    elif trait == "rare outcome":
        y = y * (random.random(rows) < 0.004)
    elif trait == "sorted":
        X, y = X[np.argsort(y)], np.sort(y)
    elif trait == "offset":
        X = (X + 1e5) * np.geomspace(0.01, 100, X.shape[1])
    elif trait == "outlier":
        X[7] *= 3e3
    return (np.asfortranarray(X) if trait in ("skewed", "sorted") else X), y


CASES = [
    # rows, columns, classes, kind, l2, trait, paths
    (300, 5, 2, "binary", 0, "plain", {"stored", "all rows", "float64"}),
    (300, 5, 2, "binary", 2, "skewed", {"stored", "all rows"}),
    (300, 5, 2, "binary", 0, "collinear", {"stored", "QR"}),
    (300, 5, 4, "softmax", 0, "correlated", {"stored", "coupled"}),
    (300, 5, 3, "one_vs_all", 0, "outlier", {"stored", "per_class"}),
    (40, 300, 2, "binary", 1, "plain", {"row space"}),
    (10_000, 30, 2, "binary", 0, "plain", {"in place", "all rows", "float32"}),
    (10_000, 30, 2, "binary", 0, "correlated", {"in place", "float32", "float64"}),
    (5_000, 150, 2, "binary", 1, "plain", {"in place", "all rows", "blocks"}),
    (20_000, 4, 2, "binary", 0, "sorted", {"stored", "subsample"}),
    (140_000, 8, 2, "binary", 0, "plain", {"in place", "subsample", "blocks"}),
    (70_000, 8, 2, "binary", 30, "sorted", {"in place", "subsample"}),
    (70_000, 8, 2, "binary", 0, "correlated", {"subsample", "float64"}),
    (70_000, 8, 2, "binary", 0, "collinear", {"copied", "QR"}),
    (70_000, 8, 2, "binary", 0, "skewed", {"subsample", "high leverage"}),
    (70_000, 8, 2, "binary", 0, "rare indicator", {"subsample", "high leverage"}),
    (70_000, 8, 2, "binary", 0, "rare outcome", {"subsample"}),
    (70_000, 8, 2, "binary", 0, "outlier", {"subsample"}),
    (70_000, 8, 2, "binary", 0, "offset", {"copied", "subsample"}),
    (50_000, 6, 3, "one_vs_all", 0, "skewed", {"subsample", "per_class"}),
    (50_000, 6, 4, "softmax", 0, "sorted", {"subsample", "coupled", "blocks"}),
    (2_000, 45, 12, "softmax", 1, "plain", {"per_class"}),
    (600, 120, 8, "softmax", 1, "plain", {"shared"}),
]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(map(str, case[:6])))
def test_each_path_gives_the_exact_answer(simulate, taken, thread_counts, case, weighted):
    rows, columns, classes, kind, l2, trait, paths = case
    X, y = make_awkward(*simulate(rows, columns, classes), trait)
    weights = np.random.default_rng(2).lognormal(size=rows) if weighted else None
    want, log_likelihood = exact(X, y, kind, l2, weights)
    for _ in thread_counts:
        taken.clear()
        got = fit(X, y, kind, l2, weights=weights)
        assert paths <= taken
        assert (got.converged, got.separated, got.redundant) == (True, (), ())
        np.testing.assert_allclose(np.c_[got.intercepts, got.slopes], want, rtol=1e-6, atol=1e-7)
        assert got.log_likelihood == pytest.approx(log_likelihood, rel=1e-9)


def test_a_firth_fit_in_blocks_solves_its_score_equation(simulate, thread_counts):
    X, y = make_awkward(*simulate(70_000, 8), "rare indicator")
    Z = sm.add_constant(X)
    for _ in thread_counts:
        risks = fit(X, y, firth=True).probabilities(X)
        variances = risks * (1 - risks)
        leverages = np.square(np.linalg.qr(Z * variances[:, None] ** 0.5).Q).sum(axis=1)
        score = (y - risks + leverages * (0.5 - risks)) @ Z
        assert np.abs(np.linalg.solve(Z.T * variances @ Z, score)).max() < 1e-6


@pytest.mark.parametrize("rows", [200, 150_000])
def test_calibration_lines_agree_with_statsmodels(simulate, thread_counts, rows):
    X, y = simulate(rows, 1)
    scores, binomial = 3 * np.exp(X[:, 0] / 2) - 1, sm.families.Binomial()
    line = sm.GLM(y, sm.add_constant(scores), binomial).fit(tol=1e-12)
    level = sm.GLM(y, np.ones(rows), binomial, offset=scores).fit(tol=1e-12)
    for _ in thread_counts:
        got = fit_lines(scores[None], y == 1, slope=True)
        np.testing.assert_allclose(np.ravel(got), [*line.params, line.bse[1]], rtol=1e-6)
        got = fit_lines(scores[None], y == 1, slope=False)
        np.testing.assert_allclose(np.ravel(got), [*level.params, 1, *level.bse], rtol=1e-6)


@pytest.mark.parametrize("l2", [0.0, 2.0])
def test_refits_in_bulk_agree_with_the_exact_solver(simulate, l2):
    X, y = make_awkward(*simulate(400, 6), "skewed")
    weights = np.random.default_rng(0).poisson(1.0, (8, 400)).astype(float)
    refitter = bulk.Refitter(X.T, y == 1, fit(X, y, l2=l2).scores(X), bool(l2))
    got = refitter.fit(weights, Method(l2=l2))
    assert got.settled.all()
    for scores, own in zip(got.scores, weights, strict=True):
        want = sm.add_constant(X) @ exact(X, y, "binary", l2, own)[0][0]
        np.testing.assert_allclose(scores, want, rtol=1e-6, atol=1e-6)
