"""Weighted samples of rows that stand in for a long design.

Fitting one gives a start, and the Hessian of another steers the passes over all rows. A plain
sample would miss what matters most, so telling rows are drawn more densely, and unusual ones (rare
indicators, skewed tails) are all kept. Samples affect only speed, never the answer.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats, Ints
from model_core.fitting.design import Design
from model_core.fitting.losses import Loss
from model_core.fitting.objective import Objective
from model_core.fitting.standardizing import moments, spread_rows
from model_core.fitting.streamed import take_rows
from model_core.parallel import map_blocks, split_rows

_MIN_ROWS = 3000
_MIN_QUOTA = 10  # rows of each class
_ROWS_PER_TERM = 120
_MIN_ROWS_PER_TERM = 20
_MIN_THINNING = 5  # rows for each one drawn
_MAX_THINNING = 25
# A row is unusual if, once drawn, it would hold this share of a column's variance in the sample.
_UNUSUAL = 0.01
_PILOT_ROWS = 1500
_HESSIAN_ROWS = 4  # for each row of the first sample
_LOTTERY_ROWS = 1 << 17


@dataclass(frozen=True, slots=True)
class Sample:
    objective: Objective
    unusual: Ints
    hessian_rows: int

    def for_hessian(self, whole: Objective, design: Design) -> Objective:
        """A new sample of `design`, drawn by each row's part in the latest Hessian of `whole`."""
        stride = design.rows // _PILOT_ROWS
        typical = whole.variances(slice(None, None, stride)).sum(axis=0).mean()
        sure = typical * design.rows / self.hessian_rows + 1e-30  # rows with more are all drawn
        drawn = np.empty(design.rows, dtype=bool)

        def draw(rows: slice) -> None:
            parts = whole.variances(rows).sum(axis=0)
            np.greater(parts, sure * _lottery()[: len(parts)], out=drawn[rows])

        map_blocks(draw, split_rows(design.rows, _LOTTERY_ROWS))
        drawn[self.unusual] = drawn[0] = True  # never none
        rows = np.flatnonzero(drawn)
        fitted = whole.fitted.take(rows, axis=1)
        weights = sure / np.minimum((fitted * (1 - fitted)).sum(axis=0) + 1e-30, sure)
        weights[np.searchsorted(rows, self.unusual)] = 1.0
        return Objective(design.take(rows), whole.loss.take(rows), whole.penalty, weights, fitted)


@cache
def _lottery() -> NDArray[np.float32]:
    return np.random.default_rng(0).random(_LOTTERY_ROWS, np.float32)


def draw_sample(objective: Objective) -> Sample | None:
    """A sample with enough of every class, if the design is long enough for that to pay."""
    design, loss = objective.design, objective.loss
    size = max(_ROWS_PER_TERM * design.size, design.rows // _MAX_THINNING, _MIN_ROWS)
    size = min(size, design.rows // _MIN_THINNING)
    if size < max(_MIN_ROWS, _MIN_ROWS_PER_TERM * design.size, 3 * _MIN_QUOTA * loss.classes):
        return None
    unusual = _unusual_rows(design, size)
    if len(unusual) > design.rows // _MIN_THINNING:
        return None
    rows, weights = _stratified(loss, size)
    if len(unusual):
        usual = ~np.isin(rows, unusual, kind="table")
        rows = np.append(rows[usual], unusual)
        weights = np.append(weights[usual], np.ones(len(unusual)))
    sampled = Objective(design.take(rows), loss.take(rows), objective.penalty, weights)
    return Sample(sampled, unusual, min(_HESSIAN_ROWS * size, design.rows // _MIN_THINNING))


def _stratified(loss: Loss, size: int) -> tuple[Ints, Floats]:
    """Rows, and how many rows of its class each stands for."""
    rows = spread_rows(len(loss.codes), size)
    quota = size // (3 * loss.classes)
    for rare in np.flatnonzero(np.bincount(loss.codes[rows], minlength=loss.classes) < quota):
        members = np.flatnonzero(loss.codes == rare)
        drawn = members[spread_rows(len(members), quota)] if len(members) > quota else members
        rows = np.append(rows[loss.codes[rows] != rare], drawn)
    codes = loss.codes[rows]
    return rows, (loss.counts / np.bincount(codes))[codes]


def _unusual_rows(design: Design, sample_size: int) -> Ints:
    """Only columns that in a pilot sit at one end of a long range, or are flat, are searched."""
    columns = design.columns
    pilot = take_rows(columns, spread_rows(design.rows, _PILOT_ROWS))
    mean, sd = moments(pilot)
    reach = np.sqrt(max(_UNUSUAL * sample_size, 50)) * sd
    near, far = np.sort([mean - pilot.min(axis=1), pilot.max(axis=1) - mean], axis=0)
    suspects = np.flatnonzero((far >= 0.6 * reach) & (near <= sd))
    if not len(suspects):
        return suspects
    low, high = np.array([[-np.inf], [np.inf]]).repeat(len(columns), axis=1)
    low[suspects], high[suspects] = (mean - reach)[suspects], (mean + reach)[suspects]
    # Picking columns out costs more than comparing a few more of them.
    read = slice(None) if 3 * len(suspects) > len(columns) else suspects

    def visit(rows: slice) -> Ints:
        values = columns[read, rows]
        outside = (values < low[read, None]) | (values > high[read, None])
        return np.flatnonzero(outside.any(axis=0)) + int(rows.start)

    return np.concatenate(map_blocks(visit, design.blocks))
