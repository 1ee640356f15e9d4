"""One column's cells as values. The table knows its notation; the vocabulary, their meaning."""

import math

import numpy as np
import polars as pl

from model_core.arrays import Floats, Mask
from model_core.data.faults import Fault
from model_core.data.series import marks_shown, spellings
from model_core.data.table import Table
from model_core.errors import Remedy
from model_core.values.numbers import AMBIGUOUS, OTHER_MARK, is_ambiguous, parse_number
from model_core.values.vocabulary import Vocabulary

_DECIMAL_MARKS = [
    Remedy(f"1{mark}234 is a little over one", {"decimal": mark}) for mark in OTHER_MARK
]


def read_cells(table: Table, name: str, vocabulary: Vocabulary, unit: str = "") -> Floats:
    """A number may be followed by its declared `unit`. The array may be read-only."""
    series, labels = table.columns[name], table.codes.get(name, {})
    if series.dtype.is_float() or (series.dtype.is_numeric() and not vocabulary.has_codes):
        return vocabulary.read_numbers(series.cast(pl.Float64).to_numpy())
    only = table.decimal if table.decimal_is_certain else None

    def read(text: str) -> float:
        value = vocabulary.read(text)
        if text in labels and not math.isfinite(value):  # the model may know the code instead
            return value if math.isinf(by_code := vocabulary.read(labels[text])) else by_code
        if not math.isinf(value) or vocabulary.has_codes:
            return value
        number = parse_number(text, only or (table.decimal if is_ambiguous(text) else None))
        return value if number is None else vocabulary.read(number)

    def read_each(texts: pl.Series) -> Floats:
        distinct, codes = spellings(texts)
        return np.array([read(text) for text in distinct])[codes]

    texts = series.cast(pl.String)
    if not vocabulary.expects_numbers:
        return read_each(texts)
    if unit:
        texts = texts.str.strip_chars().str.strip_suffix(unit)
    plain = texts if only == "." else _with_points(table, texts.str.strip_chars())
    numbers = plain.cast(pl.Float64, strict=False).to_numpy(writable=True)
    others = np.flatnonzero(~np.isfinite(numbers))
    values = vocabulary.read_numbers(numbers)
    if len(others) > texts.null_count():
        values[others] = read_each(texts.gather(others))
    return values


def percentages(table: Table, name: str, unread: Mask) -> Fault | None:
    """Those among the cells that could not be read. 90% may be meant as 90 or as 0.9."""
    places = np.flatnonzero(unread)
    texts = table.columns[name].gather(places).cast(pl.String)
    places = places[texts.str.contains(r"^[\s\d.,+-]*\d\s*%\s*$").fill_null(False).to_numpy()]
    message = (
        f"`{name}` is written as a percentage, which can be read in two ways: 90% as 90, or as "
        "0.9. Write plain numbers, or train with `%` as its `unit`."
    )
    return Fault("mixed_column", name, message, table.rows[places]) if places.size else None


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
            rows = np.flatnonzero(ambiguous.to_numpy())
            raise table.refusal("ambiguous_number", texts.name, message, rows, *_DECIMAL_MARKS)
        texts = texts.str.replace(OTHER_MARK[mark], "", literal=True).zip_with(ambiguous, texts)
    return texts.str.replace(",", ".", literal=True)
