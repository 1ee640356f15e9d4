"""A text file as UTF-8. A large one stays on disk, mapped, and is read a block at a time."""

import codecs
import mmap
from itertools import pairwise

import chardet
import numpy as np
from numpy.typing import NDArray

from model_core.errors import InvalidInput
from service.ingest.refusals import unknown_encoding

Text = bytes | mmap.mmap

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252", "gb18030"]
_EXAMINED_BYTES = 16 << 20
_BLOCK_BYTES = 4 << 20


def as_utf8(data: Text, encoding: str | None) -> tuple[Text, str]:
    """The text, and the encoding that it had."""
    if encoding is None:
        found = chardet.detect(
            data[: _EXAMINED_BYTES + 1],  # it would copy a whole mapped file
            max_bytes=_EXAMINED_BYTES,
            include_encodings=_ENCODINGS,
            compat_names=False,
        )["encoding"]
        if found in (None, "ascii", "utf-8"):  # the parsers refuse what is not UTF-8 after all
            return data, "utf-8"
    try:
        name = codecs.lookup(encoding or str(found)).name
        return str(data, name).removeprefix("\ufeff").encode(), name.removesuffix("-sig")
    except LookupError, ValueError:
        message = "The file is not in that `encoding`, or the encoding is unknown."
        refusal = InvalidInput.about("encoding", "invalid_option", message)
        raise refusal if encoding else unknown_encoding() from None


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
