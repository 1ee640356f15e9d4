"""The body of an inference request: packed or not, JSON, and any binary tensors after it."""

import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import simdjson

from model_core.errors import InvalidInput
from model_core.model.parsing import parse_json, parse_object
from model_core.scoring.reader import Column
from service.errors import TooLarge
from service.protocols.inference.messages import InferRequest
from service.scoring.quick_json import UNDECODED, as_column, expect, expect_lists, parse_lazily

JSON_LENGTH = "Inference-Header-Content-Length"
# Below this, Python objects for the numbers cost less than going round them.
_QUICK_FROM_BYTES = 3000
_WINDOW_BITS = {"gzip": 16 + zlib.MAX_WBITS, "deflate": zlib.MAX_WBITS}

# A tensor's elements as they were sent: JSON `data`, or a slice of the binary part.
Content = Column | memoryview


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
    if text.isascii() and text.isdigit() and len(text) < 12 and 0 < int(text) <= most:
        return int(text)
    message = f"{JSON_LENGTH} must be the length in bytes of the JSON that starts the body."
    raise _malformed(JSON_LENGTH, message)


def _read_json(text: bytes) -> tuple[InferRequest, list[Column | None]]:
    if len(text) >= _QUICK_FROM_BYTES:
        with suppress(*UNDECODED):
            return _read_quickly(text)
    request = parse_json(InferRequest, text)
    return request, [tensor.data for tensor in request.inputs]


def _read_quickly(text: bytes) -> tuple[InferRequest, list[Column | None]]:
    """For bodies in which every tensor has flat `data`."""
    document = parse_lazily(text)
    tensors = [expect(simdjson.Object, one) for one in expect(simdjson.Array, document["inputs"])]
    fields = _members(document, but="inputs")
    fields["inputs"] = [_members(tensor, but="data") for tensor in tensors]
    request = parse_object(InferRequest, fields)
    expect_lists(text, 1 + 2 * len(tensors) + (request.outputs is not None))
    return request, [as_column(tensor["data"]) for tensor in tensors]


def _members(parent: Any, but: str) -> dict[str, object]:
    members = {}
    for name in parent:
        if name != but:
            value = parent[name]
            if type(value) is simdjson.Array:
                value = value.as_list()
            elif type(value) is simdjson.Object:
                value = value.as_dict()
            members[name] = value
    return members


def _malformed(field: str, message: str) -> InvalidInput:
    return InvalidInput.about(field, "invalid_request", message)
