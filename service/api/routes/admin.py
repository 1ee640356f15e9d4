"""Keys and the audit log."""

import asyncio
from dataclasses import asdict
from typing import Annotated

from fastapi import Query, Request

from service.actions import keys
from service.api.bodies import read_json
from service.api.context import key_of, services_of
from service.api.openapi import json_body
from service.api.routing import Routes
from service.schemas.admin import AuditLog, KeyList, KeyRequest, KeyView, NewKey
from service.schemas.common import LARGEST_VERSION
from service.store import audit

routes = Routes(tags=["Administration"])


@routes.post("/keys", "admin", status_code=201, openapi_extra=json_body(KeyRequest))
async def create_key(request: Request) -> NewKey:
    """Only the key's digest is stored, so this reply is the one chance to copy it."""
    database, body = services_of(request).database, await read_json(request, KeyRequest)
    return await asyncio.to_thread(keys.create_key, database, body, key_of(request).id)


@routes.get("/keys", "admin")
async def list_keys(request: Request) -> KeyList:
    return KeyList(keys=await asyncio.to_thread(keys.list_keys, services_of(request).database))


@routes.get("/keys/current", "predict")
async def read_current_key(request: Request) -> KeyView:
    """The name and role of the key that makes this call."""
    return KeyView(**asdict(key_of(request)))


@routes.delete("/keys/{id}", "admin", status_code=204)
async def revoke_key(request: Request, id: str) -> None:
    services = services_of(request)
    await asyncio.to_thread(keys.revoke_key, services.database, id, key_of(request).id)
    await services.catalog.refresh()


@routes.get("/audit", "admin")
async def read_audit_log(
    request: Request,
    before: Annotated[
        int | None, Query(ge=1, le=LARGEST_VERSION, description="An entry's id, to page back.")
    ] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> AuditLog:
    database = services_of(request).database
    return AuditLog(entries=await asyncio.to_thread(database.read, audit.newest, before, limit))
