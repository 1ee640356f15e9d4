"""Excel workbooks."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, Literal
from zipfile import ZipFile

import numpy as np
import polars as pl
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from model_core.data.preview_records import Reading
from model_core.data.series import cell_text, to_series
from model_core.data.table import Table
from model_core.errors import InvalidInput, LimitExceeded
from model_core.limits import MAX_SHEET_CELLS
from service.ingest.layout import HEAD_ROWS, build_table, find_header
from service.ingest.refusals import check_bytes, no_rows, refusing_damage, unreadable

_COLUMN = re.compile(rb"""r(?<=\sr)\s*=\s*["']([A-Za-z]+)[0-9]""")
_HIGH_ROW = re.compile(rb"""r(?<=\sr)\s*=\s*["'][A-Za-z]*([0-9]{4,})""")
_SPARSE_CELLS = 17_000_000  # any xls sheet, or 1,000 rows of every xlsx column


def read_workbook(path: Path, kind: Literal["xlsx", "xls"], wanted: str | int | None) -> Table:
    with refusing_damage("workbook"):
        if kind == "xlsx":
            _check_archive(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            sheet = _choose_sheet(workbook, wanted)
            if sheet.start is None:
                raise no_rows()
            first_row = sheet.start[0] + 1
            cells = sheet.to_python(empty_as_none=True)
    head = [[cell_text(cell) or "" for cell in row] for row in cells[:HEAD_ROWS]]
    header = find_header(head)
    body = cells[header + 1 :]
    if not body:
        raise no_rows()
    return build_table(
        head[header],
        [_column(column) for column in zip(*body, strict=True)],
        np.arange(len(body)) + first_row + header + 1,
        reading=Reading(format=kind, sheet=sheet.name, header_row=first_row + header),
    )


def _column(cells: tuple[Any, ...]) -> pl.Series:
    """A workbook stores 63 as 63.0, but shows it, and should get it back, as 63."""
    series = to_series(cells)
    if series.dtype == pl.Float64:
        whole = series.cast(pl.Int64, strict=False)
        return whole if whole.eq_missing(series).all() else series
    return series


def _choose_sheet(workbook: CalamineWorkbook, wanted: str | int | None) -> CalamineSheet:
    sheets = [about for about in workbook.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
    if wanted is not None:
        names = {str(number): about.name for number, about in enumerate(sheets, 1)}
        if isinstance(wanted, str):
            names |= {about.name.strip().casefold(): about.name for about in sheets}
        if name := names.get(str(wanted).strip().casefold()):
            return workbook.get_sheet_by_name(name, load_merged_cells=False)
        message = f"Set `sheet` to a sheet's name, or to its number from 1 to {len(sheets)}."
        raise InvalidInput.about("sheet", "invalid_option", message)

    largest, runner_up = None, 0
    for about in sheets:
        if about.visible == SheetVisibleEnum.Visible:
            sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
            if largest is None or _area(sheet) > _area(largest):
                largest, runner_up = sheet, _area(largest) if largest else 0
            else:
                runner_up = max(runner_up, _area(sheet))
    if largest is None:
        raise no_rows()
    # A cover page or a code book is far smaller than the data. Sheets of like size are ambiguous.
    if 5 * runner_up > _area(largest):
        message = "Several sheets hold a table. Set `sheet` to the name or number of one."
        raise InvalidInput.about("sheet", "ambiguous_sheet", message)
    return largest


def _area(sheet: CalamineSheet) -> int:
    return max(0, sheet.height - 1) * sheet.width


def _check_archive(path: Path) -> None:
    """Refuse a workbook that would swell, before the parser builds a grid of it."""
    with ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise unreadable("The file is a zip archive, but not xlsx. Send it as xlsx or CSV.")
        # `zipfile` fails on a member that holds more than it declares.
        check_bytes(sum(member.file_size for member in archive.infolist()))
        longest_text = text_cells = 0
        for member in archive.infolist():
            with archive.open(member) as part:
                if "sharedstrings" in member.filename.lower():
                    longest_text = max(longest_text, _longest_entry(part))
                else:
                    text_cells += _check_sheet(part)
    # Every cell gets its own copy of a shared text. Few are as long as the longest.
    check_bytes(longest_text * text_cells // 4)


def _blocks(part: IO[bytes]) -> Iterator[bytes]:
    """Blocks that overlap a little, so that no cell reference is only ever seen cut in two."""
    tail = b""
    while block := part.read(1 << 20):
        yield tail + block
        tail = block[-64:]


def _longest_entry(part: IO[bytes]) -> int:
    longest = open_entry = 0
    for block in _blocks(part):
        lengths = list(map(len, block.split(b"si>")))
        lengths[0] += open_entry
        longest, open_entry = max(longest, *lengths), lengths[-1]
    return longest


def _check_sheet(part: IO[bytes]) -> int:
    """The parser fills the rectangle out to the farthest cell. Returns the number of text cells."""
    rows, columns, cells, text_cells = 1_000, 0, 0, 0
    for block in _blocks(part):
        letters = _COLUMN.findall(block)
        cells += len(letters)
        text_cells += block.count(b't="s"')
        columns = max([columns, *map(_column_number, set(letters))])
        rows = max([rows, *map(int, set(_HIGH_ROW.findall(block)))])
    if rows * columns > min(MAX_SHEET_CELLS, max(_SPARSE_CELLS, 50 * cells)):
        message = (
            f"A sheet may span at most {MAX_SHEET_CELLS:,} cells, and fewer if it is nearly empty. "
            "Delete stray cells far from the table, or save it as CSV."
        )
        raise LimitExceeded.about("file", "too_many_cells", message)
    return text_cells


def _column_number(letters: bytes) -> int:
    return sum((code - 64) * 26**place for place, code in enumerate(letters[:8].upper()[::-1]))
