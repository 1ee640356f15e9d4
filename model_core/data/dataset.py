"""Tables once they have been read: ready to fit, or to check a model against."""

from dataclasses import dataclass, field

from model_core.arrays import Floats, Ints
from model_core.errors import Problem
from model_core.model.inputs import Input
from model_core.model.outcome import Outcome
from model_core.model.record import Count, Notice, Record


class RowFlow(Record):
    """Where every row went."""

    rows_read: Count
    rows_used: Count
    events: Count | None = None
    """Rows with the event, in a binary model."""
    class_counts: dict[str, Count] = {}
    dropped: dict[str, Count] = {}
    """Rows left out, by cause. Each row counts once."""
    missing: dict[str, Count] = {}
    """Missing cells among the rows read, by column."""


@dataclass(frozen=True)
class Grouping:
    """A column that splits the rows into subgroups. Position -1 is a missing value."""

    levels: tuple[str, ...]
    positions: Ints


@dataclass(frozen=True)
class Dataset:
    inputs: tuple[Input, ...]
    outcome: Outcome
    values: Floats  # (inputs, rows); MISSING only where the input has a `fill`
    y: Ints  # positions in outcome.classes
    rows: Ints  # each row's number in the file, or its index in the JSON list
    from_file: bool
    flow: RowFlow
    notices: tuple[Notice, ...] = ()
    subgroups: dict[str, Grouping] = field(default_factory=dict)

    def problem(self, position: int, column: str, message: str) -> Problem:
        return Problem.at(column, message, int(self.rows[position]), in_file=self.from_file)
