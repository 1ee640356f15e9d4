"""Delimited text a row at a time, by the `csv` module. It is slower, and misses no fault."""

import csv
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice

import numpy as np
import polars as pl

from model_core.data.faults import Fault, are_too_many, row_error
from model_core.data.table import check_size
from model_core.errors import LimitExceeded
from model_core.values.names import plural
from service.ingest.layout import Row, filled
from service.ingest.refusals import unknown_encoding
from service.ingest.text import Text

_LONGEST_LINE = 8 << 20
_LINE = re.compile(rb"(?=(?s:.))[^\r\n]{0,%d}+(?:\r\n?|\n)?" % _LONGEST_LINE)
_BATCH_CELLS = 200_000
_LONGEST_CELL = 1 << 20
_RAGGED = (
    "The row has {}, but the header has {}. Add or remove cells, put quotes around any cell that "
    "holds the delimiter, or set `delimiter`."
)

csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))


def end_of(top: Sequence[Row], text: Text) -> int:
    """The byte at which these first rows end."""
    lines = len(top) + sum(len(re.findall(r"\r\n?|\n", cell)) for row in top for cell in row)
    return max(line.end() for line in islice(_LINE.finditer(text), lines))


def text_lines(text: Text, errors: str) -> Iterator[str]:
    for line in _LINE.finditer(text):
        if len(line[0]) >= _LONGEST_LINE:
            message = f"A line may hold at most {_LONGEST_LINE >> 20} MB. Give each row its own."
            raise LimitExceeded.about("file", "too_many_columns", message)
        yield line[0].decode(errors=errors)


def csv_reader(lines: Iterable[str], delimiter: str, *, strict: bool) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def csv_records(text: Text, delimiter: str, misquoted: list[int]) -> Iterator[list[str]]:
    """A line whose quotes are wrong is a row of its own, and `misquoted` gets its number."""
    lines, again, current = text_lines(text, "strict"), deque[str](), list[str]()

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            current.append(line)
            yield line

    reader = csv_reader(feed(), delimiter, strict=True)
    for number in count(1):
        current.clear()
        try:
            yield next(reader)
        except StopIteration:
            return
        except UnicodeError:
            raise unknown_encoding() from None
        except csv.Error:
            misquoted.append(number)
            again.extendleft(reversed(current[1:]))
            reader = csv_reader(feed(), delimiter, strict=True)
            yield current[0].rstrip("\r\n").split(delimiter)


def quote_fault(misquoted: list[int]) -> Fault:
    message = (
        "A quoted cell is not closed where it should be, or is over a million characters long. "
        'Inside quotes, write a quote twice ("").'
    )
    return Fault("bad_quote", None, message, np.array(misquoted))


def read_irregular(
    text: Text, delimiter: str, header: int, headers: Row
) -> tuple[list[pl.Series], list[Fault]]:
    width, misquoted, ragged = len(headers), list[int](), defaultdict[int, list[int]](list)
    records = _even_rows(
        csv_records(text, delimiter, misquoted), header, headers, delimiter, ragged
    )
    schema = {str(position): pl.String for position in range(width)}
    frames, rows = [pl.DataFrame(schema=schema)], 0

    def faults() -> list[Fault]:
        in_table = [number for number in misquoted if number > header + 1]
        return [quote_fault(in_table)] * bool(in_table) + [
            Fault(
                "ragged_rows", None, _RAGGED.format(plural(cells, "cell"), width), np.array(numbers)
            )
            for cells, numbers in ragged.items()
        ]

    while batch := list(islice(records, _BATCH_CELLS // width + 1)):
        check_size(rows := rows + len(batch), width, "file")
        if are_too_many(max(len(misquoted), sum(map(len, ragged.values()))), rows):
            raise row_error(faults())
        frames.append(pl.DataFrame(list(zip(*batch, strict=True)), schema=schema, orient="col"))
    return [series.replace("", None) for series in pl.concat(frames)], faults()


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
