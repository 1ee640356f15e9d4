"""A JSON body that holds options and a table, as `rows` or `columns`.

Where a key is repeated, the last one counts, as in most JSON parsers.
"""

from codecs import BOM_UTF8
from pathlib import Path
from typing import Any

import msgspec
from pydantic_core import from_json

from model_core.errors import InvalidInput
from model_core.values.python_values import Columns, Rows, rows_or_columns

_TABLE_FIELDS = ("rows", "columns")
# An object's members, each left as undecoded text.
top_level_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def json_object(text: bytes) -> dict[str, Any]:
    try:
        body = from_json(text.removeprefix(BOM_UTF8))
    except ValueError as error:  # it gives a line and a column, and quotes nothing
        raise InvalidInput.about("body", "invalid_request", f"Invalid JSON: {error}.") from None
    if not isinstance(body, dict):
        raise InvalidInput.about("body", "invalid_request", "The body must be a JSON object.")
    return body


def options_and_table(text: bytes) -> tuple[dict[str, Any], Rows | Columns]:
    options = json_object(text)
    rows, columns = (options.pop(name, None) for name in _TABLE_FIELDS)
    if columns is None and isinstance(rows, list):
        return options, rows_or_columns(rows)
    if rows is None and isinstance(columns, dict):
        return options, rows_or_columns(columns)
    message = (
        "Send the table as either `rows`, a list of objects, or `columns`, an object of lists."
    )
    raise InvalidInput.about("rows", "invalid_request", message)


def options_in(path: Path) -> dict[str, Any]:
    """The table is skipped over, not decoded."""
    text = path.read_bytes()
    try:
        raw = top_level_fields(text)
        return {k: msgspec.json.decode(v) for k, v in raw.items() if k not in _TABLE_FIELDS}
    except (ValueError, RecursionError, msgspec.MsgspecError):  # such as NaN in the table
        return {k: v for k, v in json_object(text).items() if k not in _TABLE_FIELDS}
