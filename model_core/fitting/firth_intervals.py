"""Confidence intervals and tests for a Firth fit, by profile penalised likelihood."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from model_core.arrays import Floats
from model_core.fitting.arguments import as_columns, encode_labels, refuse
from model_core.fitting.firth import FirthCurvature, FirthObjective
from model_core.fitting.losses import make_loss
from model_core.fitting.newton import Point, Stop, minimise
from model_core.fitting.result import Fit
from model_core.fitting.standardizing import standardized
from model_core.parallel import single_threaded_blas

_Z_95 = 1.959963984540054
_PROFILE_STOP = Stop(max_iterations=200, decrement=1e-8)  # the value is then exact to 1e-8
_LAST_MOVE = 1e-3  # as a share of the half-width; Newton's method leaves about its square
_MAX_MOVES = 60
_TOO_FAR = 50.0  # a rise in the value beyond which a trial point tells little
_WALK_STEPS = 8


def firth_profile_intervals(X: ArrayLike, y: ArrayLike, fit: Fit) -> tuple[Floats, Floats, Floats]:
    """Lower and upper 95% limits and p-values, each (1 + d,) with the intercept first.

    They are NaN for a redundant column. After "flic", they describe Firth's own intercept.
    """
    if fit.firth_intercept is None:
        refuse("fit", "must be a Firth fit")
    columns = as_columns(X)
    _, codes = encode_labels(y, columns.shape[1], "binary")
    with single_threaded_blas, np.errstate(all="ignore"):
        objective = FirthObjective(standardized(columns), make_loss("binary", codes, 2))
        design = objective.likelihood.design
        theta = design.coordinates.from_raw(np.array(fit.firth_intercept), fit.coefficients)
        best = Point(theta, *objective.evaluate(theta))
        # Row j turns theta into the j-th coefficient.
        readers = np.column_stack(design.coordinates.to_raw(np.eye(design.size))).T
        places = np.append(0, design.coordinates.kept + 1)
        profiles = [_Profile(objective, best, readers[place]) for place in places]
        results = np.full((3, 1 + len(columns)), np.nan)
        for place, profile in zip(places, profiles, strict=True):
            results[:, place] = profile.interval_and_test()
    return results[0], results[1], results[2]


class _Held(NamedTuple):
    """The best fit found with the coefficient held at `distance` from its estimate."""

    distance: float
    theta: Floats
    root: float  # of the deviance
    path: Floats  # how theta goes on, for each unit of the coefficient


class _Profile:
    """The least value of the objective as a function of one coefficient, `reader @ theta`."""

    def __init__(self, objective: FirthObjective, best: Point, reader: Floats) -> None:
        """`best` must be the latest point evaluated."""
        self._objective, self._best, self._reader = objective, best, reader
        self._estimate = float(best.theta[0] @ reader)
        curvature = FirthCurvature(objective, reader)
        curvature.renew(best)
        self._peak = _Held(0.0, best.theta, 0.0, curvature.path)
        self._standard_error = curvature.standard_error

    def interval_and_test(self) -> tuple[float, float, float]:
        """The limits, and the p-value of the penalised likelihood-ratio test of 0.

        On sparse data the two searches can follow different ridges. The higher ridge then serves
        both, so that the interval holds 0 exactly when p is over 0.05.
        """
        inward, gap = -math.copysign(1.0, self._estimate), abs(self._estimate)
        zero, reach = self._at_zero(), self._reach(inward, self._peak)
        if zero.root < _Z_95 and reach < gap:
            reach = self._reach(inward, zero)
        elif zero.root > _Z_95 and reach > gap:
            walked = self._peak
            for distance in np.linspace(0.0, gap, _WALK_STEPS + 1)[1:]:
                walked = self._descend(self._move(walked, inward, distance), distance)
            zero = min(zero, walked, key=lambda held: held.root)
            if zero.root > _Z_95:
                reach = self._reach(inward, self._peak, outside=gap)
        far = self._estimate - inward * self._reach(-inward, self._peak)
        low, high = sorted((self._estimate + inward * reach, far))
        return low, high, math.erfc(zero.root / math.sqrt(2))

    def _reach(self, side: float, held: _Held, outside: float = math.inf) -> float:
        """The distance to a limit: Newton's method on the nearly linear root, within a bracket."""
        inside = held.distance
        distance = min(inside + (_Z_95 - held.root) * self._standard_error, (inside + outside) / 2)
        for _ in range(_MAX_MOVES):
            point = self._move(held, side, distance)
            if not point.value < self._best.value + _TOO_FAR:
                distance = (distance + held.distance) / 2
                continue
            held = self._descend(point, distance)
            inside, outside = (distance, outside) if held.root < _Z_95 else (inside, distance)
            slope = side * float(self._objective.gradient[0] @ held.path)
            move = (_Z_95 - held.root) * held.root / slope if slope > 0 < held.root else math.inf
            if abs(move) < _LAST_MOVE * distance:
                return min(max(distance + move, inside), outside)
            distance = min(distance + move, 3 * distance)
            if not inside < distance < outside:
                distance = (inside + outside) / 2
        return distance

    def _at_zero(self) -> _Held:
        point = self._move(self._peak, -1.0, self._estimate)
        if not point.value < self._best.value + _TOO_FAR:
            far, point = point, self._evaluate(np.zeros_like(point.theta))
            if far.value < point.value:
                point = self._evaluate(far.theta)
        return self._descend(point, abs(self._estimate))

    def _evaluate(self, theta: Floats) -> Point:
        return Point(theta, *self._objective.evaluate(theta))

    def _move(self, held: _Held, side: float, distance: float) -> Point:
        return self._evaluate(held.theta + side * (distance - held.distance) * held.path)

    def _descend(self, point: Point, distance: float) -> _Held:
        curvature = FirthCurvature(self._objective, self._reader)
        curvature.renew(point)
        solution = minimise(self._objective.evaluate, point, curvature, _PROFILE_STOP)
        root = math.sqrt(max(2 * (solution.value - self._best.value), 0.0))
        return _Held(distance, solution.theta, root, curvature.path)
