"""The reply to an inference request, and the tensors that a model takes and gives."""

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import orjson

from model_core.errors import InvalidInput
from model_core.scoring.predictor import Predictions
from model_core.values.names import listing
from service.protocols.inference.body import TensorBody
from service.protocols.inference.elements import DTYPES, pack_texts
from service.protocols.inference.inputs import TensorReader
from service.protocols.inference.messages import Datatype, InferRequest, TensorMetadata
from service.scoring.batches import cautions
from service.scoring.served import Caller, Scored, ServedModel

_INPUT_DATATYPES: dict[str, Datatype] = {"number": "FP64", "boolean": "BOOL", "category": "BYTES"}
_READERS: WeakKeyDictionary[ServedModel, TensorReader] = WeakKeyDictionary()


@dataclass(frozen=True, slots=True)
class TensorReply:
    body: bytes
    json_length: int | None  # if binary tensors follow the JSON


def input_tensors(served: ServedModel) -> list[TensorMetadata]:
    return [
        TensorMetadata(name=spec.name, datatype=_INPUT_DATATYPES[spec.type], shape=[-1])
        for spec in served.model.inputs
    ]


def output_tensors(served: ServedModel) -> list[TensorMetadata]:
    return [TensorMetadata(**tensor) for tensor in _outputs(served, -1).values()]


def answer_tensors(
    served: ServedModel, read: TensorBody, caller: Caller
) -> tuple[Scored, TensorReply]:
    """What to record, and an `InferReply` with any binary tensors."""
    request = read.request
    if (reader := _READERS.get(served)) is None:
        reader = _READERS[served] = TensorReader(served.predictor)
    threshold = request.parameters.threshold if request.parameters else None
    predictions = served.predictor.predict_columns(reader.columns(read), threshold)
    outputs, binary = _fill_outputs(served, request, predictions)
    scored = served.summarise(predictions, caller)
    parameters = {"prediction_id": scored.id, "threshold": predictions.threshold}
    if served.model.kind != "binary":
        parameters["classes"] = served.classes_json
    for name, found in cautions(predictions).items():
        if found:
            parameters[name] = _json(found).decode()
    reply = {
        "model_name": served.name,
        "model_version": str(served.version),
        "id": scored.id if request.id is None else request.id,
        "parameters": parameters,
        "outputs": outputs,
    }
    text = _json(reply)
    return scored, TensorReply(b"".join([text, *binary]), len(text) if binary else None)


def _outputs(served: ServedModel, rows: int) -> dict[str, dict[str, Any]]:
    layouts = [("probability", "FP64", [rows]), ("label", _label_datatype(served), [rows])]
    if served.model.kind != "binary":
        layouts.append(("probabilities", "FP64", [rows, len(served.class_names)]))
    return {name: {"name": name, "datatype": kind, "shape": shape} for name, kind, shape in layouts}


def _label_datatype(served: ServedModel) -> Datatype:
    classes = served.model.outcome.classes
    if all(type(label) is bool for label in classes):
        return "BOOL"
    if all(type(label) is int and abs(label) < 2**63 for label in classes):
        return "INT64"
    if all(isinstance(label, int | float) and abs(label) <= 2**53 for label in classes):
        return "FP64"
    return "BYTES"


def _fill_outputs(
    served: ServedModel, request: InferRequest, predictions: Predictions
) -> tuple[list[dict[str, Any]], list[bytes]]:
    offered = _outputs(served, predictions.values.shape[1])
    outputs, binary = [], []
    for name, is_binary in _wanted(request, list(offered)).items():
        tensor = offered[name]
        elements = _elements(predictions, name, tensor["datatype"], is_binary=is_binary)
        if isinstance(elements, bytes):
            binary.append(elements)
            outputs.append(tensor | {"parameters": {"binary_data_size": len(elements)}})
        else:
            outputs.append(tensor | {"data": elements})
    return outputs, binary


def _wanted(request: InferRequest, offered: list[str]) -> dict[str, bool]:
    """The outputs to send, and whether each is binary."""
    by_default = request.parameters is not None and request.parameters.binary_data_output
    wanted: dict[str, bool] = {}
    for output in request.outputs or ():
        if output.name not in offered or output.name in wanted:
            message = f"`outputs` may name each of {listing(offered)} once."
            raise InvalidInput.about("outputs", "invalid_request", message)
        choice = output.parameters.binary_data if output.parameters else None
        wanted[output.name] = by_default if choice is None else choice
    return wanted or dict.fromkeys(offered, by_default)


def _elements(predictions: Predictions, name: str, datatype: str, *, is_binary: bool) -> object:
    if datatype == "BYTES":
        texts = list(map(str, predictions.classes))
        if is_binary:
            return pack_texts(texts, predictions.positions)
        return np.array(texts, dtype=object)[predictions.positions].tolist()
    if name == "label":
        array = np.array(predictions.classes, DTYPES[datatype])[predictions.positions]
    else:
        array = predictions.probability if name == "probability" else predictions.probabilities.T
    return array.astype(DTYPES[datatype], copy=False).tobytes() if is_binary else array.ravel()


def _json(content: object) -> bytes:
    return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)
