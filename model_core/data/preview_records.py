"""What a preview says. The web process imports this, so it stays free of polars."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from model_core.data import remedies
from model_core.errors import Problem
from model_core.model.evidence import RowFlow
from model_core.model.inputs import InputType
from model_core.model.record import Count, Label, Notice, Record
from model_core.values.names import in_words, plural
from model_core.values.numbers import Mark

Reason = Literal[
    "not_selected",
    "design",
    "identifier",
    "name",
    "date",
    "free_text",
    "thin_levels",
    "follow_up",
    "copy",
    "empty",
    "constant",
    "unreadable",
]


class Reading(Record):
    """How the table was read."""

    format: Literal["json", "text", "jsonl", "xlsx", "xls", "parquet", "spss", "stata", "sas"] = (
        "json"
    )
    gzip: bool = False
    encoding: str | None = None
    delimiter: str | None = None
    decimal: Mark | None = None
    """The decimal mark, where it was given or the first rows show it."""
    sheet: str | None = None
    header_row: Count | None = None
    skipped_sheets: dict[int, str] = {}
    """By number, the names of the other sheets that hold anything."""
    skipped_rows: tuple[int, ...] = ()
    """Titles above the header, and notes below the table."""
    hidden_rows: Count = 0
    """Rows of the table that the sheet hides or filters out. They are read like the others."""
    hidden_columns: Count = 0

    def notices(self) -> Iterator[Notice]:
        if self.encoding not in (None, "utf-8"):
            message = (
                f"The file was read as `{self.encoding}`. If names or levels show odd letters, set "
                "`encoding`, or save the file as UTF-8."
            )
            yield Notice(code="file_encoding", message=message)
        if self.skipped_sheets:  # by number, since a name may be a patient's
            others = _numbered("sheet", self.skipped_sheets)
            yield Notice(
                code="sheets_skipped",
                message=f"Only one sheet was read. Passed over: {others}.",
                remedies=remedies.sheets(self.skipped_sheets),
            )
        if self.skipped_rows:
            message = f"Passed over as titles or notes: {_numbered('row', self.skipped_rows)}."
            yield Notice(code="rows_skipped", message=message)
        for count, what in ((self.hidden_rows, "row"), (self.hidden_columns, "column")):
            if count:
                message = (
                    f"The sheet hides or filters out {plural(count, what)}, read like any other. "
                    "To leave them out, copy the visible cells to a new workbook."
                )
                yield Notice(code=f"hidden_{what}s", message=message)


def _numbered(noun: str, numbers: Collection[int]) -> str:
    shown = [*map(str, islice(numbers, 20)), *(["more"] if len(numbers) > 20 else [])]
    return f"{noun}{'s' * (len(numbers) > 1)} {in_words(shown, 'and')}"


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
