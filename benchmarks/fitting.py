"""Time `model_core.fit` beside the fastest peer, printing one JSON line for each case.

    python -m benchmarks.fitting [WORDS ...]    only the cases whose name holds one of WORDS

Needs scikit-learn, glum, scikit-learn-intelex and pandas. Each peer gets the loosest tolerance
that ends within 1e-8 of the optimal objective, on raw and on rescaled columns; the rescaling is
not timed. We get raw columns and default settings.
"""

import json
import math
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import PredefinedSplit
from sklearnex.linear_model import LogisticRegression as IntelLogisticRegression
from threadpoolctl import threadpool_limits

from benchmarks.fitting_cases import Case, simulated_cases, table_cases
from model_core.arrays import Floats, Ints
from model_core.fitting import fit
from model_core.fitting.penalty_search import FOLDS, L2_GRID
from model_core.sample.resampling import Plan
from model_core.sample.sample import Sample

GAP = 1e-8
TOLERANCES = [10.0**-power for power in range(2, 11)]
SMALL = 1_000_000  # cells below which the search for a winner is quicker on one BLAS thread
COLD = 4  # a first run can be this many times slower, which must not put a peer out
MAX_NEWTON_SIZE = 1000  # past this many coefficients, a peer's dense Hessian is never the fastest

# From (X, y, tolerance, most iterations) to a fitted estimator.
Peer = Callable[[Floats, Ints, float, int], Any]


def best_time(work: Callable[[], object], seconds: float = 0.5) -> float:
    """The quickest of at least two runs, after a pause in which spinning threads fall asleep."""
    time.sleep(0.15)
    times: list[float] = []
    while len(times) < 2 or sum(times) < seconds:
        times.append(timed(work)[0])
    return min(times)


def best_threading(work: Callable[[], object]) -> float:
    """The peers' BLAS and OpenMP threads can get in each other's way, so both ways are tried."""
    with threadpool_limits(1, "blas"):
        alone = best_time(work, 0.1)
    return min(alone, best_time(work, 0.1))


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def peers(case: Case, coefficients: int) -> Iterator[tuple[str, Peer]]:
    l2 = float(case.l2)

    def scikit(model: Any, solver: str, X: Floats, y: Ints, tolerance: float, limit: int) -> Any:
        return model(C=1 / l2 if l2 else np.inf, solver=solver, tol=tolerance, max_iter=limit).fit(
            X, y
        )

    def glum(X: Floats, y: Ints, tolerance: float, limit: int) -> Any:
        return GeneralizedLinearRegressor(
            family="binomial", alpha=l2 / len(y), l1_ratio=0, gradient_tol=tolerance, max_iter=limit
        ).fit(X, y)

    dense = ["newton-cholesky"] if coefficients <= MAX_NEWTON_SIZE else []
    for solver in [*dense, "newton-cg", "lbfgs"]:
        yield f"scikit-learn {solver}", partial(scikit, LogisticRegression, solver)
    if case.kind == "binary":
        for solver in ("newton-cg", "lbfgs"):
            yield f"scikit-learn-intelex {solver}", partial(scikit, IntelLogisticRegression, solver)
        yield "glum", glum


def objective(case: Case, X: Floats, y: Ints, coefficients: Floats, intercepts: Floats) -> float:
    scores = X @ coefficients.T + intercepts
    if case.kind == "softmax":
        losses = np.logaddexp.reduce(scores, axis=1) - scores[np.arange(len(y)), y]
    else:
        own = y[:, None] == (1 if case.kind == "binary" else np.arange(len(coefficients)))
        losses = np.logaddexp(0, np.where(own, -scores, scores))
    return float(losses.sum() + float(case.l2) / 2 * np.square(coefficients).sum()) / len(y)


def run_peer(
    case: Case, peer: Peer, X: Floats, y: Ints, tolerance: float, limit: int
) -> tuple[Floats, Floats]:
    outcomes = [y == one for one in range(y.max() + 1)] if case.kind == "one_vs_all" else [y]
    models = [peer(X, outcome, tolerance, limit) for outcome in outcomes]
    return np.vstack([m.coef_ for m in models]), np.hstack([m.intercept_ for m in models])


def fastest_peer(case: Case, X: Floats, y: Ints) -> tuple[str, float]:
    ours = fit(X, y, case.kind, case.l2)
    optimum = objective(case, X, y, np.atleast_2d(ours.coefficients), ours.intercept)
    # Scaling would change a penalised problem; centring does not.
    rescaled = (X - X.mean(axis=0)) / (1.0 if case.l2 else X.std(axis=0))
    # An iteration reads X twice and costs at least 50 µs, which bounds how many a winner makes.
    iteration = 2 * min(timed(lambda: X @ X[0])[0] for _ in range(3)) + 50e-6
    iteration *= len(ours.classes) if case.kind == "one_vs_all" else 1
    size = ours.coefficients.size if case.kind == "softmax" else X.shape[1]
    finishers: list[tuple[float, str, Callable[[], object]]] = []
    best = math.inf
    for name, peer in peers(case, size):
        for columns in (rescaled, X):
            for tolerance in TOLERANCES[len(y) > 20_000 :]:
                limit = int(min(best / iteration + 20, 5000))
                run = partial(run_peer, case, peer, columns, y, tolerance, limit)
                with threadpool_limits(None if X.size > SMALL else 1, "blas"):
                    seconds, solution = timed(run)
                    if best < seconds < COLD * best:
                        seconds = min(seconds, timed(run)[0])
                gap = objective(case, columns, y, *solution) - optimum
                if gap < -GAP / 100:
                    raise AssertionError(f"{name} found a better optimum on {case.name}")
                if gap <= GAP:
                    finishers.append((seconds, name, run))
                    best = min(best, seconds)
                if gap <= GAP or seconds > 1.2 * best + 0.02:  # tighter is only slower
                    break
            if seconds > 1.2 * best + 0.02:  # raw columns will not help a solver that lost
                break
    finishers.sort(key=lambda finisher: finisher[0])
    close = [(name, run) for seconds, name, run in finishers[:3] if seconds <= 1.2 * best + 0.005]
    seconds, name = min((best_threading(run), name) for name, run in close)
    return name, seconds


def fastest_search(case: Case, X: Floats, y: Ints) -> tuple[str, float]:
    """LogisticRegressionCV on our grid and folds, as loose as still ends at our model."""
    ours = fit(X, y, case.kind, "auto")
    chosen = Case(case.name, case.load, case.target, case.kind, ours.l2)
    optimum = objective(chosen, X, y, np.atleast_2d(ours.coefficients), ours.intercept)
    times = []
    for solver in ("newton-cholesky", "lbfgs", "newton-cg"):
        for tolerance in TOLERANCES:
            search = LogisticRegressionCV(
                Cs=[1 / l2 for l2 in L2_GRID],
                cv=PredefinedSplit(Plan("cross_validation", FOLDS).folds(Sample(y, y.max() + 1))),
                scoring="neg_log_loss",
                solver=solver,
                tol=tolerance,
                max_iter=1000,
            )
            with threadpool_limits(1, "blas"):
                seconds, _ = timed(partial(search.fit, X, y))
            if objective(chosen, X, y, search.coef_, search.intercept_) - optimum <= GAP:
                times.append((best_threading(partial(search.fit, X, y)), solver))
                break
            if times and seconds > min(times)[0]:
                break
    seconds, solver = min(times)
    return f"LogisticRegressionCV {solver}", seconds


def measure(case: Case) -> dict[str, object]:
    X, y = case.load()
    if case.l2 == "auto":  # the grid is meant for standardised columns
        X = (X - X.mean(axis=0)) / X.std(axis=0)
    ours = best_time(partial(fit, X, y, case.kind, case.l2))
    peer, theirs = (fastest_search if case.l2 == "auto" else fastest_peer)(case, X, y)
    return {
        "work": f"fit {case.name}",
        "peer": peer,
        "ours": round(1000 * ours, 3),
        "theirs": round(1000 * theirs, 3),
        "unit": "ms",
        "ratio": round(theirs / ours, 2),
        "target": case.target,
    }


def main(words: list[str]) -> None:
    warnings.simplefilter("ignore")  # peers warn of the loose tolerances that they are tried at
    for case in simulated_cases() + table_cases():
        if not words or any(word in case.name for word in words):
            print(json.dumps(measure(case)), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
