"""Swagger UI and the OpenAPI document. Links are relative, so a proxy may add TLS or a prefix."""

import asyncio
from functools import cache
from importlib.resources import files

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from starlette.exceptions import HTTPException

from service.api.context import services_of
from service.api.openapi import describe
from service.api.replies import json_reply
from service.api.routing import Routes

routes = Routes(include_in_schema=False)
_SCRIPT, _STYLE, _ICON = "swagger-ui-bundle.js", "swagger-ui.css", "favicon-32x32.png"
_MEDIA_TYPES = {_SCRIPT: "text/javascript", _STYLE: "text/css", _ICON: "image/png"}
_describing = asyncio.Lock()


@routes.add(["GET", "HEAD"], "/docs", "no key")
async def read_swagger_ui() -> Response:
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="riskserve - Swagger UI",
        swagger_js_url=f"swagger/{_SCRIPT}",
        swagger_css_url=f"swagger/{_STYLE}",
        swagger_favicon_url=f"swagger/{_ICON}",
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
    )


@routes.get("/swagger/{name}", "no key")
async def read_swagger_file(name: str) -> Response:
    if name not in _MEDIA_TYPES:
        raise HTTPException(404)
    return Response(_swagger_file(name), media_type=_MEDIA_TYPES[name])


@routes.add(["GET", "HEAD"], "/openapi.json", "no key")
async def read_openapi(request: Request) -> Response:
    async with _describing:  # the first time takes a third of a second
        prefix = services_of(request).settings.root_path
        return json_reply(await asyncio.to_thread(_document, request.app, prefix))


@cache
def _swagger_file(name: str) -> bytes:
    return files("fastapi_swagger.resources").joinpath(name).read_bytes()


@cache
def _document(app: FastAPI, prefix: str) -> bytes:
    return orjson.dumps(describe(app, prefix))
