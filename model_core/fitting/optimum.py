"""The default solver from end to end: a sound design, a good start, then Newton's method."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from model_core.arrays import Floats
from model_core.fitting.conditioning import MAX_INFLATION, in_row_space, orthogonalised
from model_core.fitting.coordinates import Coordinates
from model_core.fitting.design import Design
from model_core.fitting.hessians import InverseHessian, approximations, invert, worthwhile_forms
from model_core.fitting.losses import Loss, SoftmaxLoss
from model_core.fitting.newton import Evaluate, Minimum, Stop, minimise
from model_core.fitting.objective import Objective, Point
from model_core.fitting.penalty import Ridge
from model_core.fitting.result import Fit, Solution
from model_core.fitting.separation import is_separated
from model_core.fitting.subsample import Subsample, draw_subsample

MAX_ITERATIONS = 1000
TOLERANCE = 1e-8
_FULL_RANK = 1e3  # variance inflation up to which single precision rules out a redundant column
_CERTAIN = 1e-6  # a fitted probability below this prompts the checks for separation
_VISIBLE = 1e-4
_MAX_R2 = 0.7  # beyond this, the discriminant overshoots
_SUBSAMPLE_ITERATIONS = 12


@dataclass(frozen=True, slots=True)
class Settings:
    l2: float = 0.0
    scales: Floats | None = None  # the SD of each column, if the penalty is standardised
    tolerance: float | None = None
    max_iterations: int | None = None
    start: Fit | None = None

    def penalty(self, at: Coordinates) -> Ridge | None:
        return Ridge(self.l2, self.scales, at) if self.l2 else None

    def stop(self, design: Design) -> Stop:
        tolerance = self.tolerance
        if tolerance is None:  # under a penalty, the log-likelihood shows errors at first order
            tolerance = TOLERANCE / 10 if self.l2 else TOLERANCE
        tolerance = max(tolerance, 1e-15)
        # The error allowed holds per SD and, within reason, per unit of the user's column.
        absolute = np.full(design.size, 1e-3 * tolerance)
        if design.coordinates.rotation is None:
            absolute[0] = tolerance
            absolute[1:] += tolerance * np.minimum(design.coordinates.scale, 1.0)
        return Stop(self.max_iterations or MAX_ITERATIONS, 0.0, absolute, 10 * tolerance)

    def first_theta(self, objective: Objective) -> Floats | None:
        if self.start is None or self.start.separated:
            return None
        theta = objective.design.coordinates.from_raw(self.start.intercepts, self.start.slopes)
        return theta - theta.mean(axis=0) if isinstance(objective.loss, SoftmaxLoss) else theta


class _Start(NamedTuple):
    """The first point and Hessian: of the subsample, if there is one."""

    objective: Objective
    subsample: Subsample | None
    point: Point
    inverse: InverseHessian


def find_optimum(design: Design, loss: Loss, settings: Settings) -> Solution:
    # The first Hessian shows whether the design is ill-conditioned, at no extra cost.
    start = _begin(in_row_space(design, settings.penalty(design.coordinates)), loss, settings)
    if start.inverse.inflation > MAX_INFLATION:
        design = orthogonalised(design, settings.penalty(design.coordinates))
        start = _begin(design, loss, settings)
    if start.inverse.inflation > MAX_INFLATION and start.subsample:  # it missed some rows
        start = _begin(design, loss, settings, subsampled=False)
    objective, subsample = start.objective, start.subsample
    is_unbounded = partial(is_separated, objective, subsample.objective if subsample else None)
    found = _descend(start, settings.stop(objective.design), None if settings.l2 else is_unbounded)
    converged, separated = found.converged, found.unbounded
    if not separated and found.point.fitted.min() < _CERTAIN:
        is_flat = _is_flat(found)
        separated = not settings.l2 and (is_flat or is_unbounded(found.point))
        converged = converged and not (is_flat or separated)
    return Solution(objective, found.theta, found.value, found.iterations, converged, separated)


def _begin(design: Design, loss: Loss, settings: Settings, subsampled: bool = True) -> _Start:
    objective = Objective(design, loss, settings.penalty(design.coordinates))
    subsample = draw_subsample(objective) if subsampled else None
    first = subsample.objective if subsample else objective
    point = better_than_null(first.evaluate, first, settings.first_theta(first))
    form = worthwhile_forms(first)[0]
    return _Start(objective, subsample, point, invert(first, form, point, _FULL_RANK))


def _descend(start: _Start, stop: Stop, is_unbounded: partial[bool] | None) -> Minimum:
    objective, subsample, point, inverse = start
    first = subsample.objective if subsample else objective
    if not (isinstance(first.loss, SoftmaxLoss) or point.theta[:, 1:].any()):
        ahead = first.evaluate(_discriminant(first.loss, point, inverse))
        point = ahead if ahead.value < point.value else point
    hessians = approximations(first)
    if subsample is None:
        return minimise(objective.evaluate, point, hessians, stop, inverse, is_unbounded)
    # Solve the subsample only to well within its own sampling error.
    assert first.loss.weights is not None
    noise = float(np.quantile(first.loss.weights[:: first.design.rows // 100], 0.1))
    rough_stop = Stop(_SUBSAMPLE_ITERATIONS, noise * first.design.size / 10)
    rough = minimise(first.evaluate, point, hessians, rough_stop, inverse)
    point = better_than_null(objective.evaluate, objective, rough.theta)
    hessians = subsample.hessians(objective)
    kept = rough.inverse if hessians[0].cost > 2.5 else None
    return minimise(objective.evaluate, point, hessians, stop, kept, is_unbounded)


def _discriminant(loss: Loss, null: Point, inverse: InverseHessian) -> Floats:
    """The theta of linear discriminant analysis, which is a step or two ahead of Newton's first.

    That step is a least-squares fit, with some R². Dividing it by 1 - R² gives the discriminant's
    slopes; the intercept then centres the boundary between the two class means.
    """
    own, total = loss.totals()
    step = inverse(null.gradient)
    explained = np.minimum(np.vecdot(step, null.gradient) / total, _MAX_R2)
    stretch, shares = 1 / (1 - explained), own / total
    step *= stretch[:, None]
    step[:, 0] += ((0.5 - shares) * explained * stretch / (shares * (1 - shares))).clip(-3, 3)
    return null.theta - step


def _is_flat(minimum: Minimum) -> bool:
    """Whether the rounding of the gradient alone would move a coefficient visibly.

    Its optimum may then be finite, but it cannot be found, and means no more than an infinite one.
    """
    theta, value = minimum.theta, max(minimum.value, 0.0)
    pattern = np.cos(np.arange(theta.size) ** 2).reshape(theta.shape)  # a fixed, generic direction
    rounding = 1e-15 * min(value, value**0.5) * pattern
    return bool((np.abs(minimum.inverse(rounding)) > _VISIBLE * (1 + np.abs(theta))).any())


def better_than_null(evaluate: Evaluate, objective: Objective, theta: Floats | None) -> Point:
    """The point at `theta` if it beats the model without slopes, otherwise that model."""
    null_theta, null_value = objective.null_model()
    if theta is None or not (point := evaluate(theta)).value < null_value:
        point = evaluate(null_theta)
    if not np.isfinite(point.gradient).all():
        raise OverflowError
    return point
