"""What a preview says. The web process imports this, so it stays free of polars."""

from dataclasses import dataclass
from typing import Literal

from model_core.errors import Problem
from model_core.model.evidence import RowFlow
from model_core.model.inputs import InputType
from model_core.model.record import Count, Label, Notice, Record
from model_core.values.numbers import Mark

Reason = Literal[
    "not_selected", "identifier", "name", "date", "free_text", "empty", "constant", "unreadable"
]


class Reading(Record):
    """How the table was read."""

    format: Literal["json", "text", "jsonl", "xlsx", "xls", "parquet"] = "json"
    gzip: bool = False
    encoding: str | None = None
    delimiter: str | None = None
    decimal: Mark | None = None
    """The decimal mark, where it was given or the first rows show it."""
    sheet: str | None = None
    header_row: Count | None = None


class ColumnPreview(Record):
    name: str
    role: Literal["predictor", "outcome", "left_out"]
    reason: Reason | None = None
    """Why the column is left out."""
    type: InputType | None = None
    levels: tuple[str, ...] = ()
    """The levels of a category, or the values of a number that has only a few."""
    min: float | None = None
    max: float | None = None
    missing: Count = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class PreviewProblem(Problem):
    """A fault that would make training refuse."""

    code: str


class Preview(Record):
    file: Reading
    columns: tuple[ColumnPreview, ...]
    classes: tuple[Label, ...] = ()
    """The outcome's labels. In a binary model the event is the second."""
    data: RowFlow
    terms: Count | None = None
    """How many terms would be fitted, once every column can be read."""
    notices: tuple[Notice, ...] = ()
    problems: tuple[PreviewProblem, ...] = ()
