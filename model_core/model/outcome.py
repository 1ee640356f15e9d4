"""What a model predicts, in the training data's own words."""

from typing import Self

from pydantic import Field, model_validator

from model_core.limits import MAX_CLASSES
from model_core.model.record import Label, Record
from model_core.values.levels import level_key, level_text


class Outcome(Record):
    target: str
    classes: tuple[Label, ...] = Field(min_length=2, max_length=MAX_CLASSES)
    """The labels. In a binary model the event is the second."""
    groups: tuple[tuple[Label, ...], tuple[Label, ...]] | None = None
    """Where `positive` merged values into the labels 0 and 1: the values behind each."""

    @model_validator(mode="after")
    def _classes_are_distinct(self) -> Self:
        if len(set(map(level_key, self.classes))) < len(self.classes):
            raise ValueError("classes must be distinct")
        return self

    def names(self) -> list[str]:
        """The classes as JSON keys."""
        return [level_text(label) for label in self.classes]

    def positions(self) -> dict[str, int]:
        """The class position of each value of the outcome column, by `level_key`."""
        groups = self.groups or [(label,) for label in self.classes]
        return {level_key(value): i for i, group in enumerate(groups) for value in group}
