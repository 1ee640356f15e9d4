"""How the rows were gathered, where they are not simply one independent patient each."""

from typing import Annotated, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from model_core.limits import MAX_CLASSES
from model_core.methods import refuse
from model_core.model.record import Label, Number, Record, Threshold


class FollowUp(Record):
    time: str
    """The column with the time to the event, or to the last contact."""
    horizon: Annotated[Number, Field(gt=0)]
    """The risk is of the event by this time, in the column's unit."""
    censored: Annotated[tuple[Label, ...], Field(max_length=MAX_CLASSES)] = ()
    """The outcome values that mean no event was seen. Any others are competing events."""


_FollowUpOrNot = Annotated[
    Annotated[FollowUp, Tag("[object]")] | Annotated[Literal[False], Tag("[false]")],
    Discriminator(lambda given: "[false]" if given is False else "[object]"),
]
_CLASHES = (
    ("patient", "counts", "a row that counts several patients is no one patient's"),
    ("prevalence", "weights", "it sets the weights itself"),
    ("prevalence", "follow_up", "censoring hides who is a case. Give sampling `weights` instead"),
)


class StudyDesign(Record):
    patient: str | Literal[False] | None = None
    """The column that says which rows are one patient. By default, an identifier that repeats."""
    counts: str | None = None
    """A column of whole numbers: each row stands for that many patients."""
    weights: str | None = None
    """A column of sampling weights."""
    prevalence: Threshold | dict[str, Threshold] | None = None
    """The event's true share, for a case-control sample. With several classes, by class."""
    follow_up: _FollowUpOrNot | None = None
    """For the risk by a horizon, allowing for censoring. A model is evaluated with its own."""

    @model_validator(mode="after")
    def _has_a_sound_method(self) -> Self:
        for option, other, reason in _CLASHES:
            if getattr(self, option) and getattr(self, other):
                refuse(option, f"cannot be used with `{other}`: {reason}")
        return self

    def columns(self) -> dict[str, str]:
        """By the option that names it."""
        time = self.follow_up and self.follow_up.time
        named = {"patient": self.patient, "counts": self.counts, "weights": self.weights}
        return {option: name for option, name in (named | {"follow_up.time": time}).items() if name}
