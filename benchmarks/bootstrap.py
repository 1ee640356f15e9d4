"""Time 200 bootstrap refits beside a scikit-learn loop, printing one JSON line.

    python -m benchmarks.bootstrap

Both sides draw the same resamples and correct the AUC, Brier score and calibration slope. The peer
gets standardised columns, a warm start, and the faster of its solvers and of two thread settings.
Our time is that of the whole training run, with its other evidence.
"""

import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from model_core.arrays import Floats, Ints
from model_core.data.table import Table
from model_core.data.training_data import prepare_training
from model_core.links import sigmoid
from model_core.options import TrainOptions
from model_core.training.pipeline import train_dataset

FRAMINGHAM = Path(__file__).resolve().parents[2] / "shared" / "data" / "framingham.csv"
RESAMPLES = 200
TARGET = 5


def load() -> tuple[str, Floats]:
    """The complete rows, with the outcome last."""
    if FRAMINGHAM.exists():
        table = np.genfromtxt(FRAMINGHAM.read_text().splitlines(), delimiter=",", skip_header=1)
        return "Framingham", table[~np.isnan(table).any(axis=1)]
    random = np.random.default_rng(0)
    X = random.normal(size=(3658, 15))
    return "synthetic data", np.c_[X, random.logistic(size=3658) < X.sum(axis=1) / 4 - 2]


def peer_loop(X: Floats, y: Ints, solver: str) -> Floats:
    model = LogisticRegression(alpha=0, solver=solver, warm_start=True)
    line = LogisticRegression(alpha=0, solver=solver, warm_start=True)

    def figures(scores: Floats, y: Ints) -> Floats:
        return np.array([roc_auc_score(y, scores), np.mean((sigmoid(scores) - y) ** 2), 1.0])

    apparent, optimism = figures(model.fit(X, y).decision_function(X), y), np.zeros(3)
    for rows in np.random.default_rng(0).integers(len(y), size=(RESAMPLES, len(y))):
        scores = model.fit(X[rows], y[rows]).decision_function(X)
        tested = figures(scores, y)
        tested[2] = line.fit(scores[:, None], y).coef_[0, 0]  # on its own rows, the slope is 1
        optimism += figures(scores[rows], y[rows]) - tested
    return apparent - optimism / RESAMPLES


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main() -> None:
    name, table = load()
    X, y = table[:, :-1], table[:, -1].astype(np.intp)
    columns = {f"x{i}": column.tolist() for i, column in enumerate(X.T)} | {"y": y.tolist()}
    options = TrainOptions(target="y", validation="bootstrap", resamples=RESAMPLES)
    train = partial(train_dataset, prepare_training(Table.of(columns), options), options)
    ours = min(seconds(train) for _ in range(4))

    loop = partial(peer_loop, (X - X.mean(axis=0)) / X.std(axis=0), y)
    times = {}
    for solver in ("lbfgs", "newton-cholesky"):
        for threads in (1, None):
            with threadpool_limits(threads):
                times[solver, threads] = seconds(partial(loop, solver))
    (solver, _), theirs = min(times.items(), key=lambda item: item[1])

    validation = train().evidence.validation
    got = validation.corrected if validation else None
    assert got
    figures = np.array([got.auc, got.brier, got.calibration_slope])
    np.testing.assert_allclose(figures, loop(solver), atol=0.003)
    result = {
        "work": f"{RESAMPLES} bootstrap refits, {name}, {len(y):,} x {X.shape[1]}",
        "peer": f"scikit-learn loop ({solver})",
        "ours": round(ours, 4),
        "theirs": round(theirs, 4),
        "unit": "s",
        "ratio": round(theirs / ours, 1),
        "target": TARGET,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
