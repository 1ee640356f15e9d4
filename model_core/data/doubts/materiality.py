"""Whether a doubt matters: whether its two readings differ by more than a standard error."""

import math
from collections.abc import Sequence

import numpy as np

from model_core.arrays import Floats, Mask
from model_core.contingency import association, chi2_limit, cross_table
from model_core.data.columns import Column
from model_core.fitting.lines import fit_lines

_MOST_CLASSES = 3  # the largest ones; among many, one slope would always move by chance
_SAMPLE = 2_000
_MOST_RELATED = 10
_SAME = 0.95  # a correlation
_PLENTY = 10  # rows
_FALSE_PRECISION = 1.5  # how many times too small a standard error may be


class Adjuster:
    """Takes from a column what the others explain. Its slope is then near its coefficient."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns
        step = len(columns[0].values) // _SAMPLE | 1
        self._centres, self._sample = _centred(np.array([c.values[::step] for c in columns]))
        self._lengths = np.linalg.norm(self._sample, axis=1)

    def explained(self, name: str) -> Floats:
        own = self._sample[[column.name for column in self._columns].index(name)]
        lengths = self._lengths * np.linalg.norm(own)
        closeness = np.abs(self._sample @ own) / np.where(lengths > 0, lengths, np.inf)
        # Beyond chance, and short of being the column itself or a copy of it.
        related = np.flatnonzero((closeness > 2 / np.sqrt(len(own))) & (closeness < _SAME))
        closest = related[np.argsort(-closeness[related])][: min(_MOST_RELATED, len(own) // 20)]
        slopes = np.linalg.lstsq(self._sample[closest].T, own)[0]
        explained = np.zeros(len(self._columns[0].values))
        for i, slope in zip(closest.tolist(), slopes, strict=True):
            explained += slope * np.nan_to_num(self._columns[i].values - self._centres[i])
        return explained


def _centred(cells: Floats) -> tuple[Floats, Floats]:
    """Each row's mean, and its deviations with 0 for a gap."""
    centres = np.nansum(cells, axis=1) / np.maximum((~np.isnan(cells)).sum(axis=1), 1)
    return centres, np.nan_to_num(cells - centres[:, None])


def moves_slope(
    x: Floats, doubtful: Mask, classes: Floats, weights: Floats | None, *, is_certain: bool
) -> bool:
    """In the outcome's regression on `x`, with and without the doubtful rows.

    Far values make a slope's error look small. Where they are wrong for certain, that error is the
    yardstick, and its shrinking counts too. Where they may be real, their geometric mean is.
    """
    known = ~np.isnan(x + classes)
    x, y, doubtful = x[known], classes[known].astype(np.intp), doubtful[known]
    counted = np.ones(len(x)) if weights is None else weights[known]
    sizes = np.bincount(y, counted)
    if len(sizes) < 2 or doubtful.all() or not doubtful.any():
        return False
    has_leverage = x.std() > _FALSE_PRECISION * x[~doubtful].std()
    if is_certain and has_leverage and doubtful.sum() >= _PLENTY:
        return True  # no fit is needed to see the error shrink
    for event in np.argsort(-sizes)[: 1 if len(sizes) == 2 else _MOST_CLASSES]:
        (first, error), (second, other_error) = (
            _slope(x[rows], y[rows] == event, counted[rows]) for rows in (slice(None), ~doubtful)
        )
        if is_certain:  # NaN, where a reading separates the outcome, fails both tests
            is_alike = abs(first - second) <= min(error, other_error)
            is_alike = is_alike and other_error <= _FALSE_PRECISION * error
            # A far value that agrees with a weak slope would still govern any refit that flips it.
            is_alike = is_alike and (not has_leverage or abs(second) > 3 * other_error)
        else:
            is_alike = abs(first - second) <= math.sqrt(error * other_error)
            is_alike = is_alike or (math.isnan(first) and math.isnan(second))
        if not is_alike:
            return True
    return False


def _slope(x: Floats, y: Mask, weights: Floats) -> tuple[float, float]:
    # The search starts from the scores as they are, so they must be modest log odds.
    scale = 4 * float(np.abs(x - x.mean()).max()) or 1.0
    line = fit_lines((x[None] - x.mean()) / scale, y, weights, slope=True, tolerance=1e-6)
    return line.slope[0] / scale, line.standard_error[0] / scale


def is_like_the_rest(doubtful: Mask, classes: Floats) -> bool:
    """Whether these rows' outcomes are as those of a random few, as for values that are missing."""
    known = ~np.isnan(classes)
    size = int(classes[known].max()) + 1
    table = cross_table(doubtful[known], classes[known].astype(np.intp), (2, size))
    return association(table) < chi2_limit(max(size - 1, 1), 0.001)


def moves_event_rate(unknown: Mask, classes: Floats) -> bool:
    """Whether the log odds of the event depend on which side the unknown outcomes are put."""
    others, events = (int((classes[~unknown] == y).sum()) for y in (0, 1))
    move = math.log1p(unknown.sum() / events) + math.log1p(unknown.sum() / others)
    return move > math.sqrt(1 / events + 1 / others)
