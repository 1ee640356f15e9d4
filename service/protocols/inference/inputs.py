"""Input tensors as columns. Only their form is judged here; the values meet the usual rules."""

from collections.abc import Sequence
from contextlib import suppress
from types import NoneType

import numpy as np

from model_core.errors import InvalidInput
from model_core.model.inputs import Input
from model_core.scoring.predictor import Predictor, invalid_inputs
from model_core.scoring.rules import allowed_range
from model_core.values.vocabulary import Cells, Vocabulary
from service.protocols.inference.body import Content, TensorBody
from service.protocols.inference.elements import DTYPES, unpack_texts
from service.protocols.inference.messages import InputTensor

_JSON_TYPES = {"BYTES": {str, NoneType}, "BOOL": {bool, NoneType}}
_JSON_NUMBERS = {int, float, NoneType}
_NARROW_FLOATS = ("FP16", "FP32")


class TensorReader:
    """Reads the tensors of one model."""

    def __init__(self, predictor: Predictor) -> None:
        self._reader, self._check_size = predictor.reader, predictor.check_size
        inputs = predictor.model.inputs
        self._rounded = {
            (spec.name, datatype): _rounded_constants(spec, vocabulary, datatype)
            for spec, vocabulary in zip(inputs, self._reader.vocabularies, strict=True)
            for datatype in _NARROW_FLOATS
        }

    def columns(self, body: TensorBody) -> dict[str, Cells]:
        tensors = body.request.inputs
        named = dict.fromkeys(tensor.name for tensor in tensors)
        if named.keys() != self._reader.names:
            raise invalid_inputs(self._reader.name_problems(named, "inputs"))
        columns: dict[str, Cells] = {}
        for tensor, content in zip(tensors, body.contents, strict=True):
            if tensor.name in columns:
                raise _malformed(tensor, "is sent twice. Send one tensor for each input.")
            if tensor.shape[1:] not in ([], [1]):
                raise _malformed(tensor, "must have the shape [n] or [n, 1], for n patients.")
            self._check_size(tensor.shape[0], tensor.name)
            columns[tensor.name] = self._column(tensor, content)
        return columns

    def _column(self, tensor: InputTensor, content: Content) -> Cells:
        if not isinstance(content, memoryview):
            cells = _from_json(tensor, content)
        elif tensor.datatype == "BYTES":
            cells = _texts(tensor, content)
        else:
            cells = _numbers(tensor, content)
        for rounded, exact in self._rounded.get((tensor.name, tensor.datatype), ()):
            cells = np.where(cells == rounded, exact, cells)
        return cells


def _from_json(tensor: InputTensor, cells: Cells) -> Cells:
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


def _from_list(tensor: InputTensor, cells: Sequence[object]) -> Cells:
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
        return np.frombuffer(bytes(cells), np.bool_)  # type: ignore[arg-type]
    if tensor.datatype in _JSON_TYPES:
        return cells
    with suppress(OverflowError):
        if kinds == {int}:  # a float would lose the last digits of a long code
            return np.array(cells, dtype=np.int64)
    try:
        return np.array(cells, dtype=np.float64)  # null becomes NaN, which is missing
    except OverflowError:
        raise _mistyped(tensor) from None


def _numbers(tensor: InputTensor, data: memoryview) -> Cells:
    dtype = DTYPES[tensor.datatype]
    if len(data) != (needed := tensor.shape[0] * dtype.itemsize):
        message = f"has {len(data):,} bytes, but its shape and datatype call for {needed:,}."
        raise _malformed(tensor, message)
    if tensor.datatype == "BOOL" and np.frombuffer(data, np.uint8).max(initial=0) > 1:
        raise _mistyped(tensor)
    elements = np.frombuffer(data, dtype)
    if tensor.datatype not in _NARROW_FLOATS:
        return elements
    with np.errstate(invalid="ignore"):  # a signalling NaN
        return elements.astype(np.float64)


def _texts(tensor: InputTensor, data: memoryview) -> Cells:
    try:
        return unpack_texts(data, tensor.shape[0])
    except ValueError:
        message = f"must be {tensor.shape[0]:,} UTF-8 texts, each after its length in 4 bytes."
        raise _malformed(tensor, message) from None


def _rounded_constants(
    spec: Input, vocabulary: Vocabulary, datatype: str
) -> list[tuple[float, float]]:
    """The limits, codes and levels that a narrow float cannot hold, as (rounded, exact).

    As FP32, 2.3 is 2.29999995: below a declared minimum of 2.3, and no level of any category.
    """
    marks = set(vocabulary.numbers)
    if not spec.levels:
        seen = (spec.observed.min, spec.observed.max) if spec.observed else ()
        marks |= {*allowed_range(spec), *seen}
    exact = sorted(marks)
    with np.errstate(over="ignore"):
        narrow = np.array(exact).astype(DTYPES[datatype]).tolist()
    return [
        (rounded, meant)
        for rounded, meant in zip(narrow, exact, strict=True)
        if rounded not in marks and np.isfinite(rounded) and narrow.count(rounded) == 1
    ]


def _mistyped(tensor: InputTensor) -> InvalidInput:
    return _malformed(tensor, f"holds an element that is not {tensor.datatype}.")


def _malformed(tensor: InputTensor, fault: str) -> InvalidInput:
    return InvalidInput.about(tensor.name, "invalid_request", f"`{tensor.name}` {fault}")
