"""Python values, files and data frames as request bodies. pandas is never imported."""

import math
import os
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, Protocol

import orjson

from model_core.errors import InvalidInput, Problem

# From here, Parquet is read so much faster than JSON that it pays for importing polars.
_PARQUET_FROM_CELLS = 200_000
_JSON = {"Content-Type": "application/json"}


class Frame(Protocol):
    """A pandas or polars data frame."""

    @property
    def columns(self) -> Any: ...

    @property
    def shape(self) -> tuple[int, int]: ...


FilePath = str | os.PathLike[str]
# Rows, `{column: values}`, or a frame.
Records = Sequence[Mapping[str, Any]] | Mapping[str, Any] | Frame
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
    elif _is_frame(data) and math.prod(data.shape) >= _PARQUET_FROM_CELLS:  # type: ignore[union-attr]
        file = _parquet(data)
    else:
        yield json_parts({**options, **table_fields(data)})
        return
    with file:  # under another name, since its own may be a patient's
        yield {"data": {"options": _dumps(options).decode()}, "files": {"file": ("table", file)}}


def table_fields(data: Records) -> dict[str, object]:
    if _is_frame(data):
        return {"columns": _columns(data)}
    if isinstance(data, Mapping):
        return {"columns": data}
    if isinstance(data, Sequence) and not isinstance(data, str | bytes):
        return {"rows": data}
    raise TypeError("Expected a list of dicts, a dict of columns, or a pandas or polars DataFrame.")


def _is_frame(data: object) -> bool:
    return _is_a(data, "pandas", "DataFrame") or _is_a(data, "polars", "DataFrame")


def _is_a(value: object, library: str, name: str) -> bool:
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], name))


def _columns(frame: Any) -> dict[str, Any]:
    for name, count in Counter(map(str, frame.columns)).items():
        if count > 1:
            message = f"Two columns are named `{name}`. Rename or remove one."
            raise InvalidInput.about(name, "duplicate_header", message)
    return {str(name): _cells(frame[name]) for name in frame.columns}


def _cells(series: Any) -> Any:
    """An array if the column is plain numbers, else a list with None for what is missing."""
    import numpy as np

    if _is_a(series, "polars", "Series"):
        is_plain = series.dtype.is_float() or (series.dtype.is_integer() and not series.has_nulls())
        return series.to_numpy() if is_plain else series.to_list()
    if series.dtype.kind == "f":
        return np.ascontiguousarray(series.to_numpy(series.dtype.type, na_value=np.nan))
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iub":
        return np.ascontiguousarray(series)
    return series.astype(object).where(series.notna(), None).tolist()


def _parquet(frame: Any) -> BytesIO:
    import polars as pl

    from model_core.data.series import to_series

    if not isinstance(frame, pl.DataFrame):
        columns = _columns(frame)
        for name, cells in columns.items():
            if isinstance(cells, list):  # through JSON's types, as a small frame would go
                columns[name] = to_series(orjson.loads(_dumps({name: cells}))[name])
        frame = pl.DataFrame(columns)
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
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    if _is_a(value, "pandas", "Series") or _is_a(value, "polars", "Series"):
        return _cells(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, Set):
        return list(value)
    # numpy's rarer types; and timestamps, durations and the intervals of `pandas.cut`.
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _infinities(value: Any, field: str, index: int | None) -> Iterator[Problem]:
    message = "`{}` must be a finite number."
    if isinstance(value, float | Decimal) or _is_a(value, "numpy", "floating"):
        if math.isinf(value):
            yield Problem(field, message.format(field), index)
    elif isinstance(value, Mapping):
        for name, member in value.items():
            yield from _infinities(member, str(name), index)
    elif _is_a(value, "numpy", "ndarray") and value.dtype.kind != "O":
        if value.dtype.kind == "f":
            for position in (abs(value) == math.inf).ravel().nonzero()[0].tolist():
                yield Problem(field, message.format(field), position)
    elif isinstance(value, list | tuple):
        for position, member in enumerate(value):
            if not (member is None or isinstance(member, str | int)):
                yield from _infinities(member, field, position)
    elif hasattr(value, "__array__") and hasattr(value, "__len__") and not isinstance(value, str):
        yield from _infinities(_plain(value), field, index)
