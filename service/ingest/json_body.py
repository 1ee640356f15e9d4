"""A JSON body that holds options and a table, as `rows` or `columns`.

Where a key is repeated, the last one counts, as in most JSON parsers.
"""

from codecs import BOM_UTF8
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from pydantic_core import from_json, to_json

from model_core.errors import InvalidInput
from model_core.values.python_values import Columns, Rows, rows_or_columns
from service.errors import TooLarge

# A web process parses this much in some milliseconds, whatever it holds. More goes to a worker.
LIGHT_BYTES = 1 << 20
LIGHT_VALUES = 50_000
# A body is in memory up to LIGHT_BYTES, and otherwise on the disk.
Body = bytes | Path

_TABLE_FIELDS = ("rows", "columns")
# An object's members, each left as undecoded text.
top_level_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def text_of(body: Body) -> bytes:
    return body if isinstance(body, bytes) else body.read_bytes()


def most_values(text: bytes) -> int:
    """How many values the JSON can hold, told without parsing it."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(","))) + 1


def is_light(body: Body) -> bool:
    if not isinstance(body, bytes) or len(body) > LIGHT_BYTES:
        return False
    return len(body) < LIGHT_VALUES or most_values(body) <= LIGHT_VALUES


def require_light(text: bytes) -> None:
    """For JSON that holds no table. Each value could cost the web process an error's memory."""
    if not is_light(text):
        message = (
            f"Apart from a table, a request may hold {LIGHT_BYTES:,} bytes of JSON, and "
            f"{LIGHT_VALUES:,} values. Send less at a time."
        )
        raise TooLarge("body_too_large", message)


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


def options_in(body: Body) -> dict[str, Any]:
    """The table is skipped over, not decoded."""
    text = text_of(body)
    try:
        raw = top_level_fields(text)
        options = {k: msgspec.json.decode(v) for k, v in raw.items() if k not in _TABLE_FIELDS}
    except ValueError, RecursionError, msgspec.MsgspecError:  # such as NaN in the table
        options = {k: v for k, v in json_object(text).items() if k not in _TABLE_FIELDS}
    require_light(to_json(options))
    return options
