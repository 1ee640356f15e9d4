"""One column's cells as values. The table knows its notation; the vocabulary, their meaning."""

import math

import numpy as np
import polars as pl

from model_core.arrays import Floats
from model_core.data.series import marks_shown, spellings
from model_core.data.table import Table
from model_core.values.numbers import AMBIGUOUS, OTHER_MARK, is_ambiguous, parse_number
from model_core.values.vocabulary import Vocabulary


def read_cells(table: Table, name: str, vocabulary: Vocabulary) -> Floats:
    """The array may be read-only."""
    series = table.columns[name]
    if series.dtype.is_numeric():
        return vocabulary.read_numbers(series.cast(pl.Float64).to_numpy())
    only = table.decimal if table.decimal_is_certain else None

    def read(text: str) -> float:
        if not math.isinf(value := vocabulary.read(text)):
            return value
        number = parse_number(text, only or (table.decimal if is_ambiguous(text) else None))
        return value if number is None else vocabulary.read(number)

    def read_each(texts: pl.Series) -> Floats:
        distinct, codes = spellings(texts)
        return np.array([read(text) for text in distinct])[codes]

    texts = series.cast(pl.String)
    if not vocabulary.expects_numbers:
        return read_each(texts)
    plain = texts if only == "." else _with_points(table, texts.str.strip_chars())
    numbers = plain.cast(pl.Float64, strict=False).to_numpy(writable=True)
    others = np.flatnonzero(~np.isfinite(numbers))
    values = vocabulary.read_numbers(numbers)
    if len(others) > texts.null_count():
        values[others] = read_each(texts.gather(others))
    return values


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
