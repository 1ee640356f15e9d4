"""`fit`: checks the input, picks the solver and reports in the user's own units."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from model_core.arrays import Floats, Ints
from model_core.fitting.arguments import Options, Solver, as_columns, encode_labels, refuse
from model_core.fitting.descent import descent_objective
from model_core.fitting.design import Design
from model_core.fitting.firth import find_firth_optimum, intercept_correction
from model_core.fitting.gradient_descent import gradient_descent
from model_core.fitting.losses import Loss, make_loss
from model_core.fitting.objective import Objective
from model_core.fitting.optimum import Settings, find_optimum
from model_core.fitting.penalty_search import assign_folds, choose_l2
from model_core.fitting.result import Firth, Fit, Solution
from model_core.fitting.separating_columns import responsible_columns
from model_core.fitting.sgd import sgd
from model_core.fitting.standardizing import standardized
from model_core.links import Kind
from model_core.parallel import single_threaded_blas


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
    groups: Ints | None = None,
) -> Fit:
    """Minimise mean log loss + l2 / (2 rows) * sum(w^2), leaving the intercept unpenalised.

    X is (rows, columns) and is never changed. With `standardize`, the penalty and the descent
    solvers act on columns divided by their SD. `l2="auto"` cross-validates on folds drawn from
    `seed`, keeping rows with the same id in `groups` together. `start` is an earlier fit that may
    save the default solver some steps. Separation and redundant columns are reported in the result.
    """
    options = Options(
        kind, l2, standardize, solver, learning_rate, max_iterations, tolerance, firth
    )
    columns = as_columns(X)
    classes, codes = encode_labels(y, columns.shape[1], kind)
    if groups is not None and np.shape(groups) != codes.shape:
        refuse("groups", "must hold one id for each row")
    loss = make_loss(kind, codes, len(classes))
    if start is not None and np.atleast_2d(start.coefficients).shape != (
        loss.vectors,
        len(columns),
    ):
        start = None  # as when a resample has lost a class
    # Overflow is expected on the way: line searches and checks on the results deal with it.
    with single_threaded_blas, np.errstate(all="ignore"):
        design = standardized(columns, solver == "auto" and not (firth or (l2 and standardize)))
        if l2 == "auto":
            l2 = choose_l2(design, loss, standardize, assign_folds(codes, seed, groups))
        settings = Settings(float(l2), standardize, tolerance, max_iterations, start)
        objective, solution = _solve(columns, design, loss, options, settings)
        return _report(design, objective, solution, classes, options, settings.l2)


def _solve(
    columns: Floats, design: Design, loss: Loss, options: Options, settings: Settings
) -> tuple[Objective, Solution]:
    if options.solver == "auto":
        return (find_firth_optimum if options.firth else find_optimum)(design, loss, settings)
    objective = descent_objective(columns, design, loss, settings)
    return objective, (sgd if options.solver == "sgd" else gradient_descent)(objective, options)


def _report(
    design: Design,
    objective: Objective,
    solution: Solution,
    classes: NDArray[Any],
    options: Options,
    l2: float,
) -> Fit:
    at, theta = objective.design.coordinates, solution.theta
    intercepts, coefficients = at.to_raw(theta)
    log_loss = objective.evaluate(theta)[0] if options.firth else solution.value
    log_loss -= objective.penalty_at(theta)
    penalty = solution.value - log_loss
    firth_intercept = float(intercepts[0]) if options.firth else None
    if options.firth == "flic":
        shift = intercept_correction(objective, theta)
        intercepts += shift
        log_loss = objective.evaluate(theta + shift * np.eye(1, theta.size))[0]
    if options.kind == "softmax":  # only differences between classes count: settle the rest
        intercepts -= intercepts.mean() if l2 else intercepts[0]
        coefficients -= 0.0 if l2 else coefficients[0]
    binary = options.kind == "binary"
    return Fit(
        kind=options.kind,
        classes=classes,
        coefficients=coefficients[0] if binary else coefficients,
        intercept=intercepts[0] if binary else intercepts,
        converged=solution.converged,
        iterations=solution.iterations,
        solver="newton" if options.solver == "auto" else options.solver,
        loss=(log_loss + penalty) / design.rows,
        log_likelihood=-log_loss,
        l2=l2,
        firth=options.firth,
        loss_curve=None if solution.curve is None else solution.curve[1],
        loss_curve_iterations=None if solution.curve is None else solution.curve[0].astype(np.intp),
        redundant=() if l2 else at.dropped,
        separated=responsible_columns(design, objective, theta) if solution.separated else (),
        firth_intercept=firth_intercept,
    )
