"""What Python callers pass: data frames, arrays and their scalars. It imports none of them."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from decimal import Decimal
from typing import Any, Protocol

from model_core.errors import InvalidInput, Problem


class Frame(Protocol):
    """A pandas or polars data frame."""

    @property
    def columns(self) -> Any: ...

    @property
    def shape(self) -> tuple[int, int]: ...


Rows = Sequence[Mapping[str, Any]]
Columns = Mapping[str, Any]
Records = Rows | Columns | Frame


def rows_or_columns(data: object) -> Rows | Columns:
    """Checked for its shape. Each column is a sequence or an array."""
    if is_frame(data):
        return _columns(data)
    if isinstance(data, Mapping):
        columns = {name: cells_of(cells) for name, cells in data.items()}
        if not all(_is_list(cells) or getattr(cells, "ndim", 0) for cells in columns.values()):
            raise InvalidInput.about("columns", "invalid_request", "Each column must be a list.")
        return columns
    message = "Send the table as a list of objects, an object of lists, or a data frame."
    if not isinstance(data, Sequence) or not _is_list(data):
        raise InvalidInput.about("rows", "invalid_request", message)
    if not all(issubclass(kind, Mapping) for kind in set(map(type, data))):
        index = next(i for i, row in enumerate(data) if not isinstance(row, Mapping))
        raise InvalidInput("invalid_request", message, [Problem("rows", message, index)])
    return data


def plain(value: Any) -> Any:
    """With the types of numpy and pandas, at any depth, replaced by Python's own."""
    if isinstance(value, Mapping):
        return {name: plain(member) for name, member in value.items()}
    if isinstance(value := cells_of(value), list | tuple | Set):
        return list(map(plain, value))
    if is_a(value, "numpy", "floating"):
        return float(str(value))  # by way of its digits, so that a float32 2.3 stays 2.3
    if (pandas := sys.modules.get("pandas")) and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, Decimal):
        return float(value)
    return value.tolist() if hasattr(value, "tolist") else value


def is_frame(data: object) -> bool:
    return is_a(data, "pandas", "DataFrame") or is_a(data, "polars", "DataFrame")


def is_a(value: object, library: str, name: str) -> bool:
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], name))


def cells_of(series: Any) -> Any:
    """A series as an array of numbers, or else a list with None for what is missing."""
    if is_a(series, "polars", "Series"):
        is_plain = series.dtype.is_float() or (series.dtype.is_integer() and not series.has_nulls())
        return series.to_numpy() if is_plain else series.to_list()
    if not is_a(series, "pandas", "Series"):
        return series
    np = sys.modules["numpy"]
    if series.dtype.kind == "f":
        return np.ascontiguousarray(series.to_numpy(series.dtype.type, na_value=np.nan))
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iub":
        return np.ascontiguousarray(series)
    return series.astype(object).where(series.notna(), None).tolist()


def _is_list(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def _columns(frame: Any) -> Columns:
    for name, count in Counter(map(str, frame.columns)).items():
        if count > 1:
            message = f"Two columns are named `{name}`. Rename or remove one."
            raise InvalidInput.about(name, "duplicate_header", message)
    return {str(name): cells_of(frame[name]) for name in frame.columns}
