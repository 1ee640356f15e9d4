"""The one way in for every file. Uploads have no name, so the content tells the format."""

import gzip
import re
import zlib
from dataclasses import replace
from mmap import ACCESS_READ, mmap
from pathlib import Path

from model_core.data.table import Table
from service.ingest.delimited import read_delimited
from service.ingest.format_options import FormatOptions
from service.ingest.json_lines import read_json_lines
from service.ingest.parquet import read_parquet
from service.ingest.refusals import check_bytes, unreadable
from service.ingest.text import Text, as_utf8
from service.ingest.workbook import read_workbook

_WORTH_MAPPING = 1 << 20  # bytes
_JSON_START = re.compile(rb'\s*(\[\s*)?\{\s*["}]')


def read_table(path: Path, options: FormatOptions, *, verbatim: bool = False) -> Table:
    """`verbatim` keeps a text file's cells as they are written, numbers too."""
    check_bytes(path.stat().st_size)
    with path.open("rb") as file:
        start = file.read(8)
    found: dict[str, object] = {}
    if start.startswith(b"PK\x03\x04"):
        table = read_workbook(path, "xlsx", options.sheet)
    elif start.startswith(b"\xd0\xcf\x11\xe0"):
        table = read_workbook(path, "xls", options.sheet)
    elif start.startswith(b"PAR1\x15"):
        table = read_parquet(path)
    else:
        found["gzip"] = packed = start.startswith(b"\x1f\x8b")
        text, found["encoding"] = as_utf8(
            _unpack(path) if packed else _load(path), options.encoding
        )
        if _JSON_START.match(text):
            table = read_json_lines(bytes(text))
        else:
            table = read_delimited(text, options, verbatim=verbatim)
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
    except (OSError, EOFError, zlib.error):
        raise unreadable("The gzip file is damaged or cut short. Send it again.") from None
