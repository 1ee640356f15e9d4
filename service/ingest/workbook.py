"""Excel workbooks, read as they are shown."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from model_core.data import remedies
from model_core.data.faults import Fault
from model_core.data.headers import column_names
from model_core.data.preview_records import Reading
from model_core.data.series import cell_text, to_series, without_false_decimals
from model_core.data.table import Table
from model_core.errors import InvalidInput
from service.ingest.layout import HEAD_ROWS, build_table, find_header, is_note, titles
from service.ingest.refusals import no_rows, refusing_damage, unreadable
from service.ingest.sheet_display import Cell, Display, xls_display, xlsx_display
from service.ingest.xlsx_limits import check_archive

Grid = list[list[Any]]

_UNCALCULATED = "#UNCALCULATED"
_RECALCULATE = (
    "`{}` holds a formula that has never been calculated. Open the workbook in a spreadsheet "
    "program and save it, then send it again."
)


def read_workbook(path: Path, kind: Literal["xlsx", "xls"], wanted: str | int | None) -> Table:
    with refusing_damage("workbook"):
        if kind == "xlsx":
            check_archive(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            sheet, others = _choose_sheet(workbook, wanted)
            if sheet.start is None:
                raise no_rows()
            (top, left), merged = sheet.start, sheet.merged_cell_ranges
            cells: Grid = sheet.to_python(empty_as_none=True)
        display = (xlsx_display if kind == "xlsx" else xls_display)(path, sheet.name)
    uncalculated = _show(cells, display, top, left)
    head = [[cell_text(cell) or "" for cell in row] for row in cells[:HEAD_ROWS]]
    header = find_header(head)
    _fill_merged(
        cells, [((r - top, c - left), (s - top, d - left)) for (r, c), (s, d) in merged], header
    )
    if not (body := cells[header + 1 :]):
        raise no_rows()
    headers = [cell_text(cell) or "" for cell in cells[header]]
    names, rows = list(column_names(headers)), np.arange(len(body)) + top + header + 2
    faults = [
        Fault("uncalculated_formula", names[column], _RECALCULATE.format(names[column]), numbers)
        for column, places in uncalculated.items()
        if (numbers := np.intersect1d(rows, np.add(places, top + 1))).size
    ]
    is_hidden = np.zeros(left + len(names), dtype=bool)
    for span in display.hidden_columns:
        is_hidden[span] = True
    reading = Reading(
        format=kind,
        sheet=sheet.name,
        header_row=top + header + 1,
        skipped_sheets=others,
        skipped_rows=[row + top for row in titles(head, header)],
        hidden_rows=int(np.isin(rows - 1, display.hidden_rows).sum()),
        hidden_columns=int(is_hidden[left:].sum()),
    )
    columns = [without_false_decimals(to_series(column)) for column in zip(*body, strict=True)]
    return build_table(headers, columns, rows, reading, faults)


def _show(cells: Grid, display: Display, top: int, left: int) -> dict[int, list[int]]:
    """Write percentages as a CSV has them, and mark formulas with no result: rows by column."""

    def within(places: list[Cell]) -> list[Cell]:
        moved = ((row - top, column - left) for row, column in places)
        return [(r, c) for r, c in moved if 0 <= r < len(cells) and 0 <= c < len(cells[r])]

    for row, column in within(display.percentages):
        if type(cells[row][column]) in (int, float):
            cells[row][column] = f"{cell_text(float(f'{100 * cells[row][column]:.15g}'))}%"
    uncalculated: dict[int, list[int]] = {}
    for row, column in within(display.uncalculated):
        cells[row][column] = _UNCALCULATED
        uncalculated.setdefault(column, []).append(row)
    return uncalculated


def _fill_merged(cells: Grid, ranges: list[tuple[Cell, Cell]], header: int) -> None:
    """A merged range stores its value in its first cell only. Titles and notes stay one cell."""
    budget = len(cells) * len(cells[0])
    for (top, left), (bottom, right) in ranges:
        if not (0 <= top < len(cells) and 0 <= left < len(cells[0])) or bottom < header:
            continue
        if top <= header or is_note(cells[top]):
            bottom, right = min(bottom, max(top, header)), left
        width = min(right + 1, len(cells[0])) - left
        for row in cells[top : bottom + 1]:
            row[left : left + width] = [cells[top][left]] * width
            if (budget := budget - width) < 0:
                raise unreadable("The workbook's merged cells overlap. Save it again.")


def _choose_sheet(
    workbook: CalamineWorkbook, wanted: str | int | None
) -> tuple[CalamineSheet, dict[int, str]]:
    """And the others, by number. Those that are not opened are not known to be empty."""
    sheets = [about for about in workbook.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
    names = {number: about.name for number, about in enumerate(sheets, 1)}
    if wanted is not None:
        by_key = {str(number): name for number, name in names.items()}
        if isinstance(wanted, str):
            by_key |= {name.strip().casefold(): name for name in names.values()}
        if name := by_key.get(str(wanted).strip().casefold()):
            return workbook.get_sheet_by_name(name, load_merged_cells=True), {}
        message = f"Set `sheet` to a sheet's name, or to its number from 1 to {len(sheets)}."
        raise InvalidInput.about("sheet", "invalid_option", message)

    chosen, areas = None, dict[int, int]()
    for number, about in enumerate(sheets, 1):
        if about.visible == SheetVisibleEnum.Visible:
            sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=True)
            area = max(0, sheet.height - 1) * sheet.width
            chosen = sheet if area > max(areas.values(), default=-1) else chosen
            areas[number] = area
    if chosen is None:
        raise no_rows()
    # A cover page or a code book is far smaller than the data. Sheets of like size are ambiguous.
    if len(large := [n for n, area in areas.items() if 5 * area > max(areas.values())]) > 1:
        message = "Several sheets hold a table. Set `sheet` to the name or number of one."
        raise InvalidInput.about("sheet", "ambiguous_sheet", message, *remedies.sheets(large))
    return chosen, {n: name for n, name in names.items() if name != chosen.name and areas.get(n, 1)}
