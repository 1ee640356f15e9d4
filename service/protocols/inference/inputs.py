"""Input tensors as columns. Only their form is judged here; the values meet the usual rules."""

from collections.abc import Sequence
from types import NoneType

import numpy as np

from model_core.arrays import Floats
from model_core.errors import InvalidInput, LimitExceeded
from model_core.limits import MAX_CELLS, MAX_ROWS
from model_core.model.inputs import Input
from model_core.scoring.predictor import Predictor, invalid_inputs
from model_core.scoring.reader import Column
from model_core.scoring.rules import allowed_range, missing_numbers
from model_core.values.levels import level_number
from service.protocols.inference.body import Content, TensorBody
from service.protocols.inference.elements import DTYPES, unpack_texts
from service.protocols.inference.messages import InputTensor

_JSON_TYPES = {"BYTES": {str, NoneType}, "BOOL": {bool, NoneType}}
_JSON_NUMBERS = {int, float, NoneType}
_NARROW_FLOATS = ("FP16", "FP32")


class TensorReader:
    """Reads the tensors of one model."""

    def __init__(self, predictor: Predictor) -> None:
        self._reader = predictor.reader
        inputs = predictor.model.inputs
        self._booleans = {spec.name for spec in inputs if spec.type == "boolean"}
        self._blurred = {
            (spec.name, datatype): _blurred_landmarks(spec, datatype)
            for spec in inputs
            for datatype in _NARROW_FLOATS
        }

    def columns(self, body: TensorBody) -> dict[str, Column]:
        tensors = body.request.inputs
        named = dict.fromkeys(tensor.name for tensor in tensors)
        if named.keys() != self._reader.names:
            raise invalid_inputs(self._reader.name_problems(named, "inputs"))
        most_rows = min(MAX_ROWS, MAX_CELLS // len(named))
        columns: dict[str, Column] = {}
        for tensor, content in zip(tensors, body.contents, strict=True):
            if tensor.name in columns:
                raise _malformed(tensor, "is sent twice. Send one tensor for each input.")
            if tensor.shape[1:] not in ([], [1]):
                raise _malformed(tensor, "must have the shape [n] or [n, 1], for n patients.")
            if tensor.shape[0] > most_rows:
                message = f"This model takes at most {most_rows:,} rows a call. Send fewer."
                raise LimitExceeded.about(tensor.name, "too_many_rows", message)
            columns[tensor.name] = self._column(tensor, content)
        return columns

    def _column(self, tensor: InputTensor, content: Content) -> Column:
        if not isinstance(content, memoryview):
            cells = _from_json(tensor, content)
        elif tensor.datatype == "BYTES":
            cells = _texts(tensor, content)
        else:
            cells = _numbers(tensor, content)
        is_misplaced_bool = tensor.datatype == "BOOL" and tensor.name not in self._booleans
        if isinstance(cells, np.ndarray) and is_misplaced_bool:
            return list(cells.astype(bool).tolist())  # true is not the number 1
        if isinstance(cells, np.ndarray):
            for blurred, meant in self._blurred.get((tensor.name, tensor.datatype), ()):
                cells = np.where(cells == blurred, meant, cells)
        elif tensor.datatype == "BYTES" and not all(cells):
            return [text or None for text in cells]  # the binary form has no null
        return cells


def _from_json(tensor: InputTensor, cells: Column) -> Column:
    datatype = tensor.datatype
    if not isinstance(cells, np.ndarray):
        cells = _from_list(tensor, cells)
    elif datatype in _JSON_TYPES and len(cells):
        raise _mistyped(tensor)
    if len(cells) != tensor.shape[0]:
        message = f"has {len(cells):,} elements, but its shape calls for {tensor.shape[0]:,}."
        raise _malformed(tensor, message)
    if "INT" in datatype and (np.floor(cells) < cells).any():
        raise _mistyped(tensor)
    return cells


def _from_list(tensor: InputTensor, cells: Sequence[object]) -> Column:
    kinds = set(map(type, cells))
    if kinds == {list} and len(tensor.shape) == 2:
        try:
            cells = [cell for (cell,) in cells]  # type: ignore[misc, has-type]
        except ValueError:
            raise _malformed(tensor, "must have one element in each inner list.") from None
        kinds = set(map(type, cells))
    if not kinds <= _JSON_TYPES.get(tensor.datatype, _JSON_NUMBERS):
        raise _mistyped(tensor)
    if kinds == {bool}:
        return np.frombuffer(bytes(cells), np.uint8).astype(np.float64)  # type: ignore[arg-type]
    if tensor.datatype in _JSON_TYPES:
        return cells
    try:
        return np.array(cells, dtype=np.float64)  # null becomes NaN, which is missing
    except OverflowError:
        raise _mistyped(tensor) from None


def _numbers(tensor: InputTensor, data: memoryview) -> Floats:
    dtype = DTYPES[tensor.datatype]
    if len(data) != (needed := tensor.shape[0] * dtype.itemsize):
        message = f"has {len(data):,} bytes, but its shape and datatype call for {needed:,}."
        raise _malformed(tensor, message)
    if tensor.datatype == "BOOL" and np.frombuffer(data, np.uint8).max(initial=0) > 1:
        raise _mistyped(tensor)
    elements = np.frombuffer(data, dtype)
    if tensor.datatype not in _NARROW_FLOATS:
        return elements.astype(np.float64, copy=False)
    with np.errstate(invalid="ignore"):  # a signalling NaN
        return elements.astype(np.float64)


def _texts(tensor: InputTensor, data: memoryview) -> Column:
    try:
        return unpack_texts(data, tensor.shape[0])
    except ValueError:
        message = f"must be {tensor.shape[0]:,} UTF-8 texts, each after its length in 4 bytes."
        raise _malformed(tensor, message) from None


def _blurred_landmarks(spec: Input, datatype: str) -> list[tuple[float, float]]:
    """The limits, codes and levels that a narrow float cannot hold, each after its stand-in.

    As FP32, 2.3 is 2.29999995: below a declared minimum of 2.3, and no level of any category.
    """
    if spec.levels:
        marks = {number for number in map(level_number, spec.positions()) if number is not None}
    else:
        seen = (spec.observed.min, spec.observed.max) if spec.observed else ()
        marks = {*allowed_range(spec), *seen, *missing_numbers(spec)}
    exact = sorted(marks)
    with np.errstate(over="ignore"):
        narrow = np.array(exact).astype(DTYPES[datatype]).tolist()
    return [
        (blurred, meant)
        for blurred, meant in zip(narrow, exact, strict=True)
        if blurred not in marks and np.isfinite(blurred) and narrow.count(blurred) == 1
    ]


def _mistyped(tensor: InputTensor) -> InvalidInput:
    return _malformed(tensor, f"holds an element that is not {tensor.datatype}.")


def _malformed(tensor: InputTensor, fault: str) -> InvalidInput:
    return InvalidInput.about(tensor.name, "invalid_request", f"`{tensor.name}` {fault}")
