"""An upload as a table: a file in any format, or a JSON body with `rows`."""

from codecs import BOM_UTF8
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from pydantic_core import from_json

from model_core.errors import InvalidInput
from service.ingest.format_options import FormatOptions
from service.scoring.quick_json import top_level_fields

if TYPE_CHECKING:
    from model_core.data.table import Table

_TABLE_FIELDS = ("rows", "columns")


@dataclass(frozen=True)
class Source:
    path: Path
    is_file: bool

    def table(self, options: FormatOptions) -> "Table":
        """Only in a worker: the web process never imports polars."""
        from model_core.data.table import Table
        from service.ingest.reader import read_table

        if self.is_file:
            return read_table(self.path, options)
        body = json_object(self.path.read_bytes())
        rows, columns = (body.get(name) for name in _TABLE_FIELDS)
        if columns is None and isinstance(rows, list) and all(type(row) is dict for row in rows):
            return Table.from_rows(rows)
        if (
            rows is None
            and isinstance(columns, dict)
            and all(type(cells) is list for cells in columns.values())
        ):
            return Table.from_columns(columns)
        message = "Send the table as `rows`, a list of objects, or upload it as `file`."
        raise InvalidInput.about("rows", "invalid_request", message)


def json_object(text: bytes) -> dict[str, Any]:
    try:
        body = from_json(text.removeprefix(BOM_UTF8))
    except ValueError as error:  # it gives a line and a column, and quotes nothing
        raise InvalidInput.about("body", "invalid_request", f"Invalid JSON: {error}.") from None
    if not isinstance(body, dict):
        raise InvalidInput.about("body", "invalid_request", "The body must be a JSON object.")
    return body


def fields_beside_table(path: Path) -> dict[str, Any]:
    """A JSON body's options. The table is skipped over, not decoded."""
    text = path.read_bytes()
    try:
        raw = top_level_fields(text)
        return {k: msgspec.json.decode(v) for k, v in raw.items() if k not in _TABLE_FIELDS}
    except (ValueError, RecursionError, msgspec.MsgspecError):
        # The full parser takes NaN, so that the error can name its field and row.
        return {k: v for k, v in json_object(text).items() if k not in _TABLE_FIELDS}
