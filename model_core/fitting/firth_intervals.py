"""Confidence intervals and tests for a Firth fit, by profile penalised likelihood."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from model_core.arrays import Floats
from model_core.fitting.arguments import read_arrays, solving
from model_core.fitting.conditioning import well_conditioned
from model_core.fitting.firth import FirthObjective
from model_core.fitting.losses import make_loss
from model_core.fitting.newton import Hessian, Inverse, Stop, minimise
from model_core.fitting.objective import Objective, Point
from model_core.fitting.result import Fit
from model_core.fitting.standardizing import standardized
from model_core.intervals import Z_95, normal_p_value
from model_core.methods import refuse

_PROFILE_STOP = Stop(max_iterations=200, decrement=1e-8)  # the value is then exact to 1e-8
_LAST_MOVE = 1e-3  # as a share of the half-width; Newton's method leaves about its square
_MAX_MOVES = 60
_TOO_FAR = 50.0  # a rise in the value beyond which a trial point tells little
_WALK_STEPS = 8


def firth_profile_intervals(
    X: ArrayLike, y: ArrayLike, fit: Fit, weights: ArrayLike | None = None
) -> tuple[Floats, Floats, Floats]:
    """Lower and upper 95% limits and p-values, each (1 + d,) with the intercept first.

    They are NaN for a redundant column. After "flic", they describe Firth's own intercept.
    """
    if fit.firth_intercept is None:
        refuse("fit", "must be a Firth fit")
    columns, _, sample = read_arrays(X, y, "binary", weights, None)
    with solving(columns):
        design = well_conditioned(standardized(columns))
        firth = FirthObjective(Objective(design, make_loss("binary", sample)))
        at = design.coordinates
        best = firth.evaluate(at.from_raw(np.array([fit.firth_intercept]), fit.slopes))
        inverse = firth.invert(best)
        contrasts = np.column_stack(at.to_raw(np.eye(design.size))).T  # theta to each coefficient
        results = np.full((3, 1 + len(columns)), np.nan)
        for place in np.append(0, at.kept + 1):
            profile = _Profile(firth, best, inverse, contrasts[place, None])
            results[:, place] = profile.interval_and_test()
    return results[0], results[1], results[2]


class _Held(NamedTuple):
    """The best fit found with the coefficient held at `distance` from its estimate."""

    distance: float
    theta: Floats
    root: float  # the square root of the likelihood-ratio statistic
    path: Floats  # the derivative of theta by the coefficient
    slope: float  # and that of the objective


class _Profile:
    """The least value of the objective as a function of one coefficient, contrast . theta."""

    def __init__(
        self, firth: FirthObjective, best: Point, inverse: Inverse, contrast: Floats
    ) -> None:
        self._firth, self._best, self._contrast = firth, best, contrast
        self._estimate = float(np.vdot(best.theta, contrast))
        self._standard_error = math.sqrt(np.vdot(inverse(contrast), contrast))
        self._peak = _Held(0.0, best.theta, 0.0, self._path(inverse), 0.0)

    def interval_and_test(self) -> tuple[float, float, float]:
        """The limits, and the p-value of the penalised likelihood-ratio test of 0.

        On sparse data the two searches can find different local optima. The better one then serves
        both, so that the interval holds 0 exactly when p is over 0.05.
        """
        inward, gap = -math.copysign(1.0, self._estimate), abs(self._estimate)
        zero, reach = self._at_zero(), self._reach(inward, self._peak)
        if zero.root < Z_95 and reach < gap:
            reach = self._reach(inward, zero)
        elif zero.root > Z_95 and reach > gap:
            walked = self._peak
            for distance in np.linspace(0.0, gap, _WALK_STEPS + 1)[1:]:
                walked = self._descend(self._move(walked, inward, distance), distance)
            zero = min(zero, walked, key=lambda held: held.root)
            if zero.root > Z_95:
                reach = self._reach(inward, self._peak, outside=gap)
        far = self._estimate - inward * self._reach(-inward, self._peak)
        low, high = sorted((self._estimate + inward * reach, far))
        return low, high, normal_p_value(zero.root)

    def _reach(self, side: float, held: _Held, outside: float = math.inf) -> float:
        """The distance to a limit: Newton's method on the nearly linear root, within a bracket."""
        inside = held.distance
        distance = min(inside + (Z_95 - held.root) * self._standard_error, (inside + outside) / 2)
        for _ in range(_MAX_MOVES):
            point = self._move(held, side, distance)
            if not point.value < self._best.value + _TOO_FAR:
                distance = (distance + held.distance) / 2
                continue
            held = self._descend(point, distance)
            inside, outside = (distance, outside) if held.root < Z_95 else (inside, distance)
            slope = side * held.slope
            move = (Z_95 - held.root) * held.root / slope if slope > 0 < held.root else math.inf
            if abs(move) < _LAST_MOVE * distance:
                return min(max(distance + move, inside), outside)
            distance = min(distance + move, 3 * distance)
            if not inside < distance < outside:
                distance = (inside + outside) / 2
        return distance

    def _at_zero(self) -> _Held:
        point = self._move(self._peak, -1.0, self._estimate)
        if not point.value < self._best.value + _TOO_FAR:
            origin = self._firth.evaluate(np.zeros_like(point.theta))
            point = point if point.value < origin.value else origin
        return self._descend(point, abs(self._estimate))

    def _move(self, held: _Held, side: float, distance: float) -> Point:
        return self._firth.evaluate(held.theta + side * (distance - held.distance) * held.path)

    def _path(self, inverse: Inverse) -> Floats:
        covariances = inverse(self._contrast)
        return np.asarray(covariances / np.vdot(covariances, self._contrast))

    def _descend(self, point: Point, distance: float) -> _Held:
        """Minimise with the coefficient held: each step is projected on that constraint."""
        paths = []

        def invert(at: Point) -> Inverse:
            inverse = self._firth.invert(at)
            paths.append(path := self._path(inverse))
            return lambda gradient: (
                (step := inverse(gradient)) - path * np.vdot(step, self._contrast)
            )

        hessians = [Hessian(invert, exact=False)]
        found = minimise(self._firth.evaluate, point, hessians, _PROFILE_STOP)
        root = math.sqrt(max(2 * (found.value - self._best.value), 0.0))
        slope = float(np.vdot(found.point.gradient, paths[-1]))
        return _Held(distance, found.theta, root, paths[-1], slope)
