"""Reading request bodies within their limits. A table goes straight to disk as it arrives."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

from fastapi import Request
from pydantic import BaseModel
from pydantic_core import from_json
from python_multipart.multipart import parse_options_header
from starlette.requests import ClientDisconnect

from model_core.errors import InvalidInput
from model_core.model.parsing import parse_json, parse_object
from service.api.context import services_of
from service.api.forms import read_form
from service.api.packing import unpacked
from service.api.spooling import PacedFile, in_thread, spool
from service.errors import TooLarge
from service.ingest.format_options import FormatOptions
from service.ingest.json_body import LIGHT_BYTES, Body, json_object, options_in, require_light
from service.jobs.sources import Source
from service.runtime.lanes import Lane
from service.store.uploads import Upload

_JSON_TABLE_BYTES = 512 << 20
_TEXT_FIELDS = {
    "name",
    "model",
    "target",
    "counts",
    "weights",
    "validate_by",
    *FormatOptions.model_fields,
}


async def read_json[Schema: BaseModel](request: Request, schema: type[Schema]) -> Schema:
    """A body that holds no table. Its Content-Type is ignored, so that a bare `curl -d` works."""
    text = b"".join([chunk async for chunk in _chunks(request, LIGHT_BYTES)])
    require_light(text)
    return parse_json(schema, text)


def new_upload(request: Request) -> AbstractAsyncContextManager[Upload]:
    return in_thread(services_of(request).uploads.new)


@asynccontextmanager
async def received_json(request: Request, limit: int | None = None) -> AsyncIterator[Body]:
    """JSON that may be large; by default, as large as a table. It is erased afterwards."""
    chunks, start, size = _chunks(request, limit or _table_limit(request)), [], 0
    async for chunk in chunks:
        start.append(chunk)
        if (size := size + len(chunk)) > LIGHT_BYTES:
            break
    else:
        yield b"".join(start)
        return
    async with new_upload(request) as upload:
        await _save(request, upload, chunks, start)
        yield upload.path


@dataclass(frozen=True)
class Received[Schema: BaseModel]:
    upload: Upload
    source: Source
    options: Schema


@asynccontextmanager
async def received_table[Schema: BaseModel](
    request: Request, schema: type[Schema], **from_query: object
) -> AsyncIterator[Received[Schema]]:
    """A table sent as a form or as JSON, with its options. It is erased afterwards."""
    services = services_of(request)
    media_type, parameters = parse_options_header(request.headers.get("content-type"))
    is_file = media_type.lower() == b"multipart/form-data"
    async with new_upload(request) as upload:
        if is_file:
            chunks = _chunks(request, services.settings.max_upload_bytes)
            boundary = parameters.get(b"boundary", b"")
            async with _writing(request, upload) as file:
                fields = _form_options(await read_form(chunks, boundary, file))
        else:
            await _save(request, upload, _chunks(request, _table_limit(request)))
            fields = await json_options(services.brief, upload.path)
        options = parse_object(schema, with_query(fields, from_query))
        yield Received(upload, Source(upload.path, is_file), options)


async def json_options(lane: Lane, body: Body) -> dict[str, Any]:
    is_small = isinstance(body, bytes) or body.stat().st_size <= LIGHT_BYTES
    return options_in(body) if is_small else await lane.run(options_in, body)


def _table_limit(request: Request) -> int:
    return min(services_of(request).settings.max_upload_bytes, _JSON_TABLE_BYTES)


async def _save(
    request: Request, upload: Upload, chunks: AsyncIterator[bytes], start: list[bytes] | None = None
) -> None:
    async with _writing(request, upload) as file:
        await spool(chunks, file.write, start)


def _writing(request: Request, upload: Upload) -> AbstractAsyncContextManager[PacedFile]:
    return in_thread(lambda: PacedFile(upload.path, services_of(request).predicting.has_singles))


def with_query(fields: dict[str, Any], query: dict[str, object]) -> dict[str, Any]:
    """Add the options that came in the query string; one given in both places must agree."""
    for name, value in query.items():
        if value is not None and fields.setdefault(name, value) != value:
            message = f"`{name}` is given twice, with different values. Give it once."
            raise InvalidInput.about(name, "invalid_request", message)
    return fields


def _form_options(form: dict[str, str]) -> dict[str, Any]:
    """Options may be fields of their own, or members of the JSON field `options`."""
    require_light("".join(form.values()).encode())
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


def _chunks(request: Request, limit: int) -> AsyncIterator[bytes]:
    """The body, unpacked. The limit holds both before and after that."""
    headers = request.scope["header_values"]
    if int(headers.get(b"content-length", 0)) > limit:
        raise _too_large(limit)
    chunks = _as_sent(request, limit)
    if (encoding := headers.get(b"content-encoding", b"").lower()) in (b"", b"identity"):
        return chunks
    return _within(unpacked(chunks, encoding), limit)


async def _as_sent(request: Request, limit: int) -> AsyncIterator[bytes]:
    size, has_more = 0, True
    while has_more:
        message = await request.receive()
        if message["type"] != "http.request":
            raise ClientDisconnect
        if (size := size + len(message["body"])) > limit:
            raise _too_large(limit)
        has_more = message["more_body"]
        yield message["body"]


async def _within(chunks: AsyncIterator[bytes], limit: int) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in chunks:
        if (size := size + len(chunk)) > limit:
            raise _too_large(limit, "Unpacked, the")
        yield chunk
        await asyncio.sleep(0)  # a few bytes can unpack to many


def _too_large(limit: int, the: str = "The") -> TooLarge:
    message = f"{the} body of this call may be at most {limit:,} bytes. Send less at a time."
    return TooLarge("body_too_large", message)
