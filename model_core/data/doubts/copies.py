"""A column that is another one over again, rescaled or rounded: age in days beside age in years."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from model_core.arrays import Floats
from model_core.data import remedies
from model_core.data.columns import Column
from model_core.data.doubts.doubt import Doubt
from model_core.limits import MAX_TERMS

_SAMPLE = 400
_FEWEST_VALUES = 10
_SHARED_VARIANCE = 0.99  # with less, the two can be fitted together, as age and its decade can
_FLOAT_ERROR = 1e-14
_STORED_ERROR = 1e-6  # of numbers that have been through single precision


def copy_doubts(columns: Sequence[Column], is_asked_for: Callable[[str], bool]) -> Iterator[Doubt]:
    """The later one is the copy, unless it is the one asked for, or clearly fuller or finer."""
    if not 2 <= len(columns) <= MAX_TERMS:
        return
    copies: set[str] = set()
    for pair in _close_pairs(columns):
        if copies.isdisjoint(column.name for column in pair) and _is_copy(*pair):
            in_order = pair[::-1] if _says_more(*pair[::-1]) else pair
            original, copy = sorted(in_order, key=lambda column: not is_asked_for(column.name))
            copies.add(copy.name)
            yield Doubt(
                copy.name,
                f"is `{original.name}` over again, rescaled or rounded.",
                remedies.exclude(copy.name),
                "Use both",
                is_certain=True,
            )


def _says_more(column: Column, other: Column) -> bool:
    own, others = (c.values[~np.isnan(c.values)] for c in (column, other))
    if abs(len(own) - len(others)) > len(column.values) / 50:
        return len(own) > len(others)
    return len(np.unique(own)) > 1.2 * len(np.unique(others))


def _close_pairs(columns: Sequence[Column]) -> list[tuple[Column, Column]]:
    """By their correlation, in a sample of the rows that each pair has in common."""
    step = len(columns[0].values) // _SAMPLE | 1
    cells = np.array([column.values[::step] for column in columns])
    known = (~np.isnan(cells)).astype(np.float64)
    with np.errstate(all="ignore"):
        x = np.nan_to_num(cells - np.fmin.reduce(cells, axis=1, keepdims=True))
        rows, sums = known @ known.T, x @ known.T
        spread = (x * x) @ known.T - sums * sums / rows
        shared = (x @ x.T - sums * sums.T / rows) ** 2 / (spread * spread.T)
    close = np.triu((shared > _SHARED_VARIANCE) & (rows >= 2 * _FEWEST_VALUES), 1)
    return [(columns[i], columns[j]) for i, j in np.argwhere(close)[:MAX_TERMS].tolist()]


def _is_copy(first: Column, second: Column) -> bool:
    """Whether rounding explains all that a line leaves. The fit itself drops an exact copy."""
    both = ~np.isnan(first.values + second.values)
    x, y = first.values[both], second.values[both]
    if min(len(np.unique(x)), len(np.unique(y))) < _FEWEST_VALUES:
        return False
    across, up = x - x.mean(), y - y.mean()
    slope = (across @ up) / (across @ across)
    residuals, size = up - slope * across, np.abs(y).max() + np.abs(slope * x).max()
    if np.ptp(residuals) <= _FLOAT_ERROR * size:
        return False
    rounding = max(_resolution(y) + abs(slope) * _resolution(x), _STORED_ERROR * size)
    # A stray row or two, as where a birthday falls on the day, do not make it another measurement.
    slack = 1 + 2 / np.sqrt(len(x))  # for the error of the line itself
    return bool(np.ptp(np.quantile(residuals, [0.01, 0.99])) <= slack * rounding)


def _resolution(values: Floats) -> float:
    """The unit that the values are rounded to, such as 0.01, 1 or 5; or 0."""
    distinct = np.unique(values[:: len(values) // 5_000 | 1])
    for decimals in range(7):
        scaled = distinct * 10.0**decimals
        if np.abs(scaled).max() < 2**53 and np.abs(scaled - np.rint(scaled)).max() < 1e-4:
            return float(np.gcd.reduce(np.diff(np.rint(scaled).astype(np.int64))) / 10**decimals)
    return 0.0
