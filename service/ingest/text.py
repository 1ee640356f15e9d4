"""A text file as UTF-8. A large one stays on disk, mapped, and is read a block at a time."""

import codecs
import mmap
import re
from itertools import pairwise

import numpy as np
from charset_normalizer import from_bytes
from numpy.typing import NDArray

from model_core.errors import InvalidInput
from model_core.parallel import map_blocks
from service.ingest.refusals import unknown_encoding

Text = bytes | mmap.mmap

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb18030"]
_BLOCK_BYTES = 4 << 20
_EXCERPT_BYTES = 1 << 17
_CELL = re.compile(rb"[^,;\t\r\n]+")


def as_utf8(data: Text, encoding: str | None) -> tuple[Text, str]:
    """The text, and the encoding that it had."""
    if not (chosen := encoding):
        matches = from_bytes(
            _excerpt(data), cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False
        )
        # The best match comes first, but text is hardly ever valid UTF-8 by chance.
        if (match := min(matches, key=lambda m: m.encoding != "utf_8", default=None)) is None:
            raise unknown_encoding()
        chosen = match.encoding
        if chosen == "utf_8" and not match.bom:
            return data, chosen
    try:
        return str(data, chosen).removeprefix("\ufeff").encode(), chosen
    except (LookupError, ValueError):
        message = "The file is not in that `encoding`, or the encoding is unknown."
        refusal = InvalidInput.about("encoding", "invalid_option", message)
        raise refusal if encoding else unknown_encoding() from None


def _excerpt(data: Text) -> bytes:
    """What charset-normalizer is shown: the first cells that are not ASCII, over and over.

    It samples a few blocks and passes over a handful of odd characters, so in a whole table it
    misses a lone unit or accent among the digits.
    """
    if data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return data[:]  # cannot be cut at a comma's byte
    spans = [slice(start, start + _BLOCK_BYTES) for start in range(0, len(data), _BLOCK_BYTES)]
    highest = map_blocks(lambda span: codes(data, span).max(), spans)
    span = next((span for span, code in zip(spans, highest, strict=True) if code > 127), None)
    if span is None:
        return b""
    first = span.start + int((codes(data, span) > 127).argmax())
    cells = _CELL.findall(data[max(first - 100, 0) : first + _EXCERPT_BYTES])
    whole = cells if first + _EXCERPT_BYTES >= len(data) else cells[:-1]
    return b"".join(cell + b" " for cell in dict.fromkeys(whole) if not cell.isascii()) * 20


def codes(text: Text, span: slice) -> NDArray[np.uint8]:
    """Some bytes as an array, without a copy."""
    return np.frombuffer(text, dtype=np.uint8)[span]


def blocks(text: Text, start: int) -> list[slice]:
    """Runs of whole lines, from `start` to the last that is not empty."""
    tail = text[-100:]
    cuts, end = [start], len(text) - len(tail) + len(tail.rstrip(b"\r\n"))
    while cuts[-1] < end:
        cuts.append(text.find(b"\n", cuts[-1] + _BLOCK_BYTES, end) + 1 or end)
    return [slice(*ends) for ends in pairwise(cuts)]


def take(text: Text, span: slice) -> bytes:
    """A copy of some bytes. A mapped file's pages are then let go, so that they do not add up."""
    data = text[span]
    if isinstance(text, mmap.mmap):
        text.madvise(mmap.MADV_DONTNEED, span.start - span.start % mmap.PAGESIZE, len(data))
    return data
