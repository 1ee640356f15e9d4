"""The body of an inference request: packed or not, JSON, and any binary tensors after it."""

import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from model_core.errors import InvalidInput
from model_core.model.parsing import parse_json, parse_object
from model_core.values.numbers import whole_number
from model_core.values.vocabulary import Cells
from service.errors import TooLarge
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
_WINDOW_BITS = {"gzip": 16 + zlib.MAX_WBITS, "deflate": zlib.MAX_WBITS}

# A tensor's elements as they were sent: JSON `data`, or a slice of the binary part.
Content = Cells | memoryview


@dataclass(frozen=True, slots=True)
class TensorBody:
    request: InferRequest
    contents: list[Content]  # one for each of `request.inputs`


@dataclass(frozen=True, slots=True)
class SavedBody:
    """A body on disk, with what its headers said, for a worker to read."""

    path: Path
    json_length: str | None
    encoding: str
    most_unpacked: int

    def read(self) -> bytes:
        body = self.path.read_bytes()
        if self.encoding == "identity":
            return body
        return _unpack(body, self.encoding, self.most_unpacked)


def _unpack(body: bytes, encoding: str, limit: int) -> bytes:
    if encoding not in _WINDOW_BITS:
        raise _malformed("Content-Encoding", "Send the body plain, or as `gzip` or `deflate`.")
    stream = zlib.decompressobj(_WINDOW_BITS[encoding])
    with suppress(zlib.error):
        unpacked = stream.decompress(body, limit + 1)
        if len(unpacked) > limit:
            message = f"Unpacked, the body may be at most {limit:,} bytes. Send less at a time."
            raise TooLarge("body_too_large", message)
        if stream.eof and not stream.unused_data:
            return unpacked
    raise _malformed("body", f"The body is not one whole `{encoding}` stream. Send it again.")


def read_tensor_body(body: bytes, json_length: str | None) -> TensorBody:
    end = len(body) if json_length is None else _json_end(json_length, len(body))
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


def _json_end(text: str, most: int) -> int:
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
