"""What a sheet shows that its stored values do not tell, and that calamine does not report."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path, PurePosixPath
from typing import IO
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from service.ingest.xlsx_limits import column_number

Cell = tuple[int, int]  # row and column, from 0

_BUILT_IN_PERCENT = {"9", "10"}
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')  # parts of a number format that only print
_HIDDEN = re.compile(rb"""<(?:\w+:)?(row|col)\s([^>]*?\bhidden=["'](?:1|true)[^>]*)>""")
_ATTRIBUTE = re.compile(rb"""(\w+)=["']([^"']*)""")
_CELL = rb"<(?:\w+:)?c\s(%s)>"
_FORMULA = re.compile(
    _CELL % rb"[^>]*" + rb"\s*<(?:\w+:)?f\b[^>]*(?:/>|>[^<]*</[\w:]+>)\s*(?:<(?:\w+:)?v>([^<]*))?"
)
_HAS_FORMULA = re.compile(rb"f(?<=[<:]f)[\s>]")
_REFERENCE = re.compile(rb"""\br=["']([A-Za-z]+)([0-9]+)""")


@dataclass
class Display:
    percentages: list[Cell] = field(default_factory=list)
    uncalculated: list[Cell] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)
    hidden_columns: list[slice] = field(default_factory=list)


def xls_display(path: Path, name: str) -> Display:
    import xlrd

    with xlrd.open_workbook(
        path, StringIO(), formatting_info=True, on_demand=True, ignore_workbook_corruption=True
    ) as book:
        sheet, formats = book.sheet_by_name(name), book.format_map
        styles = {
            xf.xf_index for xf in book.xf_list if _is_percent(formats[xf.format_key].format_str)
        }
        cells = ((r, c) for r in range(sheet.nrows) for c in range(sheet.ncols)) if styles else ()
        return Display(
            percentages=[cell for cell in cells if sheet.cell_xf_index(*cell) in styles],
            hidden_rows=[row for row, about in sheet.rowinfo_map.items() if about.hidden],
            hidden_columns=[
                slice(c, c + 1) for c, about in sheet.colinfo_map.items() if about.hidden
            ],
        )


def xlsx_display(path: Path, name: str) -> Display:
    display = Display()
    with ZipFile(path) as archive:
        member, is_stale = _locate(archive, name)
        styles = "|".join(map(str, _percent_styles(archive))).encode()
        styled = re.compile(_CELL % (rb"""[^>]*?\bs=["'](?:%s)["'][^>]*""" % styles))
        with archive.open(member) as sheet:
            for block in _whole_rows(sheet):
                if styles:
                    display.percentages += _places(styled.findall(block))
                if b"hidden=" in block:
                    _note_hidden(block, display)
                if _HAS_FORMULA.search(block):
                    found = _FORMULA.findall(block)
                    display.uncalculated += _places(
                        [a for a, v in found if _is_unset(a, v, is_stale)]
                    )
    return display


def _is_unset(attributes: bytes, result: bytes, is_stale: bool) -> bool:
    """Programs that write formulas store no result or 0, and ask for a calculation on opening."""
    return (is_stale and result == b"0") or (not result and (is_stale or b"str" not in attributes))


def _locate(archive: ZipFile, name: str) -> tuple[str, bool]:
    """The sheet's part, and whether the workbook is waiting to be calculated."""
    book = fromstring(archive.read("xl/workbook.xml"))
    sheet = next(s for s in book.iterfind("{*}sheets/{*}sheet") if s.get("name") == name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(one.attrib["Target"] for one in links if one.get("Id") == link)
    is_stale = any(c.get("fullCalcOnLoad") in ("1", "true") for c in book.iterfind("{*}calcPr"))
    return str(PurePosixPath("/xl") / target).lstrip("/"), is_stale


def _percent_styles(archive: ZipFile) -> list[int]:
    if "xl/styles.xml" not in archive.namelist():
        return []
    styles = fromstring(archive.read("xl/styles.xml"))
    own = styles.iterfind("{*}numFmts/{*}numFmt")
    formats = _BUILT_IN_PERCENT | {
        f.get("numFmtId") for f in own if _is_percent(f.get("formatCode"))
    }
    return [
        i
        for i, xf in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if xf.get("numFmtId") in formats
    ]


def _is_percent(number_format: str | None) -> bool:
    return "%" in _LITERAL.sub("", number_format or "")


def _whole_rows(sheet: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while block := sheet.read(max(1 << 20, len(rest))):
        rows, end, rest = (rest + block).rpartition(b"row>")
        yield rows + end
    yield rest


def _places(attributes: list[bytes]) -> list[Cell]:
    references = filter(None, map(_REFERENCE.search, attributes))
    return [(int(found[2]) - 1, column_number(found[1]) - 1) for found in references]


def _note_hidden(block: bytes, display: Display) -> None:
    for element, text in _HIDDEN.findall(block):
        given = dict(_ATTRIBUTE.findall(text))
        if element == b"col":
            display.hidden_columns.append(slice(int(given[b"min"]) - 1, int(given[b"max"])))
        elif b"r" in given:
            display.hidden_rows.append(int(given[b"r"]) - 1)
