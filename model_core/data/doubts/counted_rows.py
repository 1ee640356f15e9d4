"""A cross-tabulation, whose rows are groups of patients and not patients."""

from collections.abc import Sequence

import numpy as np

from model_core.arrays import Floats, Ints
from model_core.data.columns import Column
from model_core.data.doubts.doubt import Doubt
from model_core.errors import Remedy
from model_core.limits import MAX_ROWS

_MOST_ROWS = 50_000
_PAIRS_BEYOND_CHANCE = 12


def counts_doubt(predictors: Sequence[Column], outcome: Floats) -> Doubt | None:
    """Without the count, rows recur with each outcome, and never twice with the same one."""
    rows = len(outcome)
    if len(predictors) < 2 or rows > _MOST_ROWS:
        return None
    if not (candidates := [c for c in predictors if c.type == "number" and _may_count(c)]):
        return None
    factors = np.random.default_rng(0).integers(2**63, size=len(predictors) + 1, dtype=np.uint64)
    *hashes, of_outcome = map(
        _hashed, [*(c.values for c in predictors), outcome], factors, strict=True
    )
    own = dict(zip((column.name for column in predictors), hashes, strict=True))
    together = np.sum(hashes, axis=0)
    for column in reversed(candidates):
        patterns = together - own[column.name]
        distinct = _distinct(patterns)
        recur = 2 * distinct <= rows or rows - distinct >= _PAIRS_BEYOND_CHANCE
        if recur and _distinct(patterns + of_outcome) == rows:
            return Doubt(
                column.name,
                "may say how many patients each row stands for: the other columns list each "
                "combination once with each outcome.",
                Remedy(f"`{column.name}` counts patients", {"counts": column.name}),
                "Each row is one patient",
            )
    return None


def _may_count(column: Column) -> bool:
    (low, high), values = column.ends, column.values
    is_in_range = 0 <= low < high and float(values.sum()) <= MAX_ROWS
    return is_in_range and np.array_equal(values, values.round())


def _distinct(hashes: Ints) -> int:
    """Several times as quick as `np.unique`."""
    return 1 + int(np.count_nonzero(np.diff(np.sort(hashes))))


def _hashed(values: Floats, factor: np.uint64) -> Ints:
    bits = (np.fmin(values, np.inf) + 0.0).view(np.uint64)  # one pattern for NaN, and one for 0
    return (bits ^ (bits >> np.uint64(32))) * (factor | np.uint64(1))
