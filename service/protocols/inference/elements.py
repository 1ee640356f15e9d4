"""The elements of tensors in their binary form."""

import struct
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from model_core.arrays import Ints
from service.protocols.inference.messages import Datatype

# Every datatype but BYTES. A BOOL is one byte.
DTYPES: dict[str, np.dtype[Any]] = {
    name: np.dtype(name.lower().replace("fp", "float")).newbyteorder("<")
    for name in get_args(Datatype)
    if name != "BYTES"
}
_LENGTH = struct.Struct("<I")


def pack_texts(texts: Sequence[str], positions: Ints) -> bytes:
    """The BYTES tensor whose elements are `texts[positions]`."""
    packed = [_LENGTH.pack(len(encoded)) + encoded for encoded in map(str.encode, texts)]
    return b"".join(np.array(packed, dtype=object)[positions].tolist())


def unpack_texts(data: memoryview, count: int) -> list[str]:
    """`ValueError` unless `data` is exactly `count` UTF-8 texts, each after its length."""
    if count > 32 and (texts := _unpack_short_texts(data, count)):
        return texts
    texts, end = [], 0
    while end + 4 <= len(data) and len(texts) < count:
        start = end + 4
        end = start + _LENGTH.unpack_from(data, end)[0]
        texts.append(str(data[start:end], "utf-8"))
    if end != len(data) or len(texts) != count:
        raise ValueError("the texts do not fill the tensor")
    return texts


def _unpack_short_texts(data: memoryview, count: int) -> list[str] | None:
    """A length from 1 to 255 ends in three zero bytes, which marks it if no text holds a zero."""
    octets = np.frombuffer(data, np.uint8)
    zeros = (octets == 0).nonzero()[0]
    if len(zeros) != 3 * count or zeros[0] != 1:
        return None
    starts = zeros[::3] - 1
    ends = starts + 4 + octets[starts]
    chained = ends[-1] == len(octets) and (ends[:-1] == starts[1:]).all()
    if not chained or (zeros[2::3] != starts + 3).any():
        return None
    blanked = octets.copy()
    blanked[starts] = 0
    return str(blanked[4:].data, "utf-8").split("\0\0\0\0")
