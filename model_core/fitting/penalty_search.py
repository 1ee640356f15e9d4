"""Choosing the ridge penalty by cross-validated log loss."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from model_core.arrays import Floats
from model_core.fitting.conditioning import in_row_space, well_conditioned
from model_core.fitting.design import Design
from model_core.fitting.hessians import approximations
from model_core.fitting.losses import Loss
from model_core.fitting.newton import Stop, minimise
from model_core.fitting.objective import Objective
from model_core.fitting.penalty import Ridge
from model_core.sample.resampling import Plan
from model_core.sample.sample import Sample

L2_GRID = tuple(10 ** (half / 2) for half in range(8, -7, -1))  # 10,000 down to 0.001
FOLDS = 5
_RISES = 3
_WITHOUT_EVIDENCE = 1.0
_HESSIAN_REACH = 3  # how many more penalties a Hessian may serve
_DECREMENT = 1e-5  # for each unit of a row's weight


class Fold(NamedTuple):
    """Each row's weight in the fit, and in the test."""

    fitted: Floats
    held: Floats


def choose_l2(
    design: Design, loss: Loss, sample: Sample, scales: Floats | None, seed: int
) -> float:
    """The value in `L2_GRID` with the least held-out log loss, found from the strongest down."""
    weakest = Ridge(L2_GRID[-1], scales, design.coordinates)
    design = in_row_space(design, weakest)
    if design.coordinates.rotation is None:
        design = well_conditioned(design, weakest)
    paths = [_held_out_losses(design, loss, fold, scales) for fold in search_folds(sample, seed)]
    losses = held_out_totals(paths, _RISES)
    return L2_GRID[int(np.argmin(losses))] if losses else _WITHOUT_EVIDENCE


def search_folds(sample: Sample, seed: int) -> list[Fold]:
    """Those that hold something out, and keep every class."""
    weights = 1.0 if sample.weights is None else sample.weights
    return [
        Fold(weights * shares, weights * (1 - shares))
        for shares in Plan("cross_validation", FOLDS, seed).draw(sample)
        if shares.min() < 1 and np.bincount(sample.y, shares, sample.classes).all()
    ]


def held_out_totals(paths: Sequence[Iterator[float]], rises: int) -> list[float]:
    """The folds' summed loss at each penalty, until so many in a row have done worse."""
    losses: list[float] = []
    for by_fold in zip(*paths, strict=True):
        losses.append(sum(by_fold))
        if len(losses) > rises and (np.diff(losses[-rises - 1 :]) > 0).all():
            break
    return losses


def _held_out_losses(
    design: Design, loss: Loss, fold: Fold, scales: Floats | None
) -> Iterator[float]:
    """One fold's loss at each penalty, with warm starts. Held-out rows weigh 0: none is copied."""
    fitted_loss = type(loss)(loss.own, fold.fitted)
    held = np.flatnonzero(fold.held)
    held_loss = type(loss)(loss.own.take(held, axis=1), fold.held[held])
    stop = Stop(max_iterations=200, decrement=_DECREMENT * float(fold.fitted.mean()))
    theta, inverse, age = Objective(design, fitted_loss).null_model()[0], None, 0
    for l2 in L2_GRID:
        objective = Objective(design, fitted_loss, Ridge(l2, scales, design.coordinates))
        point, hessians = objective.evaluate(theta), approximations(objective)
        found = minimise(objective.evaluate, point, hessians, stop, inverse)
        theta, age = found.theta, age + 1 if found.inverse is inverse else 0
        inverse = found.inverse if found.iterations <= 2 and age < _HESSIAN_REACH else None
        yield float(held_loss.evaluate(design.scores(theta)[:, held])[0].sum())
