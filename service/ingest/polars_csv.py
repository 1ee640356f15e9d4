"""Delimited text whose rows all have one width, parsed by polars a few megabytes at a time.

Numbers go straight into one matrix, which training can often use as it is. Neither the whole file
nor a second copy of its numbers is ever in memory.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from model_core.arrays import Floats
from model_core.data.table import check_size
from model_core.parallel import map_blocks
from service.ingest.text import Text, blocks, codes, take

_EMPTY_LINE = re.compile(rb"\n(?=\r?\n)")


class IrregularError(Exception):
    """polars may not read this text as the `csv` module does."""


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    width: int
    numbers: Mapping[int, str]
    """The columns that begin as plain numbers, and the missing marker to expect in each."""
    decimal_comma: bool


@dataclass(frozen=True)
class _Part:
    """A run of whole rows."""

    span: slice
    lines: int
    delimiters: int
    quotes: int


def read_regular(text: Text, start: int, dialect: Dialect) -> tuple[list[pl.Series], Floats]:
    """The columns from byte `start` on, and the matrix that those of numbers are views of."""
    if text[start - 1 : start] != b"\n":
        raise IrregularError
    parts = _parts(text, start, dialect)
    firsts = np.cumsum([0, *(part.lines for part in parts)]).tolist()
    matrix = np.empty((len(dialect.numbers), firsts[-1]))

    def read(index: int) -> tuple[int, dict[int, pl.Series]]:
        columns = _read_part(_load(text, parts[index]), parts[index], dialect)
        height, first = len(columns[0]), firsts[index]
        for row, position in zip(matrix, dialect.numbers, strict=True):
            if columns[position].dtype == pl.Float64:
                row[first : first + height] = columns.pop(position).to_numpy()
        return height, columns

    heights, texts = zip(*map_blocks(read, range(len(parts))), strict=True)
    rows = 0
    for first, height in zip(firsts, heights, strict=False):
        if rows < first:  # line breaks within cells left a gap
            matrix[:, rows : rows + height] = matrix[:, first : first + height]
        rows += height
    columns = dict(zip(dialect.numbers, map(pl.Series, matrix[:, :rows]), strict=True))

    # A column with a word in any part is text in all of them.
    worded = set[int]().union(*texts)
    for part, found in zip(parts, texts, strict=True):
        if lacking := worded - found.keys():
            found |= _parse(_load(text, part), dialect, {}, only=lacking)
    columns |= {position: pl.concat([found[position] for found in texts]) for position in worded}
    return [columns[position] for position in range(dialect.width)], matrix[:, :rows]


def _parts(text: Text, start: int, dialect: Dialect) -> list[_Part]:
    def count(span: slice, character: str) -> int:
        if text.find(character.encode(), span.start, span.stop) < 0:
            return 0
        return int(np.count_nonzero(codes(text, span) == ord(character)))

    def measure(span: slice) -> _Part:
        data = codes(text, span)
        if returns := count(span, "\r"):
            ends = np.count_nonzero((data[:-1] == ord("\r")) & (data[1:] == ord("\n")))
            if ends < returns:
                raise IrregularError
        lines = count(span, "\n") + int(data[-1] != ord("\n"))
        return _Part(span, lines, count(span, dialect.delimiter), count(span, '"'))

    parts: list[_Part] = []
    for part in map_blocks(measure, blocks(text, start)):
        if parts and parts[-1].quotes % 2:  # the cut fell within a quoted cell
            last = parts.pop()
            part = _Part(
                slice(last.span.start, part.span.stop),
                last.lines + part.lines,
                last.delimiters + part.delimiters,
                last.quotes + part.quotes,
            )
        parts.append(part)
    lines = sum(part.lines for part in parts)
    if any(part.quotes for part in parts):
        if lines * dialect.width > 4 * len(text):
            raise IrregularError  # polars would pad every short line to the full width
        lines = min(lines, sum(part.delimiters for part in parts) // max(1, dialect.width - 1) + 1)
    check_size(lines, dialect.width, "file")
    if not parts:
        raise IrregularError
    return parts


def _load(text: Text, part: _Part) -> bytes:
    """Starts at the previous line end, so that polars never mistakes a row for a gzip header."""
    data = take(text, slice(part.span.start - 1, part.span.stop))
    return data if data.endswith(b"\n") else data + b"\n"  # or a last, empty cell would not count


def _read_part(data: bytes, part: _Part, dialect: Dialect) -> dict[int, pl.Series]:
    if part.quotes and not _quotes_enclose_cells(data, dialect.delimiter):
        raise IrregularError
    try:
        columns = _parse(data, dialect, dialect.numbers)
    except IrregularError:
        columns = _parse(data, dialect, {})
        columns |= {p: _as_numbers(columns[p], p, dialect) for p in dialect.numbers}
    delimiters, height = part.delimiters, len(columns[0])
    if part.quotes:
        for series in (series for series in columns.values() if series.dtype == pl.String):
            delimiters -= int(series.str.count_matches(dialect.delimiter, literal=True).sum())
    # polars silently pads a short row, so count the delimiters to find one.
    if shortfall := (dialect.width - 1) * height - delimiters:
        empty_lines = len(_EMPTY_LINE.findall(data))
        if shortfall != (dialect.width - 1) * empty_lines or height < part.lines:
            raise IrregularError
    return columns


def _quotes_enclose_cells(data: bytes, delimiter: str) -> bool:
    """polars makes something of any other quote, where the `csv` module keeps or refuses it."""
    characters = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(characters == ord('"'))
    is_edge = np.isin(np.arange(256), list(f'{delimiter}"\r\n'.encode()))
    outside = np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])
    return len(quotes) % 2 == 0 and bool(is_edge[characters[outside]].all())


def _as_numbers(texts: pl.Series, position: int, dialect: Dialect) -> pl.Series:
    """The cells as numbers if all are plain ones, else as they are."""
    cells = texts.replace(dialect.numbers[position], None)
    cells = cells.str.replace(",", ".", literal=True) if dialect.decimal_comma else cells
    numbers = cells.cast(pl.Float64, strict=False)
    return numbers if numbers.null_count() == cells.null_count() else texts


def _parse(
    data: bytes, dialect: Dialect, numbers: Mapping[int, str], only: Collection[int] | None = None
) -> dict[int, pl.Series]:
    try:
        frame = pl.read_csv(
            data,
            skip_lines=1,
            has_header=False,
            separator=dialect.delimiter,
            quote_char='"' if b'"' in data else None,
            schema={
                str(i): pl.Float64 if i in numbers else pl.String for i in range(dialect.width)
            },
            columns=None if only is None else sorted(only),
            null_values={str(i): marker for i, marker in numbers.items() if marker} or None,
            decimal_comma=dialect.decimal_comma,
        )
    except pl.exceptions.PolarsError, pl.exceptions.PanicException:
        raise IrregularError from None
    return {int(series.name): series for series in frame}
