"""Finding the table on a page: below any titles, among empty rows and columns, above any notes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from model_core.arrays import Ints, Mask
from model_core.data.faults import Fault
from model_core.data.headers import column_names, made_up
from model_core.data.preview_records import Reading
from model_core.data.table import Table, check_size
from model_core.errors import InvalidInput
from model_core.values.markers import is_marker
from model_core.values.numbers import parse_number
from service.ingest.refusals import no_rows

Row = Sequence[str]

HEAD_ROWS = 100
_MOST_TITLES = 30
_MOST_NOTES = 10
_RECORD_CODE = re.compile(r"[A-Za-z_/#-]*\d[\w/-]*", re.ASCII)
_TOTAL = re.compile(r"(grand )?totals?:?|sum|summe|gesamt|mean|average|合计|总计", re.IGNORECASE)


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def find_header(head: Sequence[Row]) -> int:
    """The position of the header among a page's first rows."""
    rows = [(position, count) for position, row in enumerate(head) if (count := filled(row))]
    if not rows:
        raise no_rows()
    usual = sorted(count for _, count in rows)[len(rows) * 3 // 4]
    header, width = next(row for row in rows if 2 * row[1] > usual or row[1] >= usual)
    # Skip a wide title or a row of group labels, if a fuller row of names has numbers below it.
    for (position, count), (below, _) in pairwise(rows[:_MOST_TITLES]):
        if position > header and count > width and _names_numbers(head[position], head[below]):
            header, width = position, count
        elif position > header and count >= usual:
            break
    if _is_data(head[header], [head[position] for position, _ in rows if position > header]):
        message = "The table seems to have no header. Add a first row that names each column."
        raise InvalidInput.about("file", "no_header", message)
    return header


def _is_number(cell: str) -> bool:
    return parse_number(cell) is not None


def _names_numbers(row: Row, below: Row) -> bool:
    over_numbers = [cell for cell, under in zip(row, below, strict=False) if _is_number(under)]
    return not any(map(_is_number, row)) and not all(map(is_marker, over_numbers))


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    """Whether the would-be header is one more row like those below it."""
    cells = [cell.strip() for cell in row if cell.strip()]
    if len(cells) > 2 and cells[:-1] == [str(number) for number in range(len(cells) - 1)]:
        return False  # columns named by position
    alike = unlike = 0
    wordy = not any(map(_is_number, cells))
    for position, cell in enumerate(row):
        if is_marker(cell):
            continue
        column = [other[position] for other in below[:20] if position < len(other) and other != row]
        if _is_number(cell) or cell in column:
            alike += 1
        elif any(map(_is_number, column)) or (wordy and 0 < 3 * len(set(column)) < len(column)):
            unlike += 1
    return alike > 0 and (unlike == 0 or alike > 3 * unlike + 1) and 4 * alike >= len(cells)


def blank_cells(series: pl.Series) -> Mask:
    if series.dtype.is_float():
        return np.asarray(np.isnan(series.to_numpy()))
    blank = series.str.strip_chars() == "" if series.dtype == pl.String else series.is_null()
    return blank.fill_null(True).to_numpy()


def _filled_cells(row: Sequence[Any]) -> list[Any]:
    present = (cell for cell in row if cell is not None and cell == cell)  # NaN != NaN
    return [cell for cell in present if str(cell).strip()]


def is_note(row: Sequence[Any]) -> bool:
    """Whether a row is one cell of words, as under a printed table. `P0412` is a patient."""
    cells = _filled_cells(row)
    if len(cells) != 1 or not isinstance(cells[0], str):
        return False
    return not (_is_number(cells[0]) or _RECORD_CODE.fullmatch(cells[0].strip()))


def titles(head: Sequence[Row], header: int) -> list[int]:
    """The numbers, from 1, of the rows above the header that hold anything."""
    return [number for number, row in enumerate(head[:header], 1) if filled(row)]


def build_table(
    headers: Row,
    columns: Sequence[pl.Series],
    rows: Ints,
    reading: Reading,
    faults: Sequence[Fault] = (),
    **known: Any,
) -> Table:
    """A table from the cells below the header. `known` holds the rest of `Table`'s fields."""
    check_size(len(rows), len(columns), "file")
    names = column_names(headers)
    frame = pl.DataFrame(dict(zip(names, columns, strict=True)))
    blank = _blank_rows(frame)
    for fault in faults:
        blank &= ~np.isin(rows, fault.rows)
    if blank.any():
        frame, rows = frame.filter(~blank), rows[~blank]
        known.pop("matrix", None)
    end = _end_of_table(frame, rows)
    if not end or not frame.width:
        raise no_rows()
    notes, rows = rows[end:], rows[:end]
    faults = [replace(f, rows=own) for f in faults if (own := np.setdiff1d(f.rows, notes)).size]
    first = next(iter(_filled_cells(frame.row(end - 1))), None)
    if isinstance(first, str) and _TOTAL.fullmatch(first.strip()) and _occurs_once(frame, first):
        message = "The last row looks like a total, not a patient. Remove it."
        faults.append(Fault("total_row", None, message, rows[-1:]))
    kept = [s for s in frame.head(end) if names[s.name] or not blank_cells(s).all()]
    skipped = (*reading.skipped_rows, *notes.tolist())
    return Table(
        pl.DataFrame(kept),
        rows,
        from_file=True,
        reading=reading.model_copy(update={"skipped_rows": skipped}),
        headers=made_up(names),
        faults=faults,
        **known,
    )


def _occurs_once(frame: pl.DataFrame, text: str) -> bool:
    return sum((series == text).sum() for series in frame if series.dtype == pl.String) == 1


def _blank_rows(frame: pl.DataFrame) -> Mask:
    blank = np.ones(frame.height, dtype=bool)
    for series in sorted(frame, key=lambda series: series.dtype == pl.String):
        blank &= blank_cells(series)
        if not blank.any():
            break
    return blank


def _end_of_table(frame: pl.DataFrame, rows: Ints) -> int:
    """The number of rows above any notes that an empty row sets apart."""
    end = frame.height
    for position in range(frame.height - 1, max(0, frame.height - 1 - _MOST_NOTES), -1):
        if frame.width < 2 or not is_note(frame.row(position)):
            break
        if rows[position] > rows[position - 1] + 1:
            end = position
    return end
