"""Refusing a workbook that would swell, before the parser builds a grid of it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from zipfile import ZipFile

from model_core.errors import LimitExceeded
from model_core.limits import MAX_SHEET_CELLS
from service.ingest.formats import other_archive
from service.ingest.refusals import check_bytes

_COLUMN = re.compile(rb"""r(?<=\sr)\s*=\s*["']([A-Za-z]+)[0-9]""")
_HIGH_ROW = re.compile(rb"""r(?<=\sr)\s*=\s*["'][A-Za-z]*([0-9]{4,})""")
_SPARSE_CELLS = 17_000_000  # any xls sheet, or 1,000 rows of every xlsx column


def check_archive(path: Path) -> None:
    with ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise other_archive(archive.namelist())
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
        columns = max([columns, *map(column_number, set(letters))])
        rows = max([rows, *map(int, set(_HIGH_ROW.findall(block)))])
    if rows * columns > min(MAX_SHEET_CELLS, max(_SPARSE_CELLS, 50 * cells)):
        message = (
            f"A sheet may span at most {MAX_SHEET_CELLS:,} cells, and fewer if it is nearly empty. "
            "Delete stray cells far from the table, or save it as CSV."
        )
        raise LimitExceeded.about("file", "too_many_cells", message)
    return text_cells


def column_number(letters: bytes) -> int:
    return sum((code - 64) * 26**place for place, code in enumerate(letters[:8].upper()[::-1]))
