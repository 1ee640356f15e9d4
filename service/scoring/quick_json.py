"""Reading JSON lists of numbers straight into arrays."""

from typing import Any

import msgspec
import numpy as np
import simdjson

from model_core.errors import InvalidInput
from model_core.scoring.reader import Column

# What a quick decoder raises on a body that needs the full parser.
UNDECODED = (ValueError, TypeError, LookupError, RuntimeError, msgspec.MsgspecError, InvalidInput)
_parser = simdjson.Parser()
# An object's members, each left as undecoded text.
top_level_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def parse_lazily(text: bytes) -> Any:
    """Drop the result, and every part of it, before the next call."""
    return expect(simdjson.Object, _parser.parse(text))


def expect(kind: type, value: object) -> Any:
    if not isinstance(value, kind):
        raise TypeError
    return value


def as_column(cells: object) -> Column:
    array = expect(simdjson.Array, cells)
    try:
        return np.frombuffer(array.as_buffer(of_type="d"))
    except TypeError:
        return array.as_list()  # type: ignore[no-any-return]


def expect_lists(text: bytes, count: int) -> None:
    """simdjson flattens nested lists, and takes the first of two equal keys."""
    if np.count_nonzero(np.frombuffer(text, np.uint8) == ord("[")) != count:
        raise ValueError
