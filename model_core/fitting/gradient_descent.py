"""Gradient descent on all rows at once, with a fixed rate or a fixed step length."""

import numpy as np

from model_core.fitting.arguments import Options
from model_core.fitting.descent import TOLERANCE, LossCurve, diverged
from model_core.fitting.objective import Objective
from model_core.fitting.result import Solution

_MAX_ITERATIONS = 2000
_STEP_LENGTH = 0.01
_ROUNDING = 1e-9
_HOVER = 0.01  # steps of a fixed length circle the optimum, which may be the start itself
_LAST_STEPS = 10


def gradient_descent(objective: Objective, options: Options) -> Solution:
    normalized = options.solver == "normalized_gradient_descent"
    rate = options.learning_rate or (_STEP_LENGTH if normalized else _safe_rate(objective))
    tolerance = TOLERANCE if options.tolerance is None else options.tolerance
    limit, rows = options.max_iterations or _MAX_ITERATIONS, objective.design.rows
    # One-vs-all is several models, and each takes a step of the full length.
    axis = 1 if objective.loss.kind == "one_vs_all" else None
    theta = np.zeros((objective.loss.vectors, objective.design.size))
    curve = LossCurve(rows)
    iteration, previous, last_rise = 0, np.inf, -np.inf
    while True:
        value, gradient = objective.evaluate(theta)
        curve.record(iteration, value)
        if value > previous * (1 + _ROUNDING):
            last_rise = iteration
        converged = bool(np.abs(gradient).max() < tolerance * rows)
        if converged or iteration == limit:
            break
        if normalized:
            theta -= rate * gradient / (np.linalg.norm(gradient, axis=axis, keepdims=True) + 1e-300)
        else:
            theta -= rate / rows * gradient
        iteration, previous = iteration + 1, value
    # At a rate that can converge, the loss ends by falling at every step.
    if not (normalized or converged) and iteration - last_rise < _LAST_STEPS:
        raise diverged()
    points = curve.finish(iteration, value, _HOVER if normalized else _ROUNDING)
    return Solution(theta, value, iteration, converged, curve=points)


def _safe_rate(objective: Objective) -> float:
    """One over the largest curvature that the mean loss can have."""
    variance = 0.5 if objective.loss.kind == "softmax" else 0.25
    bound = objective.design.grams(lambda rows: np.full((1, rows.stop - rows.start), variance))[0]
    if objective.penalty is not None:
        bound += objective.penalty
    return objective.design.rows / float(np.linalg.eigvalsh(bound)[-1])
