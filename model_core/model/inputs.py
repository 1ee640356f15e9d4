"""A model's inputs. Their values travel as one float64 matrix of shape (inputs, rows)."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, model_validator

from model_core.model.merges import Merges, with_merged
from model_core.model.record import Count, Label, Number, Record, Text
from model_core.values.levels import ANSWERS, YES_NO_PAIRS, are_numbers, find_level, level_key
from model_core.values.markers import MARKERS, markers_among
from model_core.values.vocabulary import Vocabulary

InputType = Literal["number", "boolean", "category"]


class Declaration(Record):
    """What the user knows about one column."""

    unit: Annotated[str, Field(max_length=40)] | None = None
    min: Number | None = None
    """The lowest value allowed. Replaces the limit drawn from the training data."""
    max: Number | None = None
    """The highest value allowed. Replaces the limit drawn from the training data."""
    reference: Label | None = None
    """A category's reference level, or a number's value in the typical patient."""
    missing_values: tuple[Label, ...] = Field((), max_length=50)
    """Values that stand for "not recorded", such as 0 or 999."""
    merge: Merges = {}
    """By level: the other spellings or levels that become it."""
    linear: StrictBool = True
    """False: the column enters the model only through `terms`."""
    description: Text | None = None

    @model_validator(mode="after")
    def _range_is_ordered(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min must not be above max")
        if isinstance(value := self.reference, int | float) and (
            (self.min is not None and value < self.min)
            or (self.max is not None and value > self.max)
        ):
            raise ValueError("reference must lie between min and max")
        return self

    def suffix(self) -> str:
        """The unit, which may follow a number; unless it could be part of one, as UCUM's `1` is."""
        return "" if not self.unit or re.match(r"[eE]?[-+.,\d]", self.unit) else self.unit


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
    type: InputType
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
        if keys and self.reference is not None and find_level(self.reference, self.levels) is None:
            raise ValueError("reference must be one of the levels")
        if (bins := self.distribution) and len(bins.counts) != len(bins.edges) + 1:
            raise ValueError("a distribution has one more count than edges")
        return self

    def vocabulary(self) -> Vocabulary:
        """The spellings that this input accepts, by the rules that read its training column."""
        is_boolean, markers = self.type == "boolean", MARKERS
        if not are_numbers(self.levels):
            markers = markers_among(
                self.levels, abbreviations=is_boolean or not self.missing_values
            )
        own = {level: position for position, level in enumerate(self.levels)}
        known = with_merged(ANSWERS | own if is_boolean else own, self.merge)
        return Vocabulary(known, self.missing_values, markers)

    def reference_position(self) -> int:
        return 0 if self.reference is None else find_level(self.reference, self.levels) or 0

    def label(self, value: float) -> Label:
        """A matrix value as the user would send it."""
        return self.levels[int(value)] if self.levels else value
