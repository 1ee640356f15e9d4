from collections import Counter

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score

import model_core
from model_core.data.table import Table
from model_core.data.training_data import prepare_training
from model_core.options import TrainOptions
from model_core.training import evidence
from model_core.training.pipeline import train_dataset
from tests.calls import flattened


def validate(columns, **options):
    return model_core.train(columns, "y", **options).evidence.validation


@pytest.fixture(scope="module")
def rare_category(simulate):
    columns = simulate(150, [1.0, -0.5])
    columns["y"][:3] = [0, 1, 1]
    return columns | {"site": ["rare"] * 3 + ["north", "south", "west"] * 49}


def test_the_bootstrap_equals_a_scikit_learn_loop_that_imputes_in_each_resample(simulate):
    columns = simulate(150, [1.0, -0.5])
    columns["x0"][::4] = [None] * 38
    x, y = np.array([columns["x0"], columns["x1"]], dtype=float).T, np.array(columns["y"])

    def figures(rows):
        filled = np.where(np.isnan(x), np.nanmedian(x[rows], axis=0), x)
        fitted = LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-10)
        p = fitted.fit(filled[rows], y[rows]).predict_proba(filled)[:, 1]
        return np.array(
            [[roc_auc_score(y[at], p[at]), brier_score_loss(y[at], p[at])] for at in (rows, ...)]
        )

    samples = np.random.default_rng(7).integers(150, size=(10, 150))
    trained, tested = np.mean([figures(rows) for rows in samples], axis=0)
    got = validate(columns, missing="impute", resamples=10, seed=7).corrected
    assert [got.auc, got.brier] == pytest.approx(figures(np.arange(150))[0] - (trained - tested))


def test_leaving_one_out_equals_scikit_learn(simulate):
    columns = simulate(40, [1.0])
    x, y = np.array(columns["x0"])[:, None], np.array(columns["y"])
    ridge = LogisticRegression(alpha=2, solver="newton-cholesky", tol=1e-10)
    p = [ridge.fit(np.delete(x, i, 0), np.delete(y, i)).predict_proba(x)[i, 1] for i in range(40)]
    got = validate(columns, l2=2.0, standardize=False, validation="cross_validation", resamples=99)
    assert got.resamples == 40
    assert [got.corrected.auc, got.corrected.brier] == pytest.approx(
        [roc_auc_score(y, p), brier_score_loss(y, p)]
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"l2": 0.0},
        {"l2": 3.0},
        {"l2": 3.0, "standardize": False},
        {"firth": True},
        {"firth": "flic"},
    ],
)
def test_refitting_in_bulk_changes_nothing(options, rare_category, monkeypatch):
    bulk = validate(rare_category, resamples=60, **options)
    monkeypatch.setattr(evidence, "can_refit_in_bulk", lambda run: False)
    singly = validate(rare_category, resamples=60, **options)
    assert bulk.note == singly.note
    got, want = (flattened(found.corrected.model_dump()) for found in (bulk, singly))
    assert got == pytest.approx(want, abs=1e-4)


def test_separated_resamples_and_lost_categories_are_counted(rare_category):
    got = validate(rare_category)
    samples = np.random.default_rng(0).integers(150, size=(200, 150))
    outcomes = Counter(len({row > 0 for row in rows if row < 3}) for rows in samples)
    assert (got.resamples, got.resamples_failed) == (200, 0)
    assert (got.resamples_missing_category, got.resamples_separated) == (outcomes[0], outcomes[1])


@pytest.mark.parametrize("method", ["bootstrap", "cross_validation"])
def test_pure_noise_is_found_out(method, simulate):
    runs = [validate(simulate(200, [0.0] * 30, seed), validation=method) for seed in range(4)]
    assert np.mean([run.apparent.auc for run in runs]) > 0.7
    assert np.mean([run.corrected.auc for run in runs]) < 0.62
    assert np.mean([run.corrected.calibration_slope for run in runs]) < 0.45


def test_the_seed_decides_the_result(simulate):
    columns = simulate(100, [1.0, 0.2])
    assert validate(columns, seed=1) == validate(columns, seed=1)
    assert validate(columns, seed=1).corrected != validate(columns, seed=2).corrected


def test_a_slow_procedure_is_cross_validated_and_says_so(simulate):
    got = validate(simulate(200, [1.0, 0.2]), l2="auto")
    assert got.method == "cross_validation"
    assert "would be slow" in got.note


def test_several_classes_are_corrected_class_by_class(three_classes):
    got = validate(three_classes, kind="softmax", resamples=40)
    assert 0 < got.corrected.log_loss - got.apparent.log_loss < 0.05
    areas = [one.auc for one in got.corrected.per_class.values()]
    assert list(got.corrected.per_class) == ["a", "b", "c"]
    assert got.corrected.auc == pytest.approx(np.mean(areas))


@pytest.mark.parametrize("method", ["auto", "cross_validation"])
@pytest.mark.parametrize(
    ("x", "y", "too_few_for"),
    [
        ([0, 0, 0, 0, 1, 1, 1, 1], [1, 0, 0, 0, 1, 1, 1, 0], []),
        ([0, 0, 1, 1], [0, 1, 1, 1], ["auto", "cross_validation"]),
        ([0, 0, 1, 1], [0, 1, 0, 1], []),
        ([0, 1], [0, 1], ["auto", "cross_validation"]),
        ([3.1, 1, 4, 1.5, 5, 9, 2, 6, 5.3, 3], [0, 0, 1] + [0] * 7, ["auto", "cross_validation"]),
        ([3.1, 1, 4, 1.5, 5, 9, 2, 6], list("aaabbbbc"), []),
    ],
)
def test_tiny_tables_train(x, y, too_few_for, method):
    got = validate({"x": x, "y": y}, validation=method)
    assert got.apparent.n == len(y)
    assert [got.corrected is None, "too few" in got.note] == [method in too_few_for] * 2


def test_the_note_counts_the_resamples_that_lost_a_class():
    got = validate({"x": [3.1, 1, 4, 1.5, 5, 9], "y": list("aabbcd")}, l2=1.0, resamples=40)
    samples = np.random.default_rng(0).integers(6, size=(40, 6))
    lost = sum(len({"aabbcd"[row] for row in rows}) < 4 for rows in samples)
    assert got.corrected is None
    assert got.note.endswith(f"a fit: {lost}. That leaves too few to give corrected figures.")


def test_progress_only_rises(simulate):
    options, seen = TrainOptions(target="y", resamples=1000), []
    dataset = prepare_training(Table.of(simulate(300, [1.0])), options)
    train_dataset(dataset, options, lambda stage, done: seen.append(done))
    assert len(seen) > 3
    assert seen == sorted(seen)
    assert seen[-1] <= 1


def test_one_event_gives_no_cross_validated_figures():
    columns = {"x": [3.1, 1, 4, 1.5, 5, 9, 2, 6, 5.3, 3], "y": [0, 0, 1, 0, 0, 0, 0, 0, 0, 0]}
    assert validate(columns, validation="cross_validation", resamples=10).corrected is None


def test_every_fold_gets_an_event():
    columns = {"x": [0, 0, 0, 0, 1, 1, 1, 1], "y": [1, 0, 0, 0, 1, 1, 1, 0]}
    assert validate(columns, l2="auto").resamples == 4


def test_a_small_table_with_a_smallish_class_is_bootstrapped(three_classes):
    rare = ["d" if row < 14 else label for row, label in enumerate(three_classes["y"])]
    assert validate(three_classes | {"y": rare}).method == "bootstrap"
