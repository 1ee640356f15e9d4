"""The default solver from end to end: a sound design, a good start, then Newton's method."""

from dataclasses import dataclass

import numpy as np

from model_core.arrays import Floats
from model_core.fitting.conditioning import MAX_INFLATION, orthogonalised
from model_core.fitting.coordinates import Coordinates
from model_core.fitting.curvature import Ladder
from model_core.fitting.design import Design
from model_core.fitting.increments import expect_increments, quickest_evaluation
from model_core.fitting.independence import nearly_independent
from model_core.fitting.losses import Loss
from model_core.fitting.newton import Evaluate, Point, Stop, minimise
from model_core.fitting.objective import Objective
from model_core.fitting.result import Fit, Solution
from model_core.fitting.row_space import in_row_space
from model_core.fitting.separation import may_recede, recedes
from model_core.fitting.subsample import draw_sample

MAX_ITERATIONS = 1000
TOLERANCE = 1e-8
# Ridge estimates for many classes are biased by far more, and converge only linearly.
_SHRUNKEN_TOLERANCE = 1e-7
# Rows fitted this surely hint at separation: while still searching, and once the steps are tiny.
_SURE = 1e-3
_CERTAIN = 1e-6
_VISIBLE = 1e-4
_MAX_R2 = 0.7  # beyond this, the discriminant overshoots
_SAMPLE_ITERATIONS = 12


@dataclass(frozen=True, slots=True)
class Settings:
    l2: float = 0.0
    standardize: bool = False
    tolerance: float | None = None
    max_iterations: int | None = None
    start: Fit | None = None

    def penalty(self, coordinates: Coordinates) -> Floats | None:
        return self.l2 * coordinates.ridge(self.standardize) if self.l2 else None

    def stop(self, design: Design, loss: Loss) -> Stop:
        tolerance = self.tolerance
        if tolerance is None:
            tolerance = _SHRUNKEN_TOLERANCE if self.l2 and loss.vectors > 1 else TOLERANCE
        tolerance = max(tolerance, 1e-15)
        # The error allowed holds per SD and, within reason, per unit of the user's column.
        absolute = np.full(design.size, 1e-3 * tolerance)
        if design.coordinates.rotation is None:
            absolute[0] = tolerance
            absolute[1:] += tolerance * np.minimum(design.coordinates.scale, 1.0)
        limit = self.max_iterations or MAX_ITERATIONS
        return Stop(limit, absolute=absolute, relative=50 * tolerance)


def find_optimum(design: Design, loss: Loss, settings: Settings) -> tuple[Objective, Solution]:
    """The solution, and the objective in whose coordinates it is."""
    narrowed = in_row_space(design, settings.standardize) if settings.l2 else design
    search = _Search(narrowed, loss, settings)
    if search.ladder.first_inflation > MAX_INFLATION:
        design = orthogonalised(design, settings.penalty(design.coordinates))
        search = _Search(design, loss, settings)
    if search.ladder.first_inflation > MAX_INFLATION:  # so the sample missed some telling rows
        search = _Search(design, loss, settings, sampled=False)
    return search.objective, search.finish()


class _Search:
    """Begins on a sample if the design is long. The first Hessian shows whether it is sound."""

    def __init__(
        self, design: Design, loss: Loss, settings: Settings, sampled: bool = True
    ) -> None:
        self._settings = settings
        self.objective = Objective(design, loss, settings.penalty(design.coordinates))
        independent = nearly_independent(self.objective)
        self._sample = draw_sample(self.objective) if sampled and not independent else None
        if settings.tolerance is None or settings.tolerance >= TOLERANCE:
            expect_increments(self.objective)
        self._first = first = self._sample.objective if self._sample else self.objective
        self._point = starting_point(first.evaluate, first, settings.start)
        self.ladder = Ladder(first, independent=independent)
        self.ladder.renew(self._point)

    def finish(self) -> Solution:
        objective, first, point, ladder = self.objective, self._first, self._point, self.ladder
        step = _discriminant_step(first, point, ladder)
        if self._sample is not None:
            rough = minimise(first.evaluate, point, ladder, _rough(first), None, step)
            point, step = better_than_null(objective.evaluate, objective, rough.theta), None
        elif step is not None and len(step) == 1 and objective.incremental and not ladder.cheap:
            point, step = better_than_null(objective.evaluate, objective, point.theta - step), None
            ladder.transport(point)
        evaluate = quickest_evaluation(objective, point, ladder.first_inflation)
        if self._sample is not None:
            ladder = Ladder(objective, self._sample)
            ladder.take_over(self.ladder, point)
        stop = self._settings.stop(objective.design, objective.loss)
        escapes = None if self._settings.l2 else self._escapes
        solution = minimise(evaluate, point, ladder, stop, escapes, step)
        if not solution.separated and objective.fitted.min() < _CERTAIN:
            if _is_flat(solution, ladder):
                solution.converged, solution.separated = False, escapes is not None
            elif escapes and escapes(solution.theta):
                solution.converged, solution.separated = False, True
        return solution

    def _escapes(self, theta: Floats) -> bool:
        if self.objective.fitted.min() >= _SURE:
            return False
        if self._sample is not None and not may_recede(self._first, theta):
            return False
        return recedes(self.objective, theta)


def _is_flat(solution: Solution, ladder: Ladder) -> bool:
    """Whether the rounding of the gradient alone would move a coefficient visibly.

    Only rows fitted with near certainty then hold it in place. Its optimum may be finite, but it
    cannot be found, and means no more than an infinite one.
    """
    theta, value = solution.theta, max(solution.value, 0.0)
    pattern = np.cos(np.arange(theta.size) ** 2).reshape(theta.shape)  # has a part in any direction
    rounding = 1e-15 * min(value, value**0.5) * pattern
    return bool((np.abs(ladder.solve(rounding)) > _VISIBLE * (1 + np.abs(theta))).any())


def _rough(sample: Objective) -> Stop:
    """Well within the noise of sampling, even for the rows that are drawn most densely."""
    assert sample.row_weights is not None
    least_weight = max(1.0, float(sample.row_weights.min()))
    return Stop(_SAMPLE_ITERATIONS, decrement=least_weight * sample.design.size / 10)


def _discriminant_step(objective: Objective, point: Point, ladder: Ladder) -> Floats | None:
    """From the model without slopes to that of linear discriminant analysis, a step or two ahead.

    Newton's first step is a least-squares fit, with some R². Dividing it by 1 - R² gives the
    discriminant's slopes; the intercept then centres the boundary between the two class means.
    """
    if objective.loss.kind == "softmax" or point.theta is not objective.null_model[0]:
        return None
    step = ladder.solve(point.gradient)
    explained = np.minimum(np.vecdot(step, point.gradient) / objective.total_weight, _MAX_R2)
    stretch, shares = 1 / (1 - explained), objective.shares
    step *= stretch[:, None]
    step[:, 0] += ((0.5 - shares) * explained * stretch / (shares * (1 - shares))).clip(-3, 3)
    return step


def starting_point(evaluate: Evaluate, objective: Objective, start: Fit | None) -> Point:
    theta = None
    if start is not None and not start.separated:
        theta = objective.design.coordinates.from_raw(start.intercept, start.coefficients)
        if objective.loss.kind == "softmax":
            theta -= theta.mean(axis=0)
    return better_than_null(evaluate, objective, theta)


def better_than_null(evaluate: Evaluate, objective: Objective, theta: Floats | None) -> Point:
    """The point at `theta` if it beats the model without slopes, otherwise that model."""
    null_theta, null_value = objective.null_model
    if theta is not None and (point := Point(theta, *evaluate(theta))).value < null_value:
        return point
    return Point(null_theta, *evaluate(null_theta))
