"""From the caller's columns to a design that is centred, scaled and free of constants."""

import numpy as np

from model_core.arrays import Floats, Ints
from model_core.fitting.coordinates import Coordinates
from model_core.fitting.design import STORED_CELLS, Design, StoredDesign, design_in
from model_core.parallel import map_blocks, split_rows

_MOMENT_CELLS = 1 << 17
_PILOT_ROWS = 512
_ROUNDING = 1e-14  # a column whose SD is below this share of its mean varies by rounding alone
_EXTREME = 1e100  # beyond this scale, or below its inverse, squares near the limits of float64


def standardized(columns: Floats) -> Design:
    """The design of the columns that vary, each with a mean near 0 and an SD near 1.

    Newton's method does not depend on the scale, so a pilot of a long matrix's rows will do.
    """
    if columns.size <= STORED_CELLS:
        return _stored(columns)
    pilot = spread_rows(columns.shape[1], min(_PILOT_ROWS, columns.shape[1]))
    mean, sd = moments(columns[:, pilot])
    if len(flat := np.flatnonzero(sd <= _ROUNDING * np.abs(mean))):
        mean[flat], sd[flat] = moments(columns, which=flat)
    return design_in(varying(columns, mean, sd), columns)


def _stored(columns: Floats) -> StoredDesign:
    width, rows = columns.shape
    values = np.empty((1 + width, rows))
    ones, deviations = values[0], values[1:]
    ones[:] = 1.0
    mean = columns @ ones / rows
    np.subtract(columns, mean[:, None], out=deviations)
    # Rounding in the mean must not pass for spread in a constant column.
    variance = np.vecdot(deviations, deviations) / rows - (deviations @ ones / rows) ** 2
    coordinates = varying(columns, mean, np.sqrt(np.abs(variance)))
    if len(coordinates.kept) < width:
        values = values[np.append(0, coordinates.kept + 1)]
    values[1:] *= (1.0 / coordinates.scale)[:, None]
    return StoredDesign(coordinates, columns, values)


def spread_rows(rows: int, count: int) -> Ints:
    """One row from each of `count` equal stretches, so that sorting or a cycle does no harm."""
    stretches = np.arange(count)
    offsets = stretches * stretches * 0.6180339887498949  # their fractions look random
    places = (stretches + (offsets - np.floor(offsets))) * (rows / count)
    return np.asarray(places, dtype=np.intp)


def moments(
    columns: Floats, weights: Floats | None = None, which: Ints | slice = slice(None)
) -> tuple[Floats, Floats]:
    """The mean and population SD of some or all columns, in one pass.

    `weights` is (rows,), or (sets, rows) for a mean and SD under each set.
    """
    first, count = columns[which, :1], columns.shape[1]

    def visit(rows: slice) -> tuple[Floats, Floats]:
        shifted = columns[which, rows] - first
        part = np.atleast_2d(np.ones(shifted.shape[1]) if weights is None else weights[..., rows])
        return part @ shifted.T, part @ np.square(shifted, out=shifted).T

    # A row lies within sqrt(rows) SDs of the mean, which bounds the cancellation below.
    parts = map_blocks(visit, split_rows(count, _MOMENT_CELLS // max(len(first), 4)))
    sums = np.sum(parts, axis=0).reshape(
        2, *(() if weights is None else weights.shape[:-1]), len(first)
    )
    shift, square = sums / (count if weights is None else weights.sum(axis=-1, keepdims=True))
    return first[:, 0] + shift, np.sqrt(np.maximum(square - shift**2, 0.0))


def varying(columns: Floats, mean: Floats, sd: Floats) -> Coordinates:
    """Coordinates for the columns that are not constant."""
    width = len(columns)
    if not sd.max(initial=0.0) < _EXTREME:
        raise OverflowError
    varies = sd > _ROUNDING * np.abs(mean) + 1 / _EXTREME
    if varies.all():
        return Coordinates(width, np.arange(width), mean, sd)
    if any(np.ptp(columns[j]) for j in np.flatnonzero(~varies & (np.abs(mean) < 1 / _EXTREME))):
        raise OverflowError
    kept = np.flatnonzero(varies)
    return Coordinates(width, kept, mean[kept], sd[kept])
