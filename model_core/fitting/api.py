"""`fit`: checks the input, picks the solver and reports in the user's own units."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from model_core.arrays import Floats
from model_core.fitting.arguments import read_arrays, solving
from model_core.fitting.descent import descend
from model_core.fitting.design import Design
from model_core.fitting.firth import find_firth_optimum
from model_core.fitting.lasso import find_lasso_optimum
from model_core.fitting.lasso_search import IsSmallEnough, choose_lasso
from model_core.fitting.lines import fit_lines
from model_core.fitting.losses import make_loss
from model_core.fitting.optimum import Settings, find_optimum
from model_core.fitting.penalty_search import choose_l2
from model_core.fitting.result import Fit, Solution
from model_core.fitting.separating_columns import responsible_columns
from model_core.fitting.standardizing import moments, standardized
from model_core.methods import Firth, Kind, Method, Solver
from model_core.sample.sample import Sample


def fit(
    X: ArrayLike,
    y: ArrayLike,
    kind: Kind = "binary",
    l2: float | Literal["auto"] = 0.0,
    *,
    standardize: bool = False,
    solver: Solver = "auto",
    learning_rate: float | None = None,
    max_iterations: int | None = None,
    tolerance: float | None = None,
    firth: Firth = False,
    seed: int = 0,
    start: Fit | None = None,
    weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    l1_ratio: float = 0.0,
) -> Fit:
    """Minimise mean log loss + l2 / (2 rows) * sum(w^2), leaving the intercept unpenalised.

    X is (rows, columns) and is never changed. A row counts `weights` times. `l1_ratio` is the share
    of the penalty that is l2 / rows * sum(|w|) instead. With `standardize`, the penalty and the
    descent solvers act on columns divided by their SD. `l2="auto"` cross-validates on folds drawn
    from `seed`, keeping rows with the same id in `groups` together. `start` is an earlier fit that
    may save the default solver some steps. Separation and redundant columns are reported in the
    result.
    """
    steps = solver, learning_rate, max_iterations, tolerance
    method = Method(kind, l2, standardize, *steps, firth, seed, l1_ratio)
    columns, classes, sample = read_arrays(X, y, kind, weights, groups)
    return fit_sample(columns, sample, method, start, classes=classes)


def fit_sample(
    columns: Floats,
    sample: Sample,
    method: Method,
    start: Fit | None = None,
    is_small_enough: IsSmallEnough | None = None,
    classes: NDArray[Any] | None = None,
) -> Fit:
    """For (columns, rows), and a sample in which every class has some weight."""
    rows, sample = sample.with_any_weight()
    columns = columns if rows is None else columns.take(rows, axis=1)
    loss, l2 = make_loss(method.kind, sample), method.l2
    if start is not None and start.slopes.shape != (loss.vectors, len(columns)):
        start = None  # as when a resample has lost a class
    with solving(columns):
        design = standardized(columns)
        scales = moments(columns, sample.weights)[1] if l2 and method.standardize else None
        if l2 == "auto" and method.l1_ratio:
            l2 = choose_lasso(design, loss, sample, scales, method, is_small_enough)
        elif l2 == "auto":
            l2 = choose_l2(design, loss, sample, scales, method.seed)
        settings = Settings(float(l2), scales, method.tolerance, method.max_iterations, start)
        if method.solver != "auto":
            solution = descend(columns, design, loss, method, settings)
        elif l2 and method.l1_ratio:
            solution = find_lasso_optimum(design, loss, settings, method.l1_ratio)
        else:
            solver = find_firth_optimum if method.firth else find_optimum
            solution = solver(design, loss, settings)
        classes = np.arange(sample.classes) if classes is None else classes
        return _report(design, solution, classes, sample.total(), method, settings.l2)


def _report(
    design: Design,
    solution: Solution,
    classes: NDArray[Any],
    total: float,
    method: Method,
    l2: float,
) -> Fit:
    objective, theta = solution.objective, solution.theta
    at, loss = objective.design.coordinates, objective.loss
    intercepts, slopes = at.to_raw(theta)
    penalty = objective.penalty.evaluate(theta)[0] if objective.penalty else solution.lasso
    log_loss, firth_intercept = solution.value - penalty, None
    if method.firth:
        scores, firth_intercept = objective.design.scores(theta), float(intercepts[0])
        log_loss = float(loss.evaluate(scores.copy())[0].sum())
        penalty = solution.value - log_loss
        if method.firth == "flic":
            shift = fit_lines(scores, loss.own[0], loss.weights, slope=False).intercept
            intercepts += shift
            log_loss = float(loss.evaluate(scores + shift)[0].sum())
    if method.kind == "softmax":  # only differences between classes are identified
        intercepts -= intercepts.mean() if l2 else intercepts[0]
        slopes -= 0.0 if l2 else slopes[0]
    return Fit(
        kind=method.kind,
        classes=classes,
        intercepts=intercepts,
        slopes=slopes,
        converged=solution.converged,
        iterations=solution.iterations,
        solver="newton" if method.solver == "auto" else method.solver,
        loss=(log_loss + penalty) / total,
        log_likelihood=-log_loss,
        l2=l2,
        firth=method.firth,
        loss_curve=None if solution.curve is None else solution.curve[1],
        loss_curve_iterations=None if solution.curve is None else solution.curve[0].astype(np.intp),
        redundant=() if l2 else at.dropped,
        separated=responsible_columns(design, solution) if solution.separated else (),
        firth_intercept=firth_intercept,
        l1_ratio=method.l1_ratio if l2 else 0.0,
    )
