"""CSV and its kin. polars reads a regular file; the `csv` module reads, or faults, any other."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
import polars as pl

from model_core.data.faults import Fault, cell_error, row_error
from model_core.data.headers import column_names
from model_core.data.identifiers import names_people
from model_core.data.preview_records import Reading
from model_core.data.series import marks_shown
from model_core.data.table import Table, check_size
from model_core.errors import MAX_PROBLEMS, LimitExceeded
from model_core.values.markers import is_marker
from model_core.values.names import Names, plural
from model_core.values.numbers import DIGIT_CODE, PLAIN, Mark, plain_number
from service.ingest.format_options import FormatOptions
from service.ingest.formats import SIGNATURE_BYTES, refuse_other_formats
from service.ingest.layout import HEAD_ROWS, Row, build_table, filled, find_header, titles
from service.ingest.polars_csv import Dialect, IrregularError, read_regular
from service.ingest.refusals import unknown_encoding
from service.ingest.text import Text

_LONGEST_LINE = 8 << 20
_LINE = re.compile(rb"(?=(?s:.))[^\r\n]{0,%d}+(?:\r\n?|\n)?" % _LONGEST_LINE)
_DELIMITERS = "\t;|,"  # the first wins a tie: commas may be decimal marks
_SEP_LINE = re.compile(rb'"?sep=([^\w\r\n"\x80-\xff])"?[,;\t]*\r?\n', re.IGNORECASE)
_HEAD_BYTES = 1 << 20
_BATCH_CELLS = 200_000
_LONGEST_CELL = 1 << 20

csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))


def read_delimited(
    text: Text, options: FormatOptions, categories: Collection[str], *, verbatim: bool
) -> Table:
    if not _has(text, b"\n"):
        text = bytes(text).replace(b"\r", b"\n")
    if b"\0" in text[:_HEAD_BYTES]:
        raise unknown_encoding()
    refuse_other_formats(text[:SIGNATURE_BYTES])  # it may have been UTF-16 until now
    delimiter = options.delimiter
    if hint := _SEP_LINE.match(text):  # a spreadsheet neither shows nor counts this line
        delimiter, text = delimiter or hint[1].decode(), text[hint.end() :]
    delimiter = delimiter or _find_delimiter(text)

    head = list(islice(_records(text, delimiter), HEAD_ROWS))
    if _has_row_names(head, text):
        head[0].insert(0, "")
    header = find_header(head)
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
            columns, matrix = read_regular(text, _end_of(head[: header + 1], text), dialect)
    columns, faults = (
        (columns, []) if columns else _read_irregular(text, delimiter, header, headers)
    )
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


def _find_delimiter(text: Text) -> str:
    best = max(_DELIMITERS, key=lambda choice: _regularity(text, choice))
    # R separates with spaces by default. Then no other delimiter cuts the header.
    first, second, *_ = (*islice(_lines(text[:_HEAD_BYTES], "replace"), 2), "", "")
    is_spaced = re.fullmatch(r'("[^"]*"|[^\s",;|]+)( +("[^"]*"|[^\s",;|]+))+\s*', first.lstrip(" "))
    cells = second.split()
    return (
        " "
        if is_spaced and len(cells) > 1 and any(map(plain_number, cells)) and best not in second
        else best
    )


def _has_row_names(head: Sequence[Row], text: Text) -> bool:
    """R's `write.table` starts each row with its name, and gives that column no header."""
    rows = [row for row in head[1:] if filled(row)]
    if not rows or len(head[0]) < 2 or {len(row) for row in rows} != {len(head[0]) + 1}:
        return False
    names = [row[0] for row in rows]
    if len(set(names)) < len(names) or not any(row[-1].strip() for row in rows):
        return False
    # Otherwise the first column may be the user's own, and a header or a quote be missing.
    first_row = list(islice(_lines(text[:_HEAD_BYTES], "replace"), 2))[-1]
    is_quoted = first_row.startswith('"') and first_row.count('"') < 2 * len(rows[0])
    is_counted = names == [str(number) for number in range(1, len(names) + 1)] and len(names) > 4
    return (is_quoted and names[0].isdigit()) or (
        (is_quoted or is_counted) and not names_people(head[0][0])
    )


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
        is_code = any(DIGIT_CODE.match(cell) for cell in cells)
        if len(others) <= 1 and others != cells and all(map(is_marker, others)) and not is_code:
            found[position] = others.pop() if others else ""
    usual = next(filter(None, found.values()), "")
    return {position: marker or usual for position, marker in found.items()}


def _read_irregular(
    text: Text, delimiter: str, header: int, headers: Row
) -> tuple[list[pl.Series], list[Fault]]:
    width, ragged = len(headers), defaultdict[int, list[int]](list)
    records = _even_rows(_records(text, delimiter), header, headers, delimiter, ragged)
    schema = {str(position): pl.String for position in range(width)}
    frames, count = [pl.DataFrame(schema=schema)], 0
    while batch := list(islice(records, _BATCH_CELLS // width + 1)):
        check_size(count := count + len(batch), width, "file")
        # So many mean another delimiter, and padding them all would only take memory.
        if sum(map(len, ragged.values())) > max(MAX_PROBLEMS, count / 2):
            raise row_error(_ragged_faults(ragged, width))
        frames.append(pl.DataFrame(list(zip(*batch, strict=True)), schema=schema, orient="col"))
    return [series.replace("", None) for series in pl.concat(frames)], _ragged_faults(ragged, width)


def _ragged_faults(ragged: dict[int, list[int]], width: int) -> list[Fault]:
    message = (
        "The row has {}, but the header has {}. Add or remove cells, put quotes around any cell "
        "that holds the delimiter, or set `delimiter`."
    )
    return [
        Fault("ragged_rows", None, message.format(plural(cells, "cell"), width), np.array(numbers))
        for cells, numbers in ragged.items()
    ]


def _even_rows(
    records: Iterator[list[str]],
    header: int,
    headers: Row,
    delimiter: str,
    ragged: dict[int, list[int]],
) -> Iterator[Row]:
    """The rows below the header, all of its width. `ragged` gets the others' numbers, by length."""
    width = len(headers)
    named = max(position for position, name in enumerate(headers, 1) if name.strip())
    usual = 0
    for number, row in enumerate(islice(records, header + 1, None), header + 2):
        if not filled(row):
            yield [""] * width
            continue
        # Some programs end every line but the header with a delimiter, or only the header.
        usual = usual or len(row)
        if not (len(row) == width or (len(row) == usual >= named and not filled(row[width:]))):
            ragged[len(row)].append(number)
            row = [*row[: width - 1], delimiter.join(row[width - 1 :])]  # no cell is lost
        yield row if len(row) == width else (row + [""] * width)[:width]
