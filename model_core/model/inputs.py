"""A model's inputs, and the matrix that carries their values.

Values travel as one float64 matrix of shape (inputs, rows). A number is itself; a category or a
yes/no answer is the position of its level. `MISSING` and `UNREADABLE` mark the other cells.
"""

import math
from typing import Literal, Self

from pydantic import Field, model_validator

from model_core.model.record import Count, Label, Record
from model_core.options import Declaration
from model_core.values.levels import YES_NO_PAIRS, level_key

MISSING = math.nan
UNREADABLE = math.inf


class Observed(Record):
    """A number's range in the training data."""

    min: float
    median: float
    max: float
    whole: bool
    """Whether every value was a whole number."""


class Distribution(Record):
    """Training rows by bin. A value's bin is the number of `edges` below it."""

    edges: tuple[float, ...]
    counts: tuple[Count, ...]
    missing: Count = 0


class Input(Declaration):
    name: str = Field(min_length=1)
    type: Literal["number", "boolean", "category"]
    levels: tuple[str, ...] = ()
    """A category's levels, or a boolean's words for no and yes."""
    observed: Observed | None = None
    distribution: Distribution | None = None
    typical: float = 0.0
    """The value, or level position, that explanations compare against."""
    fill: float | None = None
    """The value, or level position, that replaces a missing one. None: the input is required."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        keys = tuple(map(level_key, self.levels))
        if (self.type == "number") == bool(keys) or len(set(keys)) < len(keys):
            raise ValueError("a category needs distinct levels, and a number has none")
        if self.type == "boolean" and keys not in YES_NO_PAIRS:
            raise ValueError("a boolean's levels are 0 and 1, false and true, or no and yes")
        if keys and not {self.typical, self.fill or 0} <= set(range(len(keys))):
            raise ValueError("typical and fill must be positions in levels")
        if keys and self.reference is not None and level_key(self.reference) not in keys:
            raise ValueError("reference must be one of the levels")
        if (bins := self.distribution) and len(bins.counts) != len(bins.edges) + 1:
            raise ValueError("a distribution has one more count than edges")
        return self

    def positions(self) -> dict[str, float]:
        """The matrix value of every `level_key` that a category or a boolean accepts."""
        spellings = YES_NO_PAIRS if self.type == "boolean" else (self.levels,)
        known = {level_key(level): float(i) for row in spellings for i, level in enumerate(row)}
        return known | dict.fromkeys(map(level_key, self.missing_values), MISSING)

    def reference_position(self) -> int:
        if self.reference is None:
            return 0
        return [level_key(level) for level in self.levels].index(level_key(self.reference))

    def label(self, value: float) -> Label:
        """A matrix value as the user would send it."""
        return self.levels[int(value)] if self.levels else value
