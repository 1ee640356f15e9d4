"""Rows as every fit, figure and resample sees them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from model_core.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Sample:
    y: Ints  # each row's position among the classes
    classes: int
    weights: Floats | None = None  # how many patients each row stands for, above 0
    groups: NDArray[Any] | None = None  # rows with the same id are resampled together

    def __len__(self) -> int:
        return len(self.y)

    def total(self) -> float:
        return len(self.y) if self.weights is None else float(self.weights.sum())

    def class_totals(self) -> Floats:
        return np.bincount(self.y, self.weights, self.classes).astype(np.float64)

    def indicators(self, scores: int) -> Mask:
        """(scores, rows): whether a row is of each score's class. A lone score is the event's."""
        scored = np.arange(self.classes - scores, self.classes, dtype=self.y.dtype)
        return np.asarray(self.y == scored[:, None])

    def take(self, rows: Ints | Mask) -> "Sample":
        weights, groups = (None if x is None else x[rows] for x in (self.weights, self.groups))
        return Sample(self.y[rows], self.classes, weights, groups)

    def reweighted(self, weights: Floats) -> tuple[Ints, "Sample"]:
        """The rows that have any of these weights, and their sample."""
        rows = np.flatnonzero(weights)
        is_unweighted = weights.max() == 1 and weights.sum() == len(rows)
        return rows, replace(self, weights=None if is_unweighted else weights).take(rows)


@dataclass(frozen=True)
class Grouping:
    """A column that splits the rows into subgroups. Position -1 is a missing value."""

    levels: tuple[str, ...]
    positions: Ints


def whole(totals: ArrayLike) -> Any:
    """Summed weights as counts of patients."""
    return np.rint(totals).astype(np.int64).tolist()
