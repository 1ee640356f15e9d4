"""A column of numbers as its distinct values, and the groups at its ends that are in doubt."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from model_core.arrays import Floats, Ints, Mask

PILE = 3  # rows that share a value, where a thinning tail would have one each
APART = 2.5  # a gap, in the widest of the steps beside it


@dataclass(frozen=True)
class Tally:
    """Distinct values in rising order, and their rows."""

    values: Floats
    counts: Ints

    @classmethod
    def of(cls, cells: Floats) -> Tally:
        return cls(*np.unique(cells[~np.isnan(cells)], return_counts=True))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, part: slice | Mask) -> Tally:
        return Tally(self.values[part], self.counts[part])

    def mirrored(self) -> Tally:
        return Tally(-self.values[::-1], self.counts[::-1])

    def rows(self) -> int:
        return int(self.counts.sum())

    def quantile(self, share: float) -> float:
        return float(self.values[self.counts.cumsum().searchsorted(share * self.rows())])

    def median(self) -> float:
        return self.quantile(0.5)

    def is_whole(self) -> bool:
        return not (self.values % 1).any()

    def is_yes_no(self) -> bool:
        return len(self) == 2 and self.values.tolist() == [0, 1]

    def top_step(self) -> float:
        return float(np.diff(self.values[-6:]).max())


@dataclass(frozen=True)
class Tail:
    kind: Literal["codes", "zeros", "far"]
    part: Tally
    is_certain: bool

    def mirrored(self) -> Tail:
        return replace(self, part=self.part.mirrored())
