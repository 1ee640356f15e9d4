"""A weighted subsample that stands in for a long design. It affects speed, never the answer.

Its fit is the start, and its Hessian the preconditioner. It is stratified by class, and keeps
every row of high leverage, such as those of a rare indicator or a skewed tail.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from model_core.arrays import Floats, Ints
from model_core.fitting.design import Design, design_in
from model_core.fitting.hessians import approximations
from model_core.fitting.losses import Loss
from model_core.fitting.newton import Hessian, Inverse
from model_core.fitting.objective import Objective, Point
from model_core.fitting.standardizing import moments, spread_rows
from model_core.parallel import map_blocks

_MIN_ROWS = 3000
_MIN_ROWS_PER_TERM = 50
_ROWS_PER_TERM = 400
_MIN_THINNING, _MAX_THINNING = 5, 12  # rows for each one drawn
_HIGH_LEVERAGE = 0.002  # the share of a column's variance that one row would hold, once drawn
_PILOT_ROWS = 1500


class Subsample(NamedTuple):
    objective: Objective
    rows: Ints

    def hessians(self, whole: Objective) -> list[Hessian]:
        """For the whole objective: each form from these rows, and then the best from all."""

        def invert(own: Hessian, point: Point) -> Inverse:
            return own.invert(point._replace(fitted=point.fitted.take(self.rows, axis=1)))

        share = len(self.rows) / whole.design.rows
        sampled = [
            Hessian(partial(invert, own), own.cost * share, exact=False)
            for own in approximations(self.objective)
        ]
        return [*sampled, approximations(whole)[-1]]


def draw_subsample(whole: Objective) -> Subsample | None:
    """If the design is long enough for that to pay."""
    design, most = whole.design, whole.design.rows // _MIN_THINNING
    size = min(max(_ROWS_PER_TERM * design.size, design.rows // _MAX_THINNING, _MIN_ROWS), most)
    if size < max(_MIN_ROWS, _MIN_ROWS_PER_TERM * design.size):
        return None
    if len(kept := _high_leverage_rows(design, size)) > most:
        return None
    rows, factors = _stratified(whole.loss, size)
    others = ~np.isin(rows, kept, kind="table")
    rows, factors = np.append(rows[others], kept), np.append(factors[others], np.ones(len(kept)))
    part = design_in(design.coordinates, design.columns[:, rows])
    return Subsample(Objective(part, whole.loss.take(rows, factors), whole.penalty), rows)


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
    pilot = columns[:, spread_rows(design.rows, _PILOT_ROWS)]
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
