"""From the caller's columns to a design that is centred, scaled and free of constants."""

import numpy as np

from model_core.arrays import Floats, Ints
from model_core.fitting.arguments import extreme_scale, require_finite
from model_core.fitting.coordinates import Coordinates
from model_core.fitting.design import Design, StoredDesign, block_gradient
from model_core.fitting.streamed import StreamedDesign, take_rows
from model_core.parallel import map_blocks, split_rows

_STORED_CELLS = 1 << 18
_MOMENT_CELLS = 1 << 17
_PILOT_ROWS = 512
_ROUNDING = 1e-14  # a column whose SD is below this share of its mean varies by rounding alone
_EXTREME = 1e100  # beyond this scale, or below its inverse, squares near the limits of float64


def standardized(columns: Floats, roughly: bool = False) -> Design:
    """The design of the columns that vary, each with mean 0 and population SD 1.

    `roughly` saves a pass over a large matrix, for solvers to which the scale is all the same.
    """
    if columns.size <= _STORED_CELLS:
        return _stored(columns)
    if not roughly or columns.shape[1] < 2 * _PILOT_ROWS:
        return StreamedDesign(varying(columns, *moments(columns)), columns)
    mean, sd = moments(take_rows(columns, spread_rows(columns.shape[1], _PILOT_ROWS)))
    if len(flat := np.flatnonzero(sd <= _ROUNDING * np.abs(mean))):
        mean[flat], sd[flat] = moments(columns, flat)
    return StreamedDesign(varying(columns, mean, sd), columns)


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
    return StoredDesign(coordinates, values)


def spread_rows(rows: int, count: int) -> Ints:
    """One row from each of `count` equal stretches, so that sorting or a cycle does no harm."""
    stretches = np.arange(count)
    offsets = stretches * stretches * 0.6180339887498949  # their fractions look random
    places = (stretches + (offsets - np.floor(offsets))) * (rows / count)
    return np.asarray(places, dtype=np.intp)


def moments(columns: Floats, which: Ints | slice = slice(None)) -> tuple[Floats, Floats]:
    """The mean and population SD of some or all columns, in one pass."""
    first = columns[which, :1]

    def visit(rows: slice) -> tuple[Floats, Floats]:
        shifted = columns[which, rows] - first
        ones = np.ones((1, shifted.shape[1]))
        sums = block_gradient(ones, shifted)
        return sums[0], block_gradient(ones, np.square(shifted, out=shifted))[0]

    # A row lies within sqrt(rows) SDs of the mean, which bounds the cancellation below.
    rows = columns.shape[1]
    parts = map_blocks(visit, split_rows(rows, _MOMENT_CELLS // max(len(first), 4)))
    shift, square = np.sum(parts, axis=0) / rows
    return first[:, 0] + shift, np.sqrt(np.maximum(square - shift**2, 0.0))


def varying(columns: Floats, mean: Floats, sd: Floats) -> Coordinates:
    """Coordinates for the columns that are not constant."""
    width = len(columns)
    if not sd.max(initial=0.0) < _EXTREME:
        require_finite(columns)
        raise extreme_scale()
    varies = sd > _ROUNDING * np.abs(mean) + 1 / _EXTREME
    if varies.all():
        return Coordinates(width, np.arange(width), mean, sd)
    if any(np.ptp(columns[j]) for j in np.flatnonzero(~varies & (np.abs(mean) < 1 / _EXTREME))):
        raise extreme_scale()
    kept = np.flatnonzero(varies)
    return Coordinates(width, kept, mean[kept], sd[kept])


def design_in(coordinates: Coordinates, columns: Floats) -> Design:
    """The design of these columns in coordinates chosen elsewhere."""
    design = StreamedDesign(coordinates, columns)
    if columns.size > _STORED_CELLS:
        return design
    return StoredDesign(coordinates, design.block(slice(None)))
