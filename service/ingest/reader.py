"""The one way in for every file. Uploads have no name, so the content tells the format."""

import gzip
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Collection
from dataclasses import replace
from mmap import ACCESS_READ, mmap
from pathlib import Path

from model_core.data.faults import row_error
from model_core.data.table import Table
from service.ingest.delimited import read_delimited
from service.ingest.format_options import FormatOptions
from service.ingest.formats import SIGNATURE_BYTES, binary_format, refuse_other_formats
from service.ingest.json_lines import read_json_lines
from service.ingest.labelled import read_labelled
from service.ingest.parquet import read_parquet
from service.ingest.refusals import check_bytes, unreadable
from service.ingest.text import Text, as_utf8
from service.ingest.workbook import read_workbook

_WORTH_MAPPING = 1 << 20  # bytes
_JSON_START = re.compile(rb'\s*(\[\s*)?\{\s*["}]')


def read_table(
    path: Path, options: FormatOptions, categories: Collection[str] = (), *, verbatim: bool = False
) -> Table:
    """A text file keeps the digits of its `categories`, which may be codes such as 0117.

    `verbatim` is for a file that goes back to its sender: every cell stays as it is written, and a
    faulty row stays too, with its fault.
    """
    check_bytes(path.stat().st_size)
    with path.open("rb") as file:
        start = file.read(SIGNATURE_BYTES)
    found: dict[str, object] = {}
    if (kind := binary_format(start)) in ("xlsx", "xls"):
        table = read_workbook(path, kind, options.sheet)
    elif kind == "parquet":
        table = read_parquet(path)
    elif kind:
        table = read_labelled(path, kind, options.encoding)
    else:
        found["gzip"] = packed = start.startswith(b"\x1f\x8b")
        data = _unpack(path) if packed else _load(path)
        refuse_other_formats(data[:SIGNATURE_BYTES].removeprefix(BOM_UTF8))
        text, found["encoding"] = as_utf8(data, options.encoding)
        if _JSON_START.match(text):
            table = read_json_lines(bytes(text))
        else:
            table = read_delimited(text, options, categories, verbatim=verbatim)
    if (broken := [fault for fault in table.faults if fault.column is None]) and not verbatim:
        raise row_error(broken)
    if options.decimal:
        found["decimal"] = options.decimal
    return replace(
        table,
        reading=table.reading.model_copy(update=found),
        decimal_is_certain=table.decimal_is_certain or options.decimal is not None,
    )


def _load(path: Path) -> Text:
    with path.open("rb") as file:
        large = path.stat().st_size > _WORTH_MAPPING
        return mmap(file.fileno(), 0, access=ACCESS_READ) if large else file.read()


def _unpack(path: Path) -> bytes:
    """Measured in a first pass, so that a file past the limit never takes the memory."""
    try:
        with gzip.open(path) as file:
            size = 0
            while block := file.read(1 << 20):
                check_bytes(size := size + len(block))
            file.seek(0)
            return file.read(size)
    except OSError, EOFError, zlib.error:
        raise unreadable("The gzip file is damaged or cut short. Send it again.") from None
