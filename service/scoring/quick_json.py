"""Reading JSON lists of numbers straight into arrays, with simdjson.

This takes only the usual bodies and judges nothing. On any other it raises one of `UNDECODED`, and
the caller turns to the full parser.
"""

from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
import simdjson

from model_core.errors import InvalidInput
from model_core.values.numbers import LONG_CODE
from model_core.values.vocabulary import Cells

UNDECODED = (ValueError, TypeError, LookupError, RuntimeError, msgspec.MsgspecError, InvalidInput)
_parser = simdjson.Parser()


def parse_lazily(text: bytes) -> dict[str, Any]:
    """Drop the result, and every part of it, before the next call."""
    return members(_parser.parse(text))


def members(value: Any) -> dict[str, Any]:
    """An object's members, still undecoded."""
    if type(value) is not simdjson.Object:
        raise TypeError
    found = {name: value[name] for name in value}
    if len(found) < len(value):  # simdjson would take the first of two equal keys
        raise ValueError
    return found


def decoded(fields: dict[str, Any]) -> dict[str, Any]:
    for name, value in fields.items():
        if type(value) is simdjson.Array:
            fields[name] = value.as_list()
        elif type(value) is simdjson.Object:
            fields[name] = value.as_dict()
    return fields


def as_column(cells: Any) -> Cells:
    if type(cells) is not simdjson.Array:
        raise TypeError
    with suppress(TypeError):
        numbers = np.frombuffer(cells.as_buffer(of_type="d"))
        if not len(numbers) or numbers[numbers.argmax()] < LONG_CODE:
            return numbers
    return cells.as_list()


def expect_lists(text: bytes, count: int) -> None:
    """simdjson would flatten a nested list."""
    if np.count_nonzero(np.frombuffer(text, np.uint8) == ord("[")) != count:
        raise ValueError
