"""The baseline table: each input, overall and by outcome."""

import math

import numpy as np

from model_core.arrays import Floats, Ints
from model_core.data.dataset import Dataset
from model_core.intervals import finite
from model_core.model.evidence import SMALLEST_GROUP, Characteristic, Summary
from model_core.sample.sample import Sample, whole

_MAX_COLUMNS = 6  # with more classes than this, the table has the overall column alone
_BLOCK_ROWS = 1 << 15


def baseline_table(dataset: Dataset) -> dict[str, Characteristic]:
    """Missing values are left out, not imputed."""
    names, sample = dataset.outcome.names(), dataset.sample
    y, weights = sample.y, sample.population_weights
    if len(names) > _MAX_COLUMNS:
        names, y = [], np.zeros_like(y)
    classes = max(len(names), 1)
    # The count of a second level is a sum too, which is far quicker than tallying.
    summed = [row for row, spec in enumerate(dataset.inputs) if len(spec.levels) in (0, 2)]
    # Sums are taken about a value of the column, so that a large offset costs no precision.
    origins = [float(column[np.isnan(column[:1000]).argmin()]) for column in dataset.values]
    origins = np.nan_to_num(origins).tolist()
    moments = _moments(dataset.values, summed, origins, y, classes, weights)
    sizes = np.bincount(y, sample.heads, classes).round(6)

    table = {}
    for row, (spec, column) in enumerate(zip(dataset.inputs, dataset.values, strict=True)):
        if spec.levels:
            if len(spec.levels) == 2:
                known, total, _ = moments[row]
                second = total + origins[row] * known
                counts = np.column_stack([known - second, second])
            else:
                counts = _level_counts(column, len(spec.levels), y, classes, weights)
            parts = [Summary(counts=whole(part)) for part in (counts.sum(axis=0), *counts)]
        else:
            sums = moments[row].T
            known = sums[:, 0] if sample.is_simple else _patients(column, y, classes, sample)
            parts = [
                _mean_and_sd(origins[row], patients, *part)
                if patients >= SMALLEST_GROUP
                else Summary()
                for part, patients in zip(
                    (sums.sum(axis=0), *sums), (known.sum(), *known), strict=True
                )
            ]
        shown = zip(names, parts[1:], sizes, strict=False)
        table[spec.name] = Characteristic(
            overall=parts[0] if sizes.sum() >= SMALLEST_GROUP else Summary(),
            # One hidden class could be worked out from the others, so hide all or none.
            by_class={name: part for name, part, size in shown if size}
            if sizes[sizes > 0].min() >= SMALLEST_GROUP
            else {},
        )
    return table


def _moments(
    values: Floats,
    rows: list[int],
    origins: list[float],
    y: Ints,
    classes: int,
    weights: Floats | None,
) -> Floats:
    """The count, sum and sum of squares of these inputs in each class: (inputs, 3, classes)."""
    moments = np.zeros((len(values), 3, classes))
    for start in range(0, len(y), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        members = (y[block] == np.arange(classes)[:, None]).astype(np.float64)
        members *= 1.0 if weights is None else weights[block]
        sizes = members.sum(axis=1)
        for row in rows:
            x, counts = values[row, block] - origins[row], sizes
            if math.isnan((sums := members @ x)[0]):
                counts, x = members @ ~np.isnan(x), np.nan_to_num(x)
                sums = members @ x
            moments[row] += counts, sums, members @ np.square(x, out=x)
    return moments


def _patients(column: Floats, y: Ints, classes: int, sample: Sample) -> Floats:
    """Those with a value, by class."""
    heads = ~np.isnan(column) * (1.0 if sample.heads is None else sample.heads)
    return np.bincount(y, heads, classes).astype(np.float64).round(6)


def _mean_and_sd(
    origin: float, patients: float, count: float, total: float, squares: float
) -> Summary:
    variance = max(squares - total * total / count, 0.0) / count * (patients / (patients - 1))
    return Summary(mean=finite(origin + total / count), sd=finite(math.sqrt(variance)))


def _level_counts(
    column: Floats, levels: int, y: Ints, classes: int, weights: Floats | None
) -> Floats:
    positions = np.fmin(column, levels).astype(np.intp)  # a missing value goes past the last level
    counts = np.bincount(y * (levels + 1) + positions, weights, classes * (levels + 1))
    return counts.reshape(classes, -1)[:, :-1].astype(np.float64)
