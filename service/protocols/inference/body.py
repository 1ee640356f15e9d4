"""The body of an inference request: JSON, and any binary tensors after it."""

from contextlib import suppress
from dataclasses import dataclass

from model_core.errors import InvalidInput
from model_core.model.parsing import parse_json, parse_object
from model_core.values.numbers import whole_number
from model_core.values.vocabulary import Cells
from service.ingest.json_body import is_light
from service.protocols.inference.messages import InferRequest
from service.scoring.quick_json import (
    UNDECODED,
    as_column,
    decoded,
    expect_lists,
    members,
    parse_lazily,
)

JSON_LENGTH = "Inference-Header-Content-Length"
# Below this, Pydantic alone parses a body faster than simdjson and Pydantic together.
_QUICK_FROM_BYTES = 3000

# A tensor's elements as they were sent: JSON `data`, or a slice of the binary part.
Content = Cells | memoryview


@dataclass(frozen=True, slots=True)
class TensorBody:
    request: InferRequest
    contents: list[Content]  # one for each of `request.inputs`


def read_if_light(body: bytes, json_length: str | None, most_rows: int) -> TensorBody | None:
    if not is_light(body[: _json_end(json_length, len(body))]):
        return None
    read = read_tensor_body(body, json_length)
    return read if max(tensor.shape[0] for tensor in read.request.inputs) <= most_rows else None


def read_tensor_body(body: bytes, json_length: str | None) -> TensorBody:
    end = _json_end(json_length, len(body))
    request, lists = _read_json(body[:end])
    binary, contents = memoryview(body), list[Content]()
    for position, (tensor, data) in enumerate(zip(request.inputs, lists, strict=True)):
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        if size is None and data is not None:
            contents.append(data)
        elif size is not None and data is None:
            contents.append(binary[end : (end := end + size)])
        else:
            message = f"`inputs[{position}]` needs either `data` or `binary_data_size`."
            raise _malformed("inputs", message)
    if end != len(body):
        message = f"{JSON_LENGTH} and each `binary_data_size` must add up to the body's length."
        raise _malformed("body", message)
    return TensorBody(request, contents)


def _json_end(text: str | None, most: int) -> int:
    if text is None:
        return most
    if (end := whole_number(text)) and end <= most:
        return end
    message = f"{JSON_LENGTH} must be the length in bytes of the JSON that starts the body."
    raise _malformed(JSON_LENGTH, message)


def _read_json(text: bytes) -> tuple[InferRequest, list[Cells | None]]:
    if len(text) >= _QUICK_FROM_BYTES:
        with suppress(*UNDECODED):
            return _read_quickly(text)
    request = parse_json(InferRequest, text)
    return request, [tensor.data for tensor in request.inputs]


def _read_quickly(text: bytes) -> tuple[InferRequest, list[Cells | None]]:
    """For bodies in which every tensor has flat `data`."""
    fields = parse_lazily(text)
    tensors = list(map(members, fields.pop("inputs")))
    lists: list[Cells | None] = [as_column(tensor.pop("data")) for tensor in tensors]
    request = parse_object(InferRequest, decoded(fields) | {"inputs": list(map(decoded, tensors))})
    expect_lists(text, 1 + 2 * len(tensors) + (request.outputs is not None))
    return request, lists


def _malformed(field: str, message: str) -> InvalidInput:
    return InvalidInput.about(field, "invalid_request", message)
