"""The model registry."""

import asyncio
from typing import Annotated, Any

from fastapi import Query, Request, Response

from model_core.files import model_file
from model_core.files.published import PublishedScore
from service.actions import registry
from service.actions.views import input_schema, version_summary
from service.api.bodies import read_json, received_json
from service.api.context import Name, VersionQuery, key_of, services_of
from service.api.openapi import json_body
from service.api.replies import json_reply
from service.api.routes import examples
from service.api.routing import Routes
from service.ingest.json_body import is_light
from service.schemas.common import NewModelName
from service.schemas.models import ModelList, ModelView, PromoteRequest, VersionList
from service.store import models

routes = Routes(prefix="/models", tags=["Models"])
_MODEL_FILE_BYTES = 128 << 20


@routes.get("", "predict")
async def list_models(request: Request) -> ModelList:
    found = await asyncio.to_thread(registry.current_versions, services_of(request).database)
    return ModelList(models=[version_summary(version) for version in found])


@routes.post(
    "/import",
    "train",
    status_code=201,
    response_model=ModelView,
    openapi_extra=json_body(PublishedScore, model_file.ModelFile, example=examples.SCORE),
)
async def import_model(
    request: Request,
    name: Annotated[
        NewModelName | None,
        Query(
            description="By default, `default`.", openapi_examples={"new": {"value": "imported"}}
        ),
    ] = None,
    promote: Annotated[bool | None, Query(description="By default, only a first version.")] = None,
) -> Response:
    """Add a version from an exported model file, or from a hand-written published score."""
    services, key, name = services_of(request), key_of(request), name or "default"
    async with received_json(request, _MODEL_FILE_BYTES) as file:
        arguments = services.database, name, file, promote, key.id
        version = await services.analyses.run(
            registry.add_import, *arguments, is_light=is_light(file)
        )
    return json_reply(await services.describe(name, version, key), 201)


@routes.get("/{name}", "predict", response_model=ModelView)
async def read_model(request: Request, name: Name, version: VersionQuery = None) -> Response:
    """A `predict` key gets null for counts under five, and ranges in round numbers."""
    return json_reply(await services_of(request).describe(name, version, key_of(request)))


@routes.delete("/{name}", "admin", status_code=204)
async def delete_model(request: Request, name: str, version: VersionQuery = None) -> None:
    """Delete every version, or the one named. Version numbers are never used again."""
    services = services_of(request)
    await asyncio.to_thread(registry.delete, services.database, name, version, key_of(request).id)
    await services.catalog.refresh()


@routes.get("/{name}/versions", "predict")
async def list_versions(request: Request, name: Name) -> VersionList:
    found = await asyncio.to_thread(registry.versions_of, services_of(request).database, name)
    return VersionList(versions=[version_summary(version) for version in found])


@routes.get("/{name}/schema", "predict")
async def read_schema(request: Request, name: Name, version: VersionQuery = None) -> dict[str, Any]:
    """The JSON Schema of the model's inputs, with units and allowed ranges."""
    served = await services_of(request).catalog.model(name, version)
    return input_schema(name, served.version, served.model, key_of(request).sees_data)


@routes.post(
    "/{name}/promote",
    "train",
    response_model=ModelView,
    openapi_extra=json_body(PromoteRequest, example={"version": 1}),
)
async def promote_version(request: Request, name: Name) -> Response:
    """Make a version the live one. To roll back, promote an earlier version."""
    services, version = services_of(request), (await read_json(request, PromoteRequest)).version
    await asyncio.to_thread(registry.promote, services.database, name, version, key_of(request).id)
    return json_reply(await services.describe(name, version, key_of(request)))


@routes.get("/{name}/export", "train", response_model=model_file.ModelFile)
async def export_model(request: Request, name: Name, version: VersionQuery = None) -> Response:
    """The model as one JSON file."""
    services = services_of(request)
    number = (await services.catalog.version(name, version)).version
    file = await asyncio.to_thread(services.database.read, models.document, name, number)
    headers = {"Content-Disposition": f'attachment; filename="{name}-{number}.json"'}
    return json_reply(file, headers=headers)
