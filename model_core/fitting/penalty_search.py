"""Choosing the ridge penalty by cross-validated log loss."""

import numpy as np

from model_core.arrays import Floats, Ints
from model_core.fitting.arguments import Codes
from model_core.fitting.conditioning import well_conditioned
from model_core.fitting.curvature import Ladder
from model_core.fitting.design import Design
from model_core.fitting.losses import Loss
from model_core.fitting.newton import Point, Stop, minimise
from model_core.fitting.objective import Objective
from model_core.fitting.row_space import in_row_space

L2_GRID = tuple(10 ** (half / 2) for half in range(8, -7, -1))  # 10,000 down to 0.001
FOLDS = 5
_RISES = 3  # the search ends once this many penalties in a row have done worse than the last
_WITHOUT_EVIDENCE = 1.0
_HESSIAN_REACH = 50  # a Hessian serves penalties down to this many times weaker than its own
_STOP = Stop(max_iterations=200, decrement=1e-5)


def assign_folds(codes: Codes, seed: int, groups: Ints | None = None) -> Ints:
    """Each row's fold, balanced by class. A group stays whole, under the class of its first row.

    A class that is a single row or group could not be learnt once held out, and gets fold -1.
    """
    if groups is not None:
        _, first, members = np.unique(groups, return_index=True, return_inverse=True)
        return assign_folds(codes[first], seed)[members]
    shuffled = np.random.default_rng(seed).permutation(len(codes))
    folds = np.empty(len(codes), dtype=np.intp)
    folds[shuffled[np.argsort(codes[shuffled], kind="stable")]] = np.arange(len(codes)) % FOLDS
    folds[np.bincount(codes)[codes] == 1] = -1
    return folds


def choose_l2(design: Design, loss: Loss, standardize: bool, folds: Ints) -> float:
    """The value in `L2_GRID` with the least held-out log loss, found from the strongest down."""
    design = in_row_space(design, standardize)
    if design.coordinates.rotation is None:
        design = well_conditioned(design, L2_GRID[-1] * design.coordinates.ridge(standardize))
    fitted = np.empty((loss.vectors, design.rows))  # the folds take turns with one buffer
    ridge = design.coordinates.ridge(standardize)
    paths = [
        _Path(Objective(design, loss, None, 1.0 - held, fitted), ridge, np.flatnonzero(held))
        for held in (folds == fold for fold in range(FOLDS))
        if held.any() and np.bincount(loss.codes[~held], minlength=loss.classes).all()
    ]
    if not paths:
        return _WITHOUT_EVIDENCE
    losses: list[float] = []
    for l2 in L2_GRID:
        losses.append(sum(path.held_out_loss(l2) for path in paths))
        if len(losses) > _RISES and (np.diff(losses[-_RISES - 1 :]) > 0).all():
            break
    return L2_GRID[int(np.argmin(losses))]


class _Path:
    """One fold's fits, each starting from the last. Held-out rows weigh 0, so nothing is copied."""

    def __init__(self, objective: Objective, ridge: Floats, held: Ints) -> None:
        self._objective, self._ridge, self._held = objective, ridge, held
        self._ladder = Ladder(objective)
        self._held_loss = objective.loss.take(held)
        self._theta = self._objective.null_model[0]
        self._hessian_l2 = np.inf

    def held_out_loss(self, l2: float) -> float:
        objective = self._objective
        objective.penalty = l2 * self._ridge
        point = Point(self._theta, *objective.evaluate(self._theta))
        if self._hessian_l2 > _HESSIAN_REACH * l2:
            self._ladder.renew(point)
            self._hessian_l2 = l2
        solution = minimise(objective.evaluate, point, self._ladder, _STOP)
        self._theta = solution.theta
        if solution.iterations > 2:  # the fit is still on the move
            self._hessian_l2 = np.inf
        scores = objective.design.scores(self._theta)[:, self._held]
        losses, _ = self._held_loss.evaluate(scores, slice(None), np.empty_like(scores))
        return float(losses.sum())
