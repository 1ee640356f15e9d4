import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from model_core.fitting import fit
from model_core.fitting.penalty_search import FOLDS, L2_GRID
from model_core.sample.resampling import Plan
from model_core.sample.sample import Sample


def assign_folds(y, seed, groups=None):
    return Plan("cross_validation", FOLDS, seed).folds(Sample(y, y.max() + 1, groups=groups))


@pytest.mark.parametrize(
    ("rows", "columns", "kind"),
    [(150, 10, "binary"), (40, 70, "binary"), (150, 5, "softmax"), (150, 5, "one_vs_all")],
)
def test_the_choice_has_the_least_held_out_loss(simulate, rows, columns, kind):
    X, y = simulate(rows, columns, 2 if kind == "binary" else 3, strength=2)
    folds = assign_folds(y, seed=3)
    outcomes = [y == one for one in range(3)] if kind == "one_vs_all" else [y]

    def held_out_loss(l2, held, outcome):
        model = LogisticRegression(alpha=l2, solver="newton-cholesky", tol=1e-8)
        model.fit(X[~held], outcome[~held])
        return log_loss(outcome[held], model.predict_proba(X[held]), normalize=False)

    losses = [
        sum(held_out_loss(l2, folds == fold, one) for fold in range(FOLDS) for one in outcomes)
        for l2 in L2_GRID
    ]
    result = fit(X, y, kind, "auto", seed=3)
    assert result.l2 == L2_GRID[np.argmin(losses)]
    np.testing.assert_allclose(result.coefficients, fit(X, y, kind, result.l2).coefficients)


def test_folds_are_stratified_seeded_and_keep_groups_whole():
    codes = np.repeat([0, 1, 2], [50, 10, 1])
    folds = assign_folds(codes, seed=1)
    assert np.bincount(folds[codes == 1]).tolist() == [2] * FOLDS
    assert folds[-1] == -1
    assert (folds == assign_folds(codes, seed=1)).all()
    assert (folds != assign_folds(codes, seed=2)).any()
    copies = np.random.default_rng(0).integers(0, 60, 200)
    folds = assign_folds(codes[copies], 1, groups=copies)
    assert all(len(set(folds[copies == row])) == 1 for row in copies)


def test_copies_of_a_row_do_not_pass_for_signal(simulate):
    X, y = simulate(60, 20, strength=0)
    copies = np.repeat(np.arange(60), 4)
    grouped = fit(X[copies], y[copies], l2="auto", groups=copies)
    assert grouped.l2 > fit(X[copies], y[copies], l2="auto").l2


@pytest.mark.parametrize("y", [[0, 1, 2], [0, 0, 1, 1, 2]])
def test_classes_of_one_row(y):
    assert fit(np.arange(len(y))[:, None], y, "softmax", "auto").converged
