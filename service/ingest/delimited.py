"""CSV and its kin. polars reads a regular file; the `csv` module reads, or faults, any other."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
import polars as pl

from model_core.data.preview_records import Reading
from model_core.data.series import marks_shown
from model_core.data.table import Table, cell_error, check_size
from model_core.errors import MAX_PROBLEMS, InvalidInput, LimitExceeded, Problem
from model_core.values.markers import is_marker
from model_core.values.numbers import PLAIN, Mark
from service.ingest.format_options import FormatOptions
from service.ingest.layout import HEAD_ROWS, Row, build_table, filled, find_header, is_note
from service.ingest.polars_csv import Dialect, IrregularError, read_regular
from service.ingest.refusals import unknown_encoding, unreadable
from service.ingest.text import Text

_LONGEST_LINE = 8 << 20
_LINE = re.compile(rb"(?=(?s:.))[^\r\n]{0,%d}+(?:\r\n?|\n)?" % _LONGEST_LINE)
_DELIMITERS = "\t;|,"  # the first wins a tie: commas may be decimal marks
_SEP_LINE = re.compile(rb'"?sep=([^\w\r\n"\x80-\xff])"?[,;\t]*\r?\n', re.IGNORECASE)
_HEAD_BYTES = 1 << 20
_BATCH_CELLS = 200_000
_LONGEST_CELL = 1 << 20

csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))


def read_delimited(text: Text, options: FormatOptions, *, verbatim: bool) -> Table:
    if not _has(text, b"\n"):
        text = bytes(text).replace(b"\r", b"\n")
    if b"\0" in text[:_HEAD_BYTES]:
        raise unknown_encoding()
    if re.match(rb"\s*<(\?xml|!doctype|html|table)", text, re.I):
        raise unreadable("The file is not a table in a known format. Save it as CSV or xlsx.")
    delimiter = options.delimiter
    if hint := _SEP_LINE.match(text):  # a spreadsheet neither shows nor counts this line
        delimiter, text = delimiter or hint[1].decode(), text[hint.end() :]
    delimiter = delimiter or max(_DELIMITERS, key=lambda choice: _regularity(text, choice))

    head = list(islice(_records(text, delimiter), HEAD_ROWS))
    header = find_header(head)
    headers, width = head[header], len(head[header])
    check_size(0, width, "file")
    sample = [row for row in head[header + 1 :] if len(row) == width]
    shown = marks_shown(pl.Series([cell for row in sample for cell in row], dtype=pl.String))
    decimal = options.decimal or _decimal_mark(shown, text, delimiter)
    # polars takes a point for a decimal mark even when told that the mark is a comma.
    direct = not verbatim and (decimal == "." or not _has(text, b"."))
    numbers = _number_columns(sample, decimal) if direct else {}

    columns = matrix = None
    if delimiter != " ":
        dialect = Dialect(delimiter, width, numbers, decimal == "," and delimiter != ",")
        with suppress(IrregularError):
            columns, matrix = read_regular(text, _end_of(head[: header + 1], text), dialect)
    columns = columns or _read_irregular(text, delimiter, header, headers)
    return build_table(
        headers,
        columns,
        np.arange(len(columns[0])) + header + 2,
        matrix=matrix,
        reading=Reading(format="text", delimiter=delimiter, decimal=decimal, header_row=header + 1),
        decimal_is_certain=delimiter == "," and decimal == ".",
        parsed_markers=frozenset(marker.strip().casefold() for marker in numbers.values()),
    )


def _has(text: Text, part: bytes) -> bool:
    return text.find(part, 0) >= 0


def _end_of(top: Sequence[Row], text: Text) -> int:
    """The byte at which these first rows end."""
    count = len(top) + sum(len(re.findall(r"\r\n?|\n", cell)) for row in top for cell in row)
    return max(line.end() for line in islice(_LINE.finditer(text), count))


def _lines(text: Text, errors: str) -> Iterator[str]:
    for line in _LINE.finditer(text):
        if len(line[0]) >= _LONGEST_LINE:
            message = f"A line may hold at most {_LONGEST_LINE >> 20} MB. Give each row its own."
            raise LimitExceeded.about("file", "too_many_columns", message)
        yield line[0].decode(errors=errors)


def _reader(text: Text, delimiter: str, *, strict: bool) -> Iterator[list[str]]:
    lines = _lines(text, "strict" if strict else "replace")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _records(text: Text, delimiter: str) -> Iterator[list[str]]:
    number = 0
    try:
        for number, row in enumerate(_reader(text, delimiter, strict=True), 1):  # noqa: B007
            yield row
    except UnicodeError:
        raise unknown_encoding() from None
    except csv.Error:
        message = (
            "A quoted cell is not closed where it should be, or is over a million characters long. "
            'Inside quotes, write a quote twice ("").'
        )
        raise cell_error(
            "bad_quote", "file", message, np.array([number + 1]), in_file=True
        ) from None


def _regularity(text: Text, delimiter: str) -> int:
    """How many of the first rows this delimiter cuts into the same number of cells."""
    try:
        rows = list(islice(_reader(text[:_HEAD_BYTES], delimiter, strict=False), HEAD_ROWS))
    except csv.Error:
        return 0
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.values(), default=0) + widths.total() + (delimiter == "," and not widths)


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
        if len(others) <= 1 and others != cells and all(map(is_marker, others)):
            found[position] = others.pop() if others else ""
    usual = next(filter(None, found.values()), "")
    return {position: marker or usual for position, marker in found.items()}


def _read_irregular(text: Text, delimiter: str, header: int, headers: Row) -> list[pl.Series]:
    width = len(headers)
    records = _even_rows(_records(text, delimiter), header, headers)
    schema = {str(position): pl.String for position in range(width)}
    frames, count = [pl.DataFrame(schema=schema)], 0
    while batch := list(islice(records, _BATCH_CELLS // width + 1)):
        check_size(count := count + len(batch), width, "file")
        frames.append(pl.DataFrame(list(zip(*batch, strict=True)), schema=schema, orient="col"))
    return [series.replace("", None) for series in pl.concat(frames)]


def _even_rows(records: Iterator[list[str]], header: int, headers: Row) -> Iterator[Row]:
    """The rows below the header, all of its width. Ragged ones are refused at the end."""
    width = len(headers)
    named = max(position for position, name in enumerate(headers, 1) if name.strip())
    problems: list[Problem] = []
    notes: list[Problem] = []  # short rows, which are faults unless they end the file
    usual, gap = 0, False
    for number, row in enumerate(islice(records, header + 1, None), header + 2):
        if not filled(row):
            gap = True
            yield [""] * width
            continue
        usual = usual or len(row)
        # Some programs end every line but the header with a delimiter, or only the header.
        fits = len(row) == width or (len(row) == usual >= named and not filled(row[width:]))
        if fits:
            problems += notes
            notes, gap = [], False
            yield row if len(row) == width else (row + [""] * width)[:width]
            continue
        message = (
            f"Row {number} has {len(row)} cells, but the header has {width}. Add or remove cells, "
            "put quotes around any cell that holds the delimiter, or set `delimiter`."
        )
        (notes if gap and is_note(row) else problems).append(Problem("file", message, row=number))
        if len(problems) + len(notes) >= MAX_PROBLEMS:
            problems += notes
            break
    if problems:
        raise InvalidInput("ragged_rows", problems[0].message, problems)
