"""Rows as every fit, figure and resample sees them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from model_core.arrays import Floats, Ints, Mask
from model_core.sample.censoring import Censoring


@dataclass(frozen=True)
class Sample:
    y: Ints  # each row's position among the classes
    classes: int
    weights: Floats | None = None  # in the loss and in every figure; they include all that follows
    groups: NDArray[Any] | None = None  # rows with the same id are one patient
    counts: Floats | None = None  # how many patients, all alike, each row stands for
    sampling: Literal["by_weights", "by_outcome"] | None = None
    censoring: Censoring | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def is_simple(self) -> bool:
        """Whether the patients are independent and weigh the same, as textbook errors assume."""
        return self.groups is None and self.sampling is None and self.censoring is None

    @property
    def population_weights(self) -> Floats | None:
        """For describing the inputs, which censoring does not hide."""
        return self.censoring.prior if self.censoring else self.weights

    def total(self) -> float:
        return len(self.y) if self.weights is None else float(self.weights.sum())

    def class_totals(self) -> Floats:
        return np.bincount(self.y, self.weights, self.classes).astype(np.float64)

    def size(self) -> int:
        """The number of observations, whatever their weights."""
        return len(self.y) if self.counts is None else round(self.counts.sum())

    def class_sizes(self) -> list[int]:
        return list(whole(np.bincount(self.y, self.counts, self.classes)))

    def patients(self) -> int:
        return self.size() if self.groups is None else len(self.units[0])

    @cached_property
    def units(self) -> tuple[Ints, Ints]:
        """Each group's first row, and each row's group. A row without one is its own."""
        if self.groups is None:
            return (rows := np.arange(len(self))), rows
        _, first, unit = np.unique(self.groups, return_index=True, return_inverse=True)
        return first, unit

    @cached_property
    def heads(self) -> Floats | None:
        """The patients in each row: a share of one, for a patient with several. None: one each."""
        if self.groups is None:
            return self.counts
        return np.asarray(1 / np.bincount(unit := self.units[1])[unit])

    def known_heads(self) -> Floats | None:
        """`heads`, with 0 where censoring hid the outcome."""
        if not self.censoring:
            return self.heads
        return np.where(self.censoring.is_lost, 0.0, 1.0 if self.heads is None else self.heads)

    def patients_by_class(self) -> Floats:
        """Those whose outcome is known: how much there is to learn from."""
        return np.bincount(self.y, self.known_heads(), self.classes).astype(np.float64).round(6)

    def indicators(self, scores: int) -> Mask:
        """(scores, rows): whether a row is of each score's class. A lone score is the event's."""
        scored = np.arange(self.classes - scores, self.classes, dtype=self.y.dtype)
        return np.asarray(self.y == scored[:, None])

    def take(self, rows: Ints | Mask) -> Sample:
        """These rows as a study of their own, whose censoring is estimated anew."""
        return self._part(rows).censored(self.censoring.take(rows) if self.censoring else None)

    def resampled(self, shares: Floats) -> Sample:
        """The same rows, each taken this many times. Censoring is estimated anew."""
        counts = None if self.counts is None else np.rint(self.counts * shares)
        weights = shares if self.weights is None else self.weights * shares
        censoring = self.censoring.take(slice(None), shares) if self.censoring else None
        return replace(self, weights=weights, counts=counts).censored(censoring)

    def censored(self, censoring: Censoring | None) -> Sample:
        if censoring is None:
            return self
        return replace(self, weights=censoring.weights(), censoring=censoring)

    def with_any_weight(self) -> tuple[Ints | None, Sample]:
        """The rows that count in a fit, unless all do, and their sample with its weights fixed."""
        if self.weights is None or self.weights.all():
            return None, self
        part = self._part(rows := np.flatnonzero(self.weights))
        is_unweighted = self.weights.max() == 1 and self.weights.sum() == len(rows)
        return rows, replace(part, weights=None) if is_unweighted else part

    def _part(self, rows: Ints | Mask) -> Sample:
        by_row = self.weights, self.groups, self.counts
        weights, groups, counts = (None if x is None else x[rows] for x in by_row)
        # The number of cases in a part was not fixed by the design.
        sampling: Literal["by_weights"] | None = "by_weights" if self.sampling else None
        return Sample(self.y[rows], self.classes, weights, groups, counts, sampling)


@dataclass(frozen=True)
class Grouping:
    """A column that splits the rows into subgroups. Position -1 is a missing value."""

    levels: tuple[str, ...]
    positions: Ints


def whole(totals: ArrayLike) -> Any:
    """Summed weights as counts of patients."""
    return np.rint(np.asarray(totals)).astype(np.int64).tolist()
