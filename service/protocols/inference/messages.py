"""The messages of the Open Inference Protocol. Its clients add fields freely; those are ignored."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, StrictBool, StrictInt

from model_core.limits import MAX_COLUMNS
from model_core.model.record import Label, Record, Threshold
from service.schemas.common import Reply

Datatype = Literal[
    "BOOL",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "FP16",
    "FP32",
    "FP64",
    "BYTES",
]
Size = Annotated[StrictInt, Field(ge=0, lt=2**63)]


class _Message(Record):
    model_config = ConfigDict(extra="ignore")


class TensorParameters(_Message):
    binary_data_size: Size | None = None
    """How many bytes after the JSON are this tensor's. It then has no `data`."""


class InputTensor(_Message):
    name: str
    shape: list[Size] = Field(min_length=1, max_length=2)
    """`[n]` or `[n, 1]`, for n patients."""
    datatype: Datatype
    parameters: TensorParameters | None = None
    data: list[Any] | None = None


class OutputParameters(_Message):
    binary_data: StrictBool | None = None
    classification: Literal[0] = 0
    """Triton's classification extension is not offered."""


class RequestedOutput(_Message):
    name: str
    parameters: OutputParameters | None = None


class InferParameters(_Message):
    threshold: Threshold | None = None
    """By default, the model's own."""
    binary_data_output: StrictBool = False


class InferRequest(_Message):
    id: Annotated[str, Field(max_length=1000)] | None = None
    """Returned in the reply. Never stored."""
    parameters: InferParameters | None = None
    inputs: list[InputTensor] = Field(min_length=1, max_length=MAX_COLUMNS)
    """One tensor for each of the model's inputs."""
    outputs: Annotated[list[RequestedOutput], Field(max_length=10)] | None = None
    """By default, all."""


class TensorMetadata(Reply):
    name: str
    datatype: Datatype
    shape: list[int]


class OutputTensor(TensorMetadata):
    data: list[Label]


class InferReplyParameters(Reply):
    """The protocol allows no lists here, so they are written as JSON text."""

    prediction_id: str
    """For `/outcomes`."""
    threshold: float
    classes: str | None = None
    """With several classes: the columns of `probabilities`."""
    warnings: str | None = None
    """As in the reply to a batch."""
    imputed: str | None = None
    """As in the reply to a batch."""


class InferReply(Reply):
    model_name: str
    model_version: str
    id: str
    parameters: InferReplyParameters
    outputs: list[OutputTensor]


class ModelMetadata(Reply):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ModelReady(Reply):
    name: str
    ready: bool


class ServerMetadata(Reply):
    name: str
    version: str
    extensions: list[str]


class ServerLive(Reply):
    live: bool


class ServerReady(ServerLive):
    """The specification reads `live` here, and KServe's client `ready`."""

    ready: bool


class ProtocolError(Reply):
    error: str
