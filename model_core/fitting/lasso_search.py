"""Choosing a lasso or elastic-net penalty by cross-validated log loss."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from model_core.arrays import Floats, Mask
from model_core.fitting.design import Design
from model_core.fitting.lasso import NARROW, ROUGH, LassoPath, exact_tolerance
from model_core.fitting.linalg import nonzero_columns
from model_core.fitting.losses import Loss, SigmoidLoss
from model_core.fitting.penalty_search import Fold, held_out_totals, search_folds
from model_core.methods import Method
from model_core.sample.sample import Sample

# Told which columns of X have a coefficient.
IsSmallEnough = Callable[[Mask], bool]

_STEPS_PER_DECADE = 10
_RISES = 5
_BISECTIONS = 8
_MOST_STEPS = 60  # at one penalty


def lasso_grid(top: float, l1_ratio: float, *, is_wide: bool) -> list[float]:
    """Down from the penalty that removes every term, as far as glmnet goes for the lasso."""
    steps = round(_STEPS_PER_DECADE * ((2 if is_wide else 4) - math.log10(max(l1_ratio, 1e-6))))
    return [top * 10 ** (-step / _STEPS_PER_DECADE) for step in range(1, steps + 1)]


def choose_lasso(
    design: Design,
    loss: Loss,
    sample: Sample,
    scales: Floats | None,
    method: Method,
    is_small_enough: IsSmallEnough | None,
) -> float:
    """The penalty with the least held-out log loss, among those that leave at least one term."""
    whole = LassoPath(design, loss, scales, method.l1_ratio)
    if not whole.top > 0:
        return 1.0
    grid = lasso_grid(whole.top, method.l1_ratio, is_wide=design.size > design.rows)
    if is_small_enough:
        grid = _within_size(whole, grid, is_small_enough)
    folds = search_folds(sample, method.seed)
    # Narrow binary folds are solved as one stack, which spares most of numpy's overhead.
    is_stacked = bool(folds) and loss.vectors == 1 and design.size <= NARROW
    paths = [
        _held_out_losses(design, loss, some, scales, method.l1_ratio, grid)
        for some in ([folds] if is_stacked else [[fold] for fold in folds])
    ]
    losses = held_out_totals(paths, _RISES)
    return grid[int(np.argmin(losses)) if losses else 0]


def _within_size(path: LassoPath, grid: list[float], is_small_enough: IsSmallEnough) -> list[float]:
    """The grid until the model grows too large, and then the least penalty before it does."""
    at, tolerance = path.objective.design.coordinates, exact_tolerance(path.objective.loss)

    def fits(strength: float) -> bool:
        path.descend(strength, tolerance, _MOST_STEPS)
        return is_small_enough(nonzero_columns(at.to_raw(path.theta)[1]))

    count = next((place for place, strength in enumerate(grid) if not fits(strength)), None)
    if count is None:
        return grid
    enough, too_little = grid[count - 1] if count else path.top, grid[count]
    for _ in range(_BISECTIONS):
        middle = math.sqrt(enough * too_little)
        enough, too_little = (middle, too_little) if fits(middle) else (enough, middle)
    return [*grid[:count], enough]


def _held_out_losses(
    design: Design,
    loss: Loss,
    folds: Sequence[Fold],
    scales: Floats | None,
    l1_ratio: float,
    grid: list[float],
) -> Iterator[float]:
    """These folds' loss at each penalty. Each is scaled to the whole, as `lambda` is by row."""
    total = loss.totals()[1]
    weights = np.array([fold.fitted * (total / fold.fitted.sum()) for fold in folds])
    fitted_loss: Loss = type(loss)(loss.own, weights[0])
    if len(folds) > 1:
        fitted_loss = SigmoidLoss(np.repeat(loss.own, len(folds), axis=0), weights)
    path = LassoPath(design, fitted_loss, scales, l1_ratio)
    held = np.array([fold.held for fold in folds])
    for strength in grid:
        path.descend(strength, ROUGH * len(folds) * total / design.rows, _MOST_STEPS)
        yield fitted_loss.total_under(path.point.fitted, held)
