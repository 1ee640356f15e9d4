"""One column's cells as numbers, or as positions among known levels."""

import re
from collections.abc import Collection, Mapping

import numpy as np
import polars as pl

from model_core.arrays import Floats
from model_core.data.series import spellings
from model_core.data.table import Table
from model_core.model.inputs import MISSING, UNREADABLE
from model_core.model.record import Label
from model_core.values.levels import level_key, level_number
from model_core.values.markers import MARKERS
from model_core.values.numbers import AMBIGUOUS, OTHER_MARK, marks_shown, parse_number


def read_numbers(table: Table, name: str, missing_values: Collection[Label] = ()) -> Floats:
    """A column as numbers, with `MISSING` and `UNREADABLE`. The array may be read-only."""
    series = table.columns[name]
    missing = set(map(level_key, missing_values))
    if series.dtype.is_numeric():
        numbers = series.cast(pl.Float64).to_numpy()
    else:
        numbers = _parse(table, series.cast(pl.String), missing | MARKERS)
    if codes := [code for code in map(level_number, missing) if code is not None]:
        return np.where(np.isin(numbers, codes), MISSING, numbers)
    return numbers


def _parse(table: Table, texts: pl.Series, missing: Collection[str]) -> Floats:
    only = table.decimal if table.decimal_is_certain else None
    plain = texts if only == "." else _with_points(table, texts.str.strip_chars())
    numbers = plain.cast(pl.Float64, strict=False).to_numpy(writable=True)
    odd = np.flatnonzero(~np.isfinite(numbers))
    if len(odd) > texts.null_count():

        def read(text: str) -> float:
            if level_key(text) in missing:
                return MISSING
            # A lone 1,234 reaches here only if the mark is certain, or in unusual type.
            number = parse_number(text, only or (table.decimal if _is_ambiguous(text) else None))
            return UNREADABLE if number is None else number

        distinct, codes = spellings(texts.gather(odd))
        numbers[odd] = np.array([read(text) for text in distinct])[codes]
    return numbers


def _is_ambiguous(text: str) -> bool:
    return re.match(AMBIGUOUS, text.strip().lstrip("'\N{MINUS SIGN}\N{EN DASH}")) is not None


def _with_points(table: Table, texts: pl.Series) -> pl.Series:
    """Simple numbers respelled with a decimal point. Other cells will fail the cast."""
    if table.decimal_is_certain:
        return texts.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    ambiguous = texts.str.contains(AMBIGUOUS).fill_null(False)
    if ambiguous.any():
        shown = marks_shown(texts)
        mark = shown.pop() if len(shown) == 1 else None if shown else table.decimal
        if mark is None:
            message = (
                f"`{texts.name}` has numbers with three digits after a point or comma, which may "
                'be decimals or thousands. Set `decimal` to "." or ",".'
            )
            raise table.refusal(
                "ambiguous_number", texts.name, message, np.flatnonzero(ambiguous.to_numpy())
            )
        texts = texts.str.replace(OTHER_MARK[mark], "", literal=True).zip_with(ambiguous, texts)
    return texts.str.replace(",", ".", literal=True)


def match_levels(table: Table, name: str, positions: Mapping[str, float]) -> Floats:
    """A column as the positions of its `level_key`s, with `MISSING` and `UNREADABLE`."""

    def read(text: str) -> float:
        key = level_key(text)
        if key not in positions and parse_number(text) is not None:
            number = parse_number(text, table.decimal)
            key = key if number is None else level_key(number)
        return positions.get(key, MISSING if key in MARKERS else UNREADABLE)

    distinct, codes = spellings(table.columns[name])
    return np.array([read(text) for text in distinct])[codes]
