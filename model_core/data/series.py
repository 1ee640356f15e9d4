"""Python values as polars columns, and polars columns as their distinct spellings."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from types import NoneType
from typing import Any

import numpy as np
import polars as pl

from model_core.arrays import Ints
from model_core.values.levels import level_text

SCALARS = (NoneType, str, int, float, date, time, timedelta, np.generic)


def to_series(cells: Sequence[Any]) -> pl.Series:
    """Numbers or booleans if every cell is one, else text. `TypeError` for a nested value."""
    kinds = set(map(type, cells)) - {NoneType}
    with suppress(OverflowError, TypeError):  # an integer too long for 64 bits is kept as text
        if kinds == {int}:
            return pl.Series(cells, dtype=pl.Int64)
        if kinds and kinds <= {int, float}:
            return pl.Series(cells, dtype=pl.Float64)
    if kinds == {bool}:
        return pl.Series(cells, dtype=pl.Boolean)
    return pl.Series(cells if kinds <= {str} else list(map(cell_text, cells)), dtype=pl.String)


def cell_text(cell: object) -> str | None:
    if isinstance(cell, np.generic):
        cell = cell.item()
    if not isinstance(cell, SCALARS):
        raise TypeError("a cell holds one value")
    if cell is None or isinstance(cell, str):
        return cell
    if not isinstance(cell, int | float):
        return str(cell)
    text = level_text(cell)
    # A fourth decimal keeps a stored 1.234 from being taken for a thousand and more.
    return text + "0" if text[-4:-3] == "." and 1 <= abs(cell) < 1000 else text


def spellings(series: pl.Series) -> tuple[list[str], Ints]:
    """The distinct cells as text, and each row's position among them. A null is ""."""
    if series.dtype.is_numeric():
        numbers, codes = np.unique(series.cast(pl.Float64).to_numpy(), return_inverse=True)
        return ["" if np.isnan(value) else level_text(value) for value in numbers.tolist()], codes
    texts = series.cast(pl.String).fill_null("")
    distinct = texts.unique(maintain_order=True)
    return distinct.to_list(), texts.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(
        np.intp
    )


def spread(series: pl.Series, count: int) -> pl.Series:
    """About `count` cells, taken evenly from the whole column."""
    return series if len(series) <= count else series.gather_every(len(series) // count | 1)
