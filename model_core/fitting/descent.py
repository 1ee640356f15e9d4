"""The first-order solvers: gradient descent, its normalised form, and stochastic descent."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice, repeat
from typing import NamedTuple

import numpy as np

from model_core.arrays import Floats
from model_core.errors import FitFailed, InvalidInput
from model_core.fitting.conditioning import well_conditioned
from model_core.fitting.design import Design, design_in
from model_core.fitting.losses import Loss, SoftmaxLoss
from model_core.fitting.objective import Objective, Point
from model_core.fitting.optimum import Settings
from model_core.fitting.result import Solution
from model_core.fitting.standardizing import moments, varying
from model_core.limits import MAX_ROWS
from model_core.links import sigmoid, softmax
from model_core.methods import Method, refuse

_TOLERANCE = 1e-6  # on the largest entry of the mean loss's gradient
_MAX_CURVE_STEPS = 5000
_ITERATIONS = 2000
_RATE = 0.01
_ROUNDING = 1e-9
_LAST_STEPS = 10
_SGD_PASSES = 20
_SGD_UPDATES = 200_000  # by default, larger data get a single pass
# Each point of the loss curve reads every row. This many cells cost about as much as one update.
_CELLS_PER_UPDATE = 25_000


class _Rule(NamedTuple):
    advance: Callable[[Point, int], Floats]  # theta after this many more iterations
    iterations: int
    stride: int = 1  # iterations between evaluations
    slack: float = _ROUNDING  # how far the last loss may exceed the first, as a share


def descend(
    columns: Floats, design: Design, loss: Loss, method: Method, settings: Settings
) -> Solution:
    """Unlike Newton's method, descent depends on its coordinates, so they are as the user asks."""
    varying(columns, *(spread := moments(columns, loss.weights)))  # refuses what is not finite
    at = (design if settings.l2 else well_conditioned(design)).coordinates
    centre, scale = (each[at.kept] for each in spread)
    if not method.standardize:
        centre, scale = np.zeros_like(centre), np.ones_like(scale)
    at = replace(at, centre=centre, scale=scale, rotation=None)
    objective = Objective(design_in(at, columns), loss, settings.penalty(at))
    total = loss.totals()[1]
    rule = (_stochastic if method.solver == "sgd" else _full_batch)(objective, total, method)
    tolerance = _TOLERANCE if method.tolerance is None else method.tolerance

    theta = np.zeros((loss.vectors, objective.design.size))
    curve: list[tuple[int, float]] = []  # evenly spaced; the spacing doubles when it gets too long
    iteration, spacing, previous, last_rise = 0, rule.stride, math.inf, -math.inf
    while True:
        point = objective.evaluate(theta)
        if not math.isfinite(point.value):
            raise _diverged()
        converged = bool(np.abs(point.gradient).max() < tolerance * total)
        is_last = converged or iteration == rule.iterations
        if is_last or iteration % spacing == 0:
            curve.append((iteration, point.value / total))
        if point.value > previous * (1 + _ROUNDING):
            last_rise = iteration
        if is_last:
            break
        if len(curve) > _MAX_CURVE_STEPS + 1:
            curve, spacing = curve[::2], 2 * spacing
        steps = min(rule.stride, rule.iterations - iteration)
        theta, iteration, previous = rule.advance(point, steps), iteration + steps, point.value
    # At a rate that can converge, plain descent ends by falling at every step.
    oscillates = method.solver == "gradient_descent" and iteration - last_rise < _LAST_STEPS
    if (oscillates and not converged) or curve[-1][1] > curve[0][1] * (1 + rule.slack):
        raise _diverged()
    return Solution(objective, theta, point.value, iteration, converged, curve=np.array(curve).T)


def _full_batch(objective: Objective, total: float, method: Method) -> _Rule:
    iterations, loss = method.max_iterations or _ITERATIONS, objective.loss
    if method.solver == "gradient_descent":
        rate = method.learning_rate or total / _lipschitz_constant(objective)
        return _Rule(lambda point, _: point.theta - rate / total * point.gradient, iterations)

    def advance(point: Point, _: int) -> Floats:
        # One-vs-all is several models, and each takes a step of the full length.
        axis = None if isinstance(loss, SoftmaxLoss) else 1
        length = np.linalg.norm(point.gradient, axis=axis, keepdims=True) + 1e-300
        return np.asarray(point.theta - (method.learning_rate or _RATE) * point.gradient / length)

    return _Rule(advance, iterations, slack=0.01)  # steps of a fixed length circle the optimum


def _lipschitz_constant(objective: Objective) -> float:
    """Of the gradient: the largest curvature that the objective can have."""
    gram = objective.design.gram(objective.loss.weights)
    bound = gram * (0.5 if isinstance(objective.loss, SoftmaxLoss) else 0.25)
    if objective.penalty is not None:
        bound += objective.penalty.hessian
    return float(np.linalg.eigvalsh(bound)[-1])


def _stochastic(objective: Objective, total: float, method: Method) -> _Rule:
    design, loss = objective.design, objective.loss
    weights = np.ones(design.rows) if loss.weights is None else loss.weights
    if (visits := int(np.ceil(weights).sum())) > MAX_ROWS and loss.weights is not None:
        refuse("weights", f"may sum to at most {MAX_ROWS:,} for the solver `sgd`")
    ridge = np.zeros(1) if objective.penalty is None else objective.penalty.diagonal
    # Small enough that one update moves a typical row's score, or shrinks theta, only a little.
    squares = sum(np.square(design.block(r)).sum(axis=0) @ weights[r] for r in design.gram_blocks)
    rate = method.learning_rate or min(_RATE, 0.05 * total / (squares + ridge.max()))
    decay = None if objective.penalty is None else 1 - rate / visits * ridge
    link = softmax if isinstance(loss, SoftmaxLoss) else sigmoid

    def in_order() -> Iterator[tuple[Floats, Floats, float]]:
        """A row's weight is spread over as many updates as it takes to keep each at most 1."""
        while True:
            for rows in design.gram_blocks:
                block, own = design.block(rows).T, loss.own[:, rows].T.astype(np.float64)
                for row, targets, weight in zip(block, own, weights[rows].tolist(), strict=True):
                    yield from repeat((row, targets, weight / math.ceil(weight)), math.ceil(weight))

    examples = in_order()

    def advance(point: Point, updates: int) -> Floats:
        theta = point.theta.copy()
        for row, targets, weight in islice(examples, updates):
            step = rate * weight * (link(theta @ row) - targets)
            if decay is not None:
                theta *= decay
            theta -= step[:, None] * row
        return theta

    iterations = method.max_iterations or max(visits, min(_SGD_PASSES * visits, _SGD_UPDATES))
    stride = max(-(-iterations // _MAX_CURVE_STEPS), visits * design.size // _CELLS_PER_UPDATE)
    return _Rule(advance, iterations, stride, slack=0.05)  # stochastic steps leave the loss noisy


def _diverged() -> InvalidInput:
    return FitFailed.about(
        "learning_rate",
        "diverged",
        "The loss rose instead of falling. Lower learning_rate, standardise the columns, "
        'or use the solver "auto".',
    )
