"""Python values as polars columns, and polars columns as their distinct spellings."""

from contextlib import suppress
from types import NoneType

import numpy as np
import polars as pl

from model_core.arrays import Ints
from model_core.values.levels import level_text
from model_core.values.numbers import LONG_CODE, WRITTEN, Mark
from model_core.values.python_values import plain
from model_core.values.vocabulary import Cells

_PLAIN = {str, int, float, bool}


def to_series(cells: Cells) -> pl.Series:
    """Numbers or booleans if every cell is one, else text. `TypeError` for a nested value."""
    if isinstance(cells, np.ndarray) and cells.ndim == 1 and cells.dtype.kind in "iufb":
        series = pl.Series(cells)
        return widened(series) if series.dtype.is_float() and cells.itemsize < 8 else series
    cells = list(cells)
    if not (kinds := set(map(type, cells)) - {NoneType}) <= _PLAIN:
        cells = list(map(plain, cells))
        kinds = set(map(type, cells)) - {NoneType}
    with suppress(OverflowError, TypeError):  # an integer too long for 64 bits is kept as text
        if kinds == {int}:
            return pl.Series(cells, dtype=pl.Int64)
        if kinds and kinds <= {int, float}:
            return pl.Series(cells, dtype=pl.Float64)
    if kinds == {bool}:
        return pl.Series(cells, dtype=pl.Boolean)
    return pl.Series(cells if kinds <= {str} else list(map(cell_text, cells)), dtype=pl.String)


def widened[Column: (pl.Series, pl.Expr)](narrow: Column) -> Column:
    """Floats as float64, by way of their digits, so that 2.3 stays 2.3."""
    return narrow.cast(pl.String).cast(pl.Float64)


def without_false_decimals(series: pl.Series) -> pl.Series:
    """Some programs store 63 as 63.0, but show it, and should get it back, as 63."""
    if series.dtype != pl.Float64:
        return series
    whole = series.cast(pl.Int64, strict=False)
    return whole if whole.eq_missing(series).all() and (whole.abs() < LONG_CODE).all() else series


def is_nested(cell: object) -> bool:
    return isinstance(cell, list | dict)


def cell_text(cell: object) -> str | None:
    if is_nested(cell):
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
    if series.dtype.is_float():
        numbers, codes = np.unique(series.cast(pl.Float64).to_numpy(), return_inverse=True)
        return ["" if np.isnan(value) else level_text(value) for value in numbers.tolist()], codes
    texts = series.cast(pl.String).fill_null("")
    distinct = texts.unique(maintain_order=True)
    codes = texts.cast(pl.Enum(distinct)).to_physical().to_numpy()
    return distinct.to_list(), codes.astype(np.intp)


def spread(series: pl.Series, count: int) -> pl.Series:
    """About `count` cells, taken evenly from the whole column."""
    return series if len(series) <= count else series.gather_every(len(series) // count | 1)


def marks_shown(texts: pl.Series) -> set[Mark]:
    """The decimal marks of the cells that can be read in only one way."""
    texts = texts.str.strip_chars()
    point, comma = (texts.str.contains(grammar.pattern) for grammar in WRITTEN.values())
    only: dict[Mark, pl.Series] = {".": point & ~comma, ",": comma & ~point}
    return {mark for mark, cells in only.items() if cells.any()}
