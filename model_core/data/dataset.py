"""Tables once they have been read: ready to fit, or to check a model against."""

from dataclasses import dataclass, field

from model_core.arrays import Floats, Ints
from model_core.errors import Problem
from model_core.model.evidence import RowFlow
from model_core.model.inputs import Input
from model_core.model.outcome import Outcome
from model_core.model.record import Notice
from model_core.sample.sample import Grouping, Sample


@dataclass(frozen=True)
class Partition:
    """The sites to leave out in turn, or the years to test in order."""

    column: str
    grouping: Grouping
    is_by_year: bool


@dataclass(frozen=True)
class Dataset:
    inputs: tuple[Input, ...]
    outcome: Outcome
    values: Floats  # (inputs, rows); MISSING only where the input has a `fill`
    sample: Sample
    rows: Ints  # each row's number in the file, or its index in the JSON list
    from_file: bool
    flow: RowFlow
    notices: tuple[Notice, ...] = ()
    subgroups: dict[str, Grouping] = field(default_factory=dict)
    partition: Partition | None = None

    def problem(self, position: int, column: str, message: str) -> Problem:
        return Problem.at(column, message, int(self.rows[position]), in_file=self.from_file)
