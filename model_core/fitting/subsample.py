"""Weighted subsamples that stand in for a long design. They affect speed, never the answer.

Fitting a stratified one gives a start. Another, drawn in proportion to each row's part in the
Hessian, gives a preconditioner. Both keep every row of high leverage, such as those of a rare
indicator or a skewed tail.
"""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats, Ints
from model_core.fitting.design import Design, take_rows
from model_core.fitting.hessians import Form, approximations, cost, invert, worthwhile_forms
from model_core.fitting.losses import Loss
from model_core.fitting.newton import Hessian, Inverse
from model_core.fitting.objective import Objective, Point
from model_core.fitting.standardizing import moments, spread_rows
from model_core.parallel import map_blocks, split_rows

_MIN_ROWS = 3000
_MIN_CLASS_ROWS = 10
_ROWS_PER_TERM = 120
_MIN_ROWS_PER_TERM = 20
_MIN_THINNING = 5  # rows for each one drawn
_MAX_THINNING = 25
_HIGH_LEVERAGE = 0.01  # the share of a column's variance that one row would hold, once drawn
_PILOT_ROWS = 1500
_HESSIAN_ROWS = 4  # for each row of the first subsample
_DRAWING_COST = 0.5  # in evaluations
_UNIFORMS = 1 << 17


@dataclass(frozen=True, slots=True)
class Subsample:
    whole: Objective
    objective: Objective
    high_leverage: Ints
    hessian_rows: int

    def hessians(self) -> list[Hessian]:
        """For the whole objective: each form from a subsample, and then the best from all rows."""
        sampled = [
            Hessian(
                partial(self._invert, form),
                _DRAWING_COST + cost(self.whole, form, self.hessian_rows),
                exact=False,
            )
            for form in worthwhile_forms(self.whole, self.hessian_rows)
        ]
        return [*sampled, approximations(self.whole)[-1]]

    def _invert(self, form: Form, point: Point) -> Inverse:
        """By Poisson sampling, with each row weighted by the inverse of its chance."""
        loss, count = self.whole.loss, self.whole.design.rows

        def parts(rows: slice) -> Floats:
            return np.asarray(loss.variances(point.fitted, rows).sum(axis=0))

        typical = parts(slice(None, None, count // _PILOT_ROWS)).mean()
        certain = typical * count / self.hessian_rows + 1e-300  # a larger part is always drawn
        drawn = np.empty(count, dtype=bool)

        def draw(rows: slice) -> None:
            np.greater(parts(rows) / certain, _uniforms()[: rows.stop - rows.start], drawn[rows])

        map_blocks(draw, split_rows(count, _UNIFORMS))
        drawn[self.high_leverage] = drawn[0] = True  # never none
        rows = np.flatnonzero(drawn)
        fitted = point.fitted.take(rows, axis=1)
        chances = (loss.take(rows).variances(fitted).sum(axis=0) / certain).clip(1e-30, 1.0)
        chances[rows.searchsorted(self.high_leverage)] = 1.0
        return invert(self.whole.take(rows, 1 / chances), form, point._replace(fitted=fitted))


@cache
def _uniforms() -> NDArray[np.float32]:
    return np.random.default_rng(0).random(_UNIFORMS, np.float32)


def draw_subsample(objective: Objective) -> Subsample | None:
    """One with enough of every class, if the design is long enough for that to pay."""
    design, loss = objective.design, objective.loss
    most = design.rows // _MIN_THINNING
    size = min(max(_ROWS_PER_TERM * design.size, design.rows // _MAX_THINNING, _MIN_ROWS), most)
    if size < max(_MIN_ROWS, _MIN_ROWS_PER_TERM * design.size, 3 * _MIN_CLASS_ROWS * loss.vectors):
        return None
    kept = _high_leverage_rows(design, size)
    if len(kept) > most:
        return None
    rows, factors = _stratified(loss, size)
    if len(kept):
        others = ~np.isin(rows, kept, kind="table")
        rows, factors = (
            np.append(rows[others], kept),
            np.append(factors[others], np.ones(len(kept))),
        )
    return Subsample(
        objective, objective.take(rows, factors), kept, min(_HESSIAN_ROWS * size, most)
    )


def _stratified(loss: Loss, size: int) -> tuple[Ints, Floats]:
    """Rows, and how many rows of its class each stands for. A rare class is drawn more densely."""
    classes = loss.classes()
    spread, quota = spread_rows(len(classes[0]), size), size // (3 * len(classes))
    strata, factors = [], []
    for members in classes:
        rows, count = spread[members[spread]], int(np.count_nonzero(members))
        if len(rows) < quota:
            rows = np.flatnonzero(members)[spread_rows(count, min(quota, count))]
        strata.append(rows)
        factors.append(np.full(len(rows), count / len(rows)))
    return np.concatenate(strata), np.concatenate(factors)


def _high_leverage_rows(design: Design, sample_size: int) -> Ints:
    """Only the columns that a pilot shows to be skewed or constant are searched."""
    columns = design.columns
    pilot = take_rows(columns, spread_rows(design.rows, _PILOT_ROWS))
    mean, sd = moments(pilot)
    reach = np.sqrt(max(_HIGH_LEVERAGE * sample_size, 50)) * sd
    near, far = np.sort([mean - pilot.min(axis=1), pilot.max(axis=1) - mean], axis=0)
    is_suspect = (far >= 0.6 * reach) & (near <= sd)
    if not len(suspects := np.flatnonzero(is_suspect)):
        return suspects
    reach[~is_suspect] = np.inf
    # Picking columns out costs more than comparing a few more of them.
    read = slice(None) if 3 * len(suspects) > len(columns) else suspects
    low, high = (mean - reach)[read, None], (mean + reach)[read, None]

    def visit(rows: slice) -> Ints:
        values = columns[read, rows]
        return np.flatnonzero(((values < low) | (values > high)).any(axis=0)) + int(rows.start)

    return np.concatenate(map_blocks(visit, design.blocks))
