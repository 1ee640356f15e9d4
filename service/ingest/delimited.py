"""CSV and its kin. polars reads a regular file; the `csv` module reads, or faults, any other."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
import polars as pl

from model_core.data.faults import row_error
from model_core.data.headers import column_names
from model_core.data.preview_records import Reading
from model_core.data.series import marks_shown
from model_core.data.table import Table, check_size
from model_core.values.markers import is_marker
from model_core.values.names import Names
from model_core.values.numbers import DIGIT_CODE, PLAIN, Mark
from service.ingest.csv_rows import csv_records, end_of, quote_fault, read_irregular
from service.ingest.delimiters import HEAD_BYTES, find_delimiter, has_row_names
from service.ingest.format_options import FormatOptions
from service.ingest.formats import SIGNATURE_BYTES, refuse_other_formats
from service.ingest.layout import HEAD_ROWS, Row, build_table, find_header, titles
from service.ingest.polars_csv import Dialect, IrregularError, read_regular
from service.ingest.refusals import unknown_encoding
from service.ingest.text import Text

_SEP_LINE = re.compile(rb'"?sep=([^\w\r\n"\x80-\xff])"?[,;\t]*\r?\n', re.IGNORECASE)


def read_delimited(
    text: Text, options: FormatOptions, categories: Collection[str], *, verbatim: bool
) -> Table:
    if not _has(text, b"\n"):
        text = bytes(text).replace(b"\r", b"\n")
    if b"\0" in text[:HEAD_BYTES]:
        raise unknown_encoding()
    refuse_other_formats(text[:SIGNATURE_BYTES])  # it may have been UTF-16 until now
    delimiter = options.delimiter
    if hint := _SEP_LINE.match(text):  # a spreadsheet neither shows nor counts this line
        delimiter, text = delimiter or hint[1].decode(), text[hint.end() :]
    delimiter = delimiter or find_delimiter(text)

    misquoted: list[int] = []
    head = list(islice(csv_records(text, delimiter, misquoted), HEAD_ROWS))
    if has_row_names(head, text):
        head[0].insert(0, "")
    header = find_header(head)
    if header + 1 in misquoted:
        raise row_error([quote_fault(misquoted)])
    headers, width = head[header], len(head[header])
    check_size(0, width, "file")
    sample = [row for row in head[header + 1 :] if len(row) == width]
    shown = marks_shown(pl.Series([cell for row in sample for cell in row], dtype=pl.String))
    decimal = options.decimal or _decimal_mark(shown, text, delimiter)
    # polars takes a point for a decimal mark even when told that the mark is a comma.
    direct = not verbatim and (decimal == "." or not _has(text, b"."))
    numbers = _number_columns(sample, decimal) if direct else {}
    names = list(column_names(headers))
    for name in filter(None, map(Names(names).find, categories)):
        numbers.pop(names.index(name), None)

    columns = matrix = None
    if delimiter != " ":
        dialect = Dialect(delimiter, width, numbers, decimal == "," and delimiter != ",")
        with suppress(IrregularError):
            columns, matrix = read_regular(text, end_of(head[: header + 1], text), dialect)
    columns, faults = (columns, []) if columns else read_irregular(text, delimiter, header, headers)
    reading = Reading(
        format="text",
        delimiter=delimiter,
        decimal=decimal,
        header_row=header + 1,
        skipped_rows=titles(head, header),
    )
    return build_table(
        headers,
        columns,
        np.arange(len(columns[0])) + header + 2,
        reading,
        faults,
        matrix=matrix,
        decimal_is_certain=delimiter == "," and decimal == ".",
        parsed_markers=frozenset(marker.strip().casefold() for marker in numbers.values()),
    )


def _has(text: Text, part: bytes) -> bool:
    return text.find(part, 0) >= 0


def _decimal_mark(shown: set[Mark], text: Text, delimiter: str) -> Mark | None:
    if shown:
        return next(iter(shown)) if len(shown) == 1 else None
    # Between commas, a number with a comma of either kind would have to be quoted.
    no_commas = not _has(text, b'"') or not re.search(rb'" *[+-]?[0-9.]+,[0-9][0-9.,]* *"', text)
    return "." if delimiter == "," and no_commas else None


def _number_columns(sample: Sequence[Row], decimal: Mark | None) -> dict[int, str]:
    """The columns that polars can parse by itself, and the missing marker to expect in each."""
    found, plain = {}, PLAIN[decimal or "."]
    for position, column in enumerate(zip(*sample, strict=True)):
        cells = set(column) - {""}
        others = {cell for cell in cells if not plain.fullmatch(cell.lstrip(" "))}
        is_code = any(DIGIT_CODE.match(cell) for cell in cells)
        if len(others) <= 1 and others != cells and all(map(is_marker, others)) and not is_code:
            found[position] = others.pop() if others else ""
    usual = next(filter(None, found.values()), "")
    return {position: marker or usual for position, marker in found.items()}
