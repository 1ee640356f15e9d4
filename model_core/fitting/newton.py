"""The one Newton loop: damped by a line search, and quasi-Newton (L-BFGS) between Hessians.

A Hessian can cost many evaluations of the objective, so it is kept as the preconditioner of L-BFGS
until the observed rate of convergence says that a new or a better one would pay. See Nocedal and
Wright, Numerical Optimization, sections 3.1 and 7.2.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from model_core.arrays import Floats
from model_core.fitting.objective import Point

Evaluate = Callable[[Floats], Point]
Inverse = Callable[[Floats], Floats]  # multiplies a gradient by an inverse Hessian

_MEMORY = 8
_ARMIJO = 1e-4
_MAX_BACKTRACKS = 40
_DATED = 1e-3  # the fall in the objective, as a share, after which a new Hessian would differ
_CHEAP = 1.2  # a Hessian's cost, up to which it is renewed at every step far from the optimum
# Newton decrements, as shares of the objective's value.
_FAR = 1e-5
_ROUNDING = 1e-12
_NEGLIGIBLE = 1e-25
_PATIENCE = 8  # iterations without progress, at the level of rounding
_FASTEST_RATE, _SLOWEST_RATE = 5e-3, 0.9


class Hessian(NamedTuple):
    """One way to compute or approximate the Hessian."""

    invert: Callable[[Point], Inverse]
    cost: float = 0.0  # in evaluations of the objective
    exact: bool = True


class Stop(NamedTuple):
    """Stop at a small Newton decrement, or once every entry of theta has settled."""

    max_iterations: int
    decrement: float = 0.0
    absolute: Floats | float | None = None  # the error allowed in each entry ...
    relative: float = 0.0  # ... plus this share of the entry

    def excess(self, point: Point, step: Floats, decrement: float) -> float:
        """The size of a step, as a multiple of the error allowed."""
        excess = math.sqrt(decrement / (self.decrement + _NEGLIGIBLE * abs(point.value) + 1e-300))
        if self.absolute is None:
            return excess
        allowed = self.absolute + self.relative * np.abs(point.theta)
        return min(excess, float((np.abs(step) / allowed).max()))


class Minimum(NamedTuple):
    theta: Floats
    value: float
    iterations: int
    converged: bool
    unbounded: bool
    point: Point  # the last one evaluated, which is at most one small step from theta
    inverse: Inverse


def minimise(
    evaluate: Evaluate,
    point: Point,
    hessians: Sequence[Hessian],
    stop: Stop,
    inverse: Inverse | None = None,
    is_unbounded: Callable[[Point], bool] | None = None,
) -> Minimum:
    """Descend from `point`. `hessians` run from rough to exact; `inverse` is an earlier one.

    A search whose steps do not shrink asks `is_unbounded`, less and less often, whether to give up.
    """
    preconditioner, progress = _Preconditioner(hessians, point, inverse), _Progress()
    is_fresh, next_check, converged, unbounded = inverse is None, 7, False, False
    for iteration in range(1, stop.max_iterations + 1):
        is_far = progress.decrement > _FAR * abs(point.value)
        if not is_fresh and (is_fresh := is_far and preconditioner.is_cheap):
            preconditioner.renew(point, progress)
        step, decrement = preconditioner.step(point.gradient)
        excess = stop.excess(point, step, decrement)
        if progress.error_after(decrement, excess) <= 1:
            theta, value = point.theta - step, point.value - decrement / 2
            return Minimum(theta, value, iteration, True, False, point, preconditioner.inverse)
        if not is_fresh and preconditioner.is_due(point, progress.steps_left(decrement, excess)):
            preconditioner.renew(point, progress)
            step, decrement = preconditioner.step(point.gradient)
            excess = stop.excess(point, step, decrement)
        if is_unbounded and iteration >= next_check and excess > progress.excess / 2:
            if unbounded := is_unbounded(point):
                break
            next_check = iteration + iteration // 2
        following, length = _line_search(evaluate, point, step, decrement)
        progress.record(decrement, excess, length, point.value)
        if following is None or progress.idle >= _PATIENCE:
            converged = decrement < _ROUNDING * abs(point.value) and excess < 1e2
            break
        preconditioner.learn(point, following)
        point, is_fresh = following, False
    theta, value = point.theta, point.value
    return Minimum(theta, value, iteration, converged, unbounded, point, preconditioner.inverse)


def _line_search(
    evaluate: Evaluate, point: Point, step: Floats, decrement: float
) -> tuple[Point | None, float]:
    """Backtrack along -step until the Armijo condition holds. The point, and the step length."""
    length, theta = 1.0, point.theta - step
    noise = _ROUNDING * (1 + abs(point.value))
    for _ in range(_MAX_BACKTRACKS):
        trial = evaluate(theta)
        rise = trial.value - point.value
        if abs(rise) < noise:  # lost in rounding: use the trapezoid rule on the two slopes
            rise = -length * (decrement + float(np.vdot(trial.gradient, step))) / 2
        if rise <= -_ARMIJO * length * decrement:
            return trial, length
        parabola = length * decrement / (2 * (rise + length * decrement))
        length *= min(0.5, max(0.1, parabola))
        # Where the loss is flat the Newton step is enormous, so cap it at about the size of theta.
        length = min(length, float((4 + np.abs(point.theta).max()) / np.abs(step).max()))
        if length < 1e-3 and length * decrement < noise:
            break
        theta = point.theta - length * step
    return None, 0.0


class _Progress:
    """How fast the steps shrink, and from that, how much error is left."""

    def __init__(self) -> None:
        self.decrement = self.excess = self._lowest = math.inf
        self.rates: deque[float] = deque(maxlen=3)  # since the Hessian was renewed
        self.idle = 0
        self._was_full_step = False

    def _rate(self, decrement: float) -> float:
        if not (self._was_full_step and self.decrement):
            return _SLOWEST_RATE
        return max(math.sqrt(decrement / self.decrement), _FASTEST_RATE)

    def error_after(self, decrement: float, excess: float) -> float:
        """What a step leaves: a geometric series of further steps, at twice the recent rate."""
        rate = max(self._rate(decrement), excess / self.excess, *list(self.rates)[1:][-1:])
        rate = min(2 * rate, _SLOWEST_RATE)
        return excess * rate / (1 - rate)

    def steps_left(self, decrement: float, excess: float) -> float:
        """At the mean recent rate; 0 before there is any."""
        if self.decrement == math.inf:
            return 0.0
        rates = [*list(self.rates)[1:], self._rate(decrement)]
        return math.log(max(excess, 1.0)) / max(-sum(map(math.log, rates)) / len(rates), 0.01)

    def record(self, decrement: float, excess: float, length: float, value: float) -> None:
        self.rates.append(self._rate(decrement))
        self.decrement, self.excess, self._was_full_step = decrement, excess, length == 1
        self.idle += 1
        if decrement < self._lowest / 2 or decrement > _ROUNDING * abs(value):
            self.idle, self._lowest = 0, min(self._lowest, decrement)


class _Preconditioner:
    """An inverse Hessian, corrected by the latest steps."""

    def __init__(self, hessians: Sequence[Hessian], point: Point, inverse: Inverse | None) -> None:
        self._hessian, *self._better = hessians
        self.inverse = inverse or self._hessian.invert(point)
        self._value = math.inf if inverse else point.value  # at which it was computed
        self.is_cheap = self._hessian.cost <= _CHEAP and not self._better
        self._history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
        self._age = self._steps_of_kind = 0

    def is_due(self, point: Point, steps_left: float) -> bool:
        """Whether to renew, perhaps with the next better Hessian.

        A Hessian pays if the steps so far cost half as much as it, and those left cost more.
        """

        def pays(hessian: Hessian, steps_made: int) -> bool:
            return steps_made >= hessian.cost / 2 and steps_left > hessian.cost + 2

        if self._better and pays(self._better[0], self._steps_of_kind):
            self._hessian, self._steps_of_kind = self._better.pop(0), 0
            return True
        is_dated = self._value > (1 + _DATED) * point.value or self._age >= _MEMORY
        return is_dated and pays(self._hessian, self._age)

    def renew(self, point: Point, progress: _Progress) -> None:
        self.inverse, self._value, self._age = self._hessian.invert(point), point.value, 0
        progress.rates.clear()
        while len(self._history) > (0 if self._hessian.exact else 2):
            self._history.popleft()

    def learn(self, point: Point, following: Point) -> None:
        self._age += 1
        self._steps_of_kind += 1
        move, change = following.theta - point.theta, following.gradient - point.gradient
        if (curvature := float(np.vdot(move, change))) > 0:
            self._history.append((move, change, curvature))

    def step(self, gradient: Floats) -> tuple[Floats, float]:
        """The step to subtract, by the two-loop recursion, and its Newton decrement."""
        rest, shares = gradient, []
        for move, change, curvature in reversed(self._history):
            shares.append(np.vdot(move, rest) / curvature)
            rest = rest - shares[-1] * change
        step = self.inverse(rest)
        if self._history:  # rescale a dated Hessian to the curvature along the latest step
            _, change, curvature = self._history[-1]
            step *= min(max(curvature / np.vdot(change, self.inverse(change)), 0.1), 100.0)
        for move, change, curvature in self._history:
            step += (shares.pop() - np.vdot(change, step) / curvature) * move
        return step, abs(float(np.vdot(gradient, step)))
