"""The lasso and elastic net, by proximal Newton steps along a path of falling penalties.

Each step minimises a quadratic model of the loss plus the exact penalty, by an active-set method.
A Hessian is kept for as long as the steps shrink quickly. See Lee, Sun and Saunders (2014).
"""

import math

import numpy as np

from model_core.arrays import Floats, Ints, Mask
from model_core.errors import LimitExceeded
from model_core.fitting.design import Design, design_in
from model_core.fitting.hessians import MAX_COUPLED_SIZE, exact_form, hessian
from model_core.fitting.linalg import nonzero_columns
from model_core.fitting.losses import Loss, SoftmaxLoss
from model_core.fitting.objective import Objective
from model_core.fitting.optimum import MAX_ITERATIONS, TOLERANCE, Settings
from model_core.fitting.penalty import Ridge
from model_core.fitting.result import Solution

NARROW = 128  # coefficients, up to which the Hessian covers all of them
ROUGH = 1e-3  # a step's Newton decrement, for each unit of a row's weight
_NEARLY_ACTIVE = 0.75  # of the gradient at which a term enters
_SLOW = 0.05  # a ratio of successive decrements
_ARMIJO = 1e-4
_DAMPING = 1e-9
_ROUNDING = 1e-12
_STRIDE = 0.6  # between the penalties on the way to one that was asked for


class LassoPath:
    """Each score vector is a problem of its own, unless softmax joins them into one."""

    def __init__(self, design: Design, loss: Loss, scales: Floats | None, l1_ratio: float) -> None:
        self.objective = Objective(design, loss)
        squares = Ridge(1.0, scales, design.coordinates).diagonal
        self._lasso, self._ridge = l1_ratio * np.sqrt(squares), (1 - l1_ratio) * squares
        self._problems = 1 if isinstance(loss, SoftmaxLoss) else loss.vectors
        self.point = self.objective.evaluate(self.objective.null_model()[0])
        if not np.isfinite(self.point.gradient).all():
            raise OverflowError
        # The least penalty that removes every term.
        self.top = float((np.abs(self.point.gradient[:, 1:]) / self._lasso[1:]).max(initial=0.0))
        self.theta, self.iterations = self.point.theta, 0
        self._columns: Ints = np.empty(0, dtype=np.intp)  # those that the Hessian covers
        self._hessian = np.empty(0)

    def penalty(self, strength: float, theta: Floats) -> float:
        return strength * float((np.abs(theta) @ self._lasso + theta**2 @ self._ridge / 2).sum())

    def descend(self, strength: float, tolerance: float, most: int = MAX_ITERATIONS) -> bool:
        """Move `theta` to the optimum at this penalty. `point` ends one small step short of it."""
        previous = math.inf
        for _ in range(most):
            self.iterations += 1
            self.theta, decrement = self._target(strength)
            if decrement <= tolerance:
                return True
            if not self._move(strength, decrement) or decrement > _SLOW * previous:
                self._columns, decrement = self._columns[:0], math.inf  # renew the Hessian
            previous = decrement
        self.theta = self.point.theta
        return False

    def _target(self, strength: float) -> tuple[Floats, float]:
        """The optimum of the quadratic model, and the Newton decrement of the step to it."""
        theta, lasso, ridge = self.point.theta, strength * self._lasso, strength * self._ridge
        gradient = self.point.gradient + ridge * theta
        self._cover(nonzero_columns(theta), np.abs(gradient).max(axis=0), lasso)
        columns, shape = self._columns, (self._problems, -1)
        classes = len(theta) // self._problems
        curvature = self._hessian + np.diag(np.tile(ridge[columns], classes))
        start = theta[:, columns].reshape(shape)
        best = _minimise_quadratic(
            curvature, gradient[:, columns].reshape(shape), start, np.tile(lasso[columns], classes)
        )
        target, step = np.zeros_like(theta), best - start
        target[:, columns] = best.reshape(len(theta), -1)
        return target, float(np.vdot(step, np.matvec(curvature, step)))

    def _move(self, strength: float, decrement: float) -> bool:
        """Backtrack until the objective falls. Whether the full step did it."""
        start = self.point
        value = (start.value + self.penalty(strength, start.theta)) * (1 + _ROUNDING)
        for halvings in range(30):
            length = 0.5**halvings
            trial = self.objective.evaluate((1 - length) * start.theta + length * self.theta)
            fall = value - trial.value - self.penalty(strength, trial.theta)
            if fall >= _ARMIJO * length * decrement:
                self.point = trial
                return not halvings
        return False

    def _cover(self, is_active: Mask, pull: Floats, lasso: Floats) -> None:
        """Renew the Hessian unless it has every term that is in the model, or about to enter."""
        design, loss = self.objective.design, self.objective.loss
        classes = loss.vectors // self._problems
        if len(self._columns) == design.size:
            return
        outside = is_active | (pull >= lasso)
        outside[self._columns] = False
        if not outside.any():
            return
        self._columns, part = np.arange(design.size), self.objective
        if classes * design.size > NARROW:
            self._columns = np.flatnonzero(is_active | (pull >= _NEARLY_ACTIVE * lasso))
            at = design.coordinates.subset(self._columns[1:] - 1)
            part = Objective(design_in(at, design.columns), loss)
        size = classes * len(self._columns)
        if classes > 1 and size > MAX_COUPLED_SIZE:
            message = (
                f"A softmax lasso can weigh at most {MAX_COUPLED_SIZE:,} coefficients at a time. "
                "Use a larger `lambda`, fewer terms, or the `kind` one_vs_all."
            )
            raise LimitExceeded.about("l1_ratio", "too_many_terms", message)
        matrices = hessian(part, exact_form(part), self.point.fitted)
        if classes > 1:  # from differences against the first class to the classes themselves
            differences = np.c_[-np.ones(classes - 1), np.eye(classes - 1)]
            contrasts = np.kron(differences, np.eye(len(self._columns)))
            matrices = contrasts.T @ matrices @ contrasts
        # Duplicates, and softmax's common shift, leave directions with no curvature.
        self._hessian = matrices + _DAMPING * max(matrices.max(), 1e-6) * np.eye(size)


def _minimise_quadratic(hessians: Floats, gradient: Floats, start: Floats, lasso: Floats) -> Floats:
    """Of gradient . d + d' H d / 2 + lasso . |start + d|, for a stack of problems.

    With the signs fixed this is a linear system. A step stops where a coefficient reaches 0, and
    terms enter only at the optimum of those already in, so every step descends.
    """
    x, signs, slope = start.copy(), np.sign(start), gradient
    is_free, is_settled = lasso == 0, np.ones((len(x), 1), dtype=bool)
    for attempt in range(20 + 4 * x.shape[1]):
        entering = (signs == 0) & (np.abs(slope) > lasso * (1 + 1e-9)) & ~is_free & is_settled
        if attempt and is_settled.all() and not entering.any():
            break
        signs = np.where(entering, -np.sign(slope), signs)
        is_active = (signs != 0) | is_free
        used = np.flatnonzero(is_active.any(axis=0))
        own, part = is_active[:, used], hessians.take(used, axis=1).take(used, axis=2)
        systems = np.where(own[:, :, None] & own[:, None], part, np.eye(len(used)))
        step = np.zeros_like(x)
        pull = (slope + lasso * signs)[:, used] * own
        step[:, used] = -np.linalg.solve(systems, pull[..., None])[..., 0]
        crosses = ((x + step) * signs < 0) & ~is_free
        reach = np.where(crosses, -x / step, 1.0)
        length = reach.min(axis=1, keepdims=True)
        x += length * step
        stopped = crosses & (reach <= length)
        x[stopped] = signs[stopped] = 0.0
        slope = gradient + np.matvec(hessians, x - start)
        is_settled = ~crosses.any(axis=1, keepdims=True)
    return x


def exact_tolerance(loss: Loss, tolerance: float | None = None) -> float:
    """The Newton decrement of a step that moves the scores by about the tolerance."""
    return max(TOLERANCE if tolerance is None else tolerance, 1e-10) ** 2 * loss.totals()[1] / 10


def find_lasso_optimum(design: Design, loss: Loss, settings: Settings, l1_ratio: float) -> Solution:
    path = LassoPath(design, loss, settings.scales, l1_ratio)
    rough = ROUGH * loss.totals()[1] / design.rows
    strength = path.top
    while (strength := strength * _STRIDE) > max(settings.l2, 1e-6 * path.top):
        path.descend(strength, 100 * rough)  # from a cold start, too many terms would enter at once
    tolerance = exact_tolerance(loss, settings.tolerance)
    converged = path.descend(settings.l2, tolerance, settings.max_iterations or MAX_ITERATIONS)
    theta = path.theta + 0.0  # without negative zeros
    penalty = path.penalty(settings.l2, theta)
    value = path.objective.evaluate(theta).value + penalty
    return Solution(path.objective, theta, value, path.iterations, converged, lasso=penalty)
