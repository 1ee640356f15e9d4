"""Python values, files and data frames as request bodies. pandas is never imported."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import orjson

from model_core.errors import InvalidInput, Problem
from model_core.values.python_values import Records, is_a, is_frame, plain, rows_or_columns

# From here, Parquet is read so much faster than JSON that it pays for importing polars.
_PARQUET_FROM_CELLS = 200_000
_JSON = {"Content-Type": "application/json"}


FilePath = str | os.PathLike[str]
Data = FilePath | Records


def json_parts(fields: Mapping[str, object]) -> dict[str, Any]:
    """A JSON body, as httpx's arguments. A field that is None is left out."""
    return {"content": _dumps(fields), "headers": _JSON}


@contextmanager
def table_parts(data: Data, options: Mapping[str, object]) -> Iterator[dict[str, Any]]:
    """A table and its options, as httpx's arguments. A file is read as it is sent."""
    file: BinaryIO
    if isinstance(data, str | os.PathLike):
        path = Path(data)  # a pipe has no length, and cannot be read again for a retry
        file = path.open("rb") if path.is_file() else BytesIO(path.read_bytes())
    elif is_frame(data) and math.prod(data.shape) >= _PARQUET_FROM_CELLS:  # type: ignore[union-attr]
        file = _parquet(data)
    else:
        yield json_parts({**options, **table_fields(data)})
        return
    with file:  # under another name, since its own may be a patient's
        yield {"data": {"options": _dumps(options).decode()}, "files": {"file": ("table", file)}}


def table_fields(data: Records) -> dict[str, object]:
    records = rows_or_columns(data)
    return {"columns" if isinstance(records, Mapping) else "rows": records}


def _parquet(frame: Any) -> BytesIO:
    import polars as pl

    from model_core.data.table import Table

    if not isinstance(frame, pl.DataFrame):
        frame = Table.of(frame).frame
    file = BytesIO()
    frame.write_parquet(file, compression="lz4", statistics=False)
    return file


def _dumps(fields: Mapping[str, object]) -> bytes:
    given = {name: value for name, value in fields.items() if value is not None}
    try:
        text = orjson.dumps(given, _plain, orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
    except orjson.JSONEncodeError as error:
        message = f"Values must be numbers, text, booleans or None. {error}."
        raise InvalidInput("invalid_cell", message) from None
    # orjson writes infinity as null, which a model could then impute.
    if b"null" in text and (problem := next(_infinities(given, "body", None), None)):
        raise InvalidInput("invalid_input", problem.message, [problem])
    return text


def _plain(value: Any) -> object:
    """What orjson does not know."""
    converted = plain(value)
    return str(value) if converted is value else converted  # timestamps, and pandas.cut's intervals


def _infinities(value: Any, field: str, index: int | None) -> Iterator[Problem]:
    message = "`{}` must be a finite number."
    if isinstance(value, float | Decimal) or is_a(value, "numpy", "floating"):
        if math.isinf(value):
            yield Problem(field, message.format(field), index)
    elif isinstance(value, Mapping):
        for name, member in value.items():
            yield from _infinities(member, str(name), index)
    elif is_a(value, "numpy", "ndarray") and value.dtype.kind != "O":
        if value.dtype.kind == "f":
            for position in (abs(value) == math.inf).ravel().nonzero()[0].tolist():
                yield Problem(field, message.format(field), position)
    elif isinstance(value, list | tuple):
        for position, member in enumerate(value):
            if not (member is None or isinstance(member, str | int)):
                yield from _infinities(member, field, position)
    elif hasattr(value, "__array__") and hasattr(value, "__len__") and not isinstance(value, str):
        yield from _infinities(_plain(value), field, index)
