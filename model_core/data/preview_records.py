"""What a preview says. The web process imports this, so it stays free of polars."""

from typing import Literal

from model_core.data.dataset import RowFlow
from model_core.model.record import Count, Label, Notice, Record

Mark = Literal[".", ","]
ColumnType = Literal["number", "boolean", "category"]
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
    type: ColumnType | None = None
    levels: tuple[str, ...] = ()
    """The levels of a category, or the values of a number that has only a few."""
    min: float | None = None
    max: float | None = None
    missing: Count = 0


class PreviewProblem(Record):
    """A fault that would make training refuse."""

    code: str
    field: str
    message: str
    index: Count | None = None
    row: Count | None = None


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
