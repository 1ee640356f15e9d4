"""What a model predicts, in the training data's own words."""

from collections.abc import Sequence
from typing import Self

from pydantic import Field, model_validator

from model_core.limits import MAX_CLASSES
from model_core.methods import Kind
from model_core.model.design import FollowUp
from model_core.model.merges import Merges, with_merged
from model_core.model.record import Label, Record
from model_core.values.levels import (
    ANSWERS,
    YES_NO_PAIRS,
    are_numbers,
    event_pair,
    level_key,
    level_text,
)
from model_core.values.markers import MARKERS, markers_among
from model_core.values.names import in_words
from model_core.values.vocabulary import Vocabulary


class Outcome(Record):
    target: str
    classes: tuple[Label, ...] = Field(min_length=2, max_length=MAX_CLASSES)
    """The labels. In a binary model the event is the second."""
    groups: tuple[tuple[Label, ...], tuple[Label, ...]] | None = None
    """Where `positive` merged values into the labels 0 and 1: the values behind each."""
    missing_values: tuple[Label, ...] = ()
    """Values of the outcome column that stand for "not recorded"."""
    merge: Merges = {}
    """By value of the outcome column: its other spellings."""
    follow_up: FollowUp | None = None
    """Where the outcome is that by a horizon."""

    @model_validator(mode="after")
    def _classes_are_distinct(self) -> Self:
        if len(set(map(level_key, self.classes))) < len(self.classes):
            raise ValueError("classes must be distinct")
        return self

    def names(self) -> list[str]:
        """The classes as JSON keys."""
        return [level_text(label) for label in self.classes]

    def event(self, kind: Kind) -> str:
        """What the probability is of, in words."""
        values = self.classes if kind != "binary" else self.groups[1] if self.groups else None
        words = [level_text(value) for value in values or self.classes[1:]]
        return f"{self.target} is {in_words(words, 'or')}{self.horizon()}"

    def horizon(self) -> str:
        """Words to follow the event, or nothing."""
        return f" by {end.time} = {end.horizon:.10g}" if (end := self.follow_up) else ""

    def by_class[T](self, kind: Kind, entries: Sequence[T]) -> T | dict[str, T]:
        """Entries for the last classes, as users get them: a binary model's one entry is bare."""
        if kind == "binary":
            return entries[0]
        return dict(zip(self.names()[-len(entries) :], entries, strict=True))

    def positions(self) -> dict[str, int]:
        """The class position of each value that the outcome column had in training."""
        groups = self.groups or [(label,) for label in self.classes]
        return {level_text(value): i for i, group in enumerate(groups) for value in group}

    def vocabulary(self) -> Vocabulary:
        """The training values, and the other ways of saying no and yes that cannot mislead."""
        known = {level_key(value): position for value, position in self.positions().items()}
        markers = MARKERS
        if not (event_pair(known) or are_numbers(known)):
            markers = markers_among(known, abbreviations=not self.missing_values)
        return Vocabulary(
            with_merged(self._answers(known) | known, self.merge), self.missing_values, markers
        )

    def _answers(self, known: dict[str, int]) -> dict[str, int]:
        pair, words = event_pair(known), {key: i for key, i in ANSWERS.items() if key.isalpha()}
        if self.groups:
            # If the column's own "yes" is not the event, a "yes" is ambiguous.
            clashes = any(known.get(key, i) != i for key, i in words.items())
            if clashes or (pair and known[pair[0]]):
                return {}
        elif pair:
            words = {key: known[pair[i]] for key, i in words.items()}
        else:
            return {}
        # Beside other numbers, 0 or 1 could be a grade that training never saw.
        takes_digits = pair in YES_NO_PAIRS or not any(are_numbers([key]) for key in known)
        return words | {"0": words["no"], "1": words["yes"]} if takes_digits else words
