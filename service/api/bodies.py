"""Reading request bodies within their limits. A table goes straight to disk as it arrives."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic

from fastapi import Request
from pydantic_core import from_json
from python_multipart.multipart import parse_options_header
from starlette.requests import ClientDisconnect

from model_core.errors import InvalidInput
from model_core.model.parsing import Schema, parse_json, parse_object
from service.api.context import services_of
from service.api.forms import read_form
from service.api.spooling import spool
from service.errors import TooLarge
from service.ingest.json_body import json_object, options_in
from service.jobs.sources import Source
from service.store.uploads import Upload

# The web process parses this much in a few milliseconds. More goes to a worker.
SMALL_BODY_BYTES = 1 << 20
MAX_JSON_TABLE_BYTES = 512 << 20
_TEXT_FIELDS = {"name", "target", "counts", "model", "delimiter", "decimal", "encoding", "sheet"}


def declared_length(request: Request) -> int | None:
    text = request.scope["header_values"].get(b"content-length")
    return None if text is None else int(text)


async def read_body(request: Request, limit: int = SMALL_BODY_BYTES) -> bytes:
    parts, size = [], 0
    while True:  # not `_chunks`: a generator would cost a tenth of a whole prediction
        message = await request.receive()
        if message["type"] != "http.request":
            raise ClientDisconnect
        parts.append(message["body"])
        if (size := size + len(message["body"])) > limit:
            raise _too_large(limit)
        if not message.get("more_body"):
            return b"".join(parts)


async def read_json(
    request: Request, schema: type[Schema], limit: int = SMALL_BODY_BYTES
) -> Schema:
    """Whatever its Content-Type says, so that a bare `curl -d` works."""
    return parse_json(schema, await read_body(request, limit))


@dataclass(frozen=True)
class Received(Generic[Schema]):
    upload: Upload
    source: Source
    options: Schema


@asynccontextmanager
async def received_table(
    request: Request, schema: type[Schema], **from_query: object
) -> AsyncIterator[Received[Schema]]:
    """A table sent as a form or as JSON, with its options. It is erased afterwards."""
    services = services_of(request)
    media_type, parameters = parse_options_header(request.headers.get("content-type"))
    is_file = media_type.lower() == b"multipart/form-data"
    with services.uploads.new() as upload:
        if is_file:
            chunks = _chunks(request, services.settings.max_upload_bytes)
            boundary = parameters.get(b"boundary", b"")
            fields = _form_options(await read_form(chunks, boundary, upload.path))
        else:
            await save_json(request, upload.path)
            fields = await json_options(request, upload.path)
        options = parse_object(schema, with_query(fields, from_query))
        yield Received(upload, Source(upload.path, is_file), options)
        if not upload.is_kept:  # deleting a large file takes tens of milliseconds
            await asyncio.to_thread(services.uploads.erase, upload.id)


async def save_json(request: Request, path: Path) -> None:
    limit = min(services_of(request).settings.max_upload_bytes, MAX_JSON_TABLE_BYTES)
    with path.open("wb") as file:
        await spool(_chunks(request, limit), file.write)


async def json_options(request: Request, path: Path) -> dict[str, Any]:
    if path.stat().st_size <= 4 * SMALL_BODY_BYTES:
        return options_in(path)
    return await services_of(request).analyses.run(options_in, path)


def with_query(fields: dict[str, Any], query: dict[str, object]) -> dict[str, Any]:
    """Add the options that came in the query string; one given in both places must agree."""
    for name, value in query.items():
        if value is not None and fields.setdefault(name, value) != value:
            message = f"`{name}` is given twice, with different values. Give it once."
            raise InvalidInput.about(name, "invalid_request", message)
    return fields


def _form_options(form: dict[str, str]) -> dict[str, Any]:
    """Options may be fields of their own, or members of the JSON field `options`."""
    try:
        options = json_object(form.pop("options", "{}").encode())
    except InvalidInput:
        message = '`options` must be a JSON object, such as {"lambda": 1}.'
        raise InvalidInput.about("options", "invalid_request", message) from None
    return with_query(options, {name: _form_value(name, text) for name, text in form.items()})


def _form_value(name: str, text: str) -> object:
    if name not in _TEXT_FIELDS:
        with suppress(ValueError):
            return from_json(text)
    return text


async def _chunks(request: Request, limit: int) -> AsyncIterator[bytes]:
    if (declared_length(request) or 0) > limit:
        raise _too_large(limit)
    size = 0
    async for chunk in request.stream():
        if (size := size + len(chunk)) > limit:
            raise _too_large(limit)
        yield chunk


def _too_large(limit: int) -> TooLarge:
    message = f"This call takes a body of at most {limit:,} bytes. Send less at a time."
    return TooLarge("body_too_large", message)
