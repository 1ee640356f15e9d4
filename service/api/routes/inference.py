"""The Open Inference Protocol (v2) over REST, with the binary tensor extension."""

import asyncio
from typing import Any

from fastapi import Request, Response

from model_core.values.numbers import whole_number
from service import demo
from service.actions import registry
from service.api import bodies
from service.api.context import caller_of, services_of
from service.api.openapi import json_body
from service.api.replies import file_reply
from service.api.routing import Routes
from service.errors import NotFound
from service.jobs import tasks
from service.protocols.inference.body import JSON_LENGTH
from service.protocols.inference.messages import (
    InferReply,
    InferRequest,
    ModelMetadata,
    ModelReady,
    ProtocolError,
    ServerLive,
    ServerMetadata,
    ServerReady,
)
from service.protocols.inference.replies import input_tensors, output_tensors
from service.scoring.served import ServedModel

_ERROR = {"model": ProtocolError, "description": "An error."}
routes = Routes(tags=["Open Inference Protocol"], responses={"4XX": _ERROR})

_BINARY = "application/octet-stream"
_JSON_LENGTH = JSON_LENGTH.lower().encode()


@routes.get("/v2", "predict")
async def read_server_metadata(request: Request) -> ServerMetadata:
    api = request.app
    return ServerMetadata(name=api.title, version=api.version, extensions=["binary_tensor_data"])


@routes.get("/v2/health/live", "predict")
async def read_server_live() -> ServerLive:
    return ServerLive(live=True)


@routes.get("/v2/health/ready", "predict")
async def read_server_ready(request: Request) -> ServerReady:
    await services_of(request).check_ready(for_jobs=False)
    return ServerReady(live=True, ready=True)


async def read_model_metadata(request: Request) -> ModelMetadata:
    """The tensors that the model takes and gives."""
    served, database = await _named_model(request), services_of(request).database
    versions = await asyncio.to_thread(registry.versions_of, database, served.name)
    return ModelMetadata(
        name=served.name,
        versions=[str(found.version) for found in versions],
        platform="riskserve_logistic",
        inputs=input_tensors(served),
        outputs=output_tensors(served),
    )


async def read_model_ready(request: Request) -> ModelReady:
    return ModelReady(name=(await _named_model(request)).name, ready=True)


async def infer(request: Request) -> Response:
    """Score n patients from one tensor for each input. If any row is bad, none is scored."""
    services, served, caller = services_of(request), await _named_model(request), caller_of(request)
    headers = request.scope["header_values"]
    json_length = headers[_JSON_LENGTH].decode("latin-1") if _JSON_LENGTH in headers else None
    async with bodies.received_json(request) as body:
        if isinstance(body, bytes) and (
            reply := await services.predicting.light_tensors(served, body, json_length, caller)
        ):
            return Response(reply.body, **_form(reply.json_length))
        async with bodies.new_upload(request) as place:
            _, reply_length = await services.predicting.in_worker(
                tasks.score_tensors, served, caller, body, json_length, place.path
            )
            return file_reply(place.path, **_form(reply_length))


def _form(json_length: int | None) -> dict[str, Any]:
    if json_length is None:
        return {"media_type": "application/json"}
    return {"media_type": _BINARY, "headers": {JSON_LENGTH: str(json_length)}}


async def _named_model(request: Request) -> ServedModel:
    """The protocol's versions are text, so one that is no number is simply not found."""
    named = request.scope["path_params"]
    version = named.get("version")
    if version is None and request.scope["query_string"]:
        version = request.query_params.get("version")
    number = None if version is None else whole_number(version)
    if version is not None and number is None:
        raise NotFound("version_not_found", "Versions are numbered 1, 2, 3 and so on.")
    return await services_of(request).catalog.model(named["name"], number)


def _example() -> dict[str, Any]:
    datatypes = {str: "BYTES", bool: "BOOL", int: "FP64", float: "FP64"}
    tensors = [
        {"name": name, "shape": [1], "datatype": datatypes[type(value)], "data": [value]}
        for name, value in demo.PATIENT.items()
    ]
    return {"inputs": tensors}


def _add_model_routes(path: str, suffix: str, **examples: str) -> None:
    """These endpoints read their own parameters, as the gate calls `infer` with none."""
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}, "example": ex}
        for name, ex in examples.items()
    ]
    named = {"parameters": parameters}
    for tail, endpoint in (("", read_model_metadata), ("/ready", read_model_ready)):
        name = endpoint.__name__ + suffix
        routes.get(path + tail, "predict", name=name, openapi_extra=named)(endpoint)
    binary = {
        "type": "string",
        "format": "binary",
        "description": f"The JSON, of the length in the header {JSON_LENGTH}, then binary tensors.",
    }
    routes.post(
        f"{path}/infer",
        "predict",
        direct=True,
        name=f"infer{suffix}",
        response_model=InferReply,
        responses={200: {"content": {_BINARY: {"schema": binary}}}},
        openapi_extra=named | json_body(InferRequest, example=_example()),
    )(infer)


_add_model_routes("/v2/models/{name}", "", name="heart")
_add_model_routes("/v2/models/{name}/versions/{version}", "_by_version", name="heart", version="1")
