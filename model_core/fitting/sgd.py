"""Stochastic gradient descent: one row for each update, in order, again and again."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from model_core.arrays import Floats
from model_core.fitting.arguments import Options
from model_core.fitting.descent import MAX_CURVE_STEPS, TOLERANCE, LossCurve
from model_core.fitting.objective import Objective
from model_core.fitting.result import Solution
from model_core.links import sigmoid, softmax

_PASSES = 20
_ENOUGH_UPDATES = 200_000  # by default, larger data get a single pass
_RATE = 0.01
_NOISE = 0.05  # single rows keep the loss hovering above its optimum, which may be the start
# A point of the curve reads every row. One for this many cells costs about as much as the updates.
_CELLS_PER_UPDATE = 25_000


def sgd(objective: Objective, options: Options) -> Solution:
    design = objective.design
    limit = options.max_iterations or max(design.rows, min(_PASSES * design.rows, _ENOUGH_UPDATES))
    rate = options.learning_rate or _safe_rate(objective)
    tolerance = TOLERANCE if options.tolerance is None else options.tolerance
    link = softmax if objective.loss.kind == "softmax" else sigmoid
    decay = None
    if objective.penalty is not None:
        decay = 1 - rate / design.rows * objective.penalty.diagonal()
    spacing = max(-(-limit // MAX_CURVE_STEPS), design.rows * design.size // _CELLS_PER_UPDATE)
    curve = LossCurve(design.rows, spacing)
    theta = np.zeros((objective.loss.vectors, design.size))
    examples, iteration = _examples(objective), 0
    while True:
        value, gradient = objective.evaluate(theta)
        curve.record(iteration, value)
        converged = bool(np.abs(gradient).max() < tolerance * design.rows)
        if converged or iteration == limit:
            break
        updates = min(spacing, limit - iteration)
        for row, targets in islice(examples, updates):
            step = rate * (link(theta @ row) - targets)
            if decay is not None:
                theta *= decay
            theta -= step[:, None] * row
        iteration += updates
    return Solution(
        theta, value, iteration, converged, curve=curve.finish(iteration, value, _NOISE)
    )


def _examples(objective: Objective) -> Iterator[tuple[Floats, Floats]]:
    while True:
        for rows in objective.design.gram_blocks:
            targets = objective.loss.own[:, rows].T.astype(np.float64)
            yield from zip(objective.design.block(rows).T, targets, strict=True)


def _safe_rate(objective: Objective) -> float:
    """Small enough that one update moves a typical row's score, or shrinks theta, only a little."""
    design = objective.design
    squares = sum(float(np.square(design.block(rows)).sum()) for rows in design.gram_blocks)
    if objective.penalty is not None:
        squares += float(objective.penalty.max())
    return min(_RATE, 0.05 * design.rows / squares)
