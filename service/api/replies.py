"""Responses, and errors as RFC 9457 problem details."""

from collections.abc import Iterator, Mapping
from functools import partial
from http import HTTPStatus
from pathlib import Path

import orjson
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from model_core.errors import InvalidInput, RiskserveError
from model_core.model.parsing import as_invalid_input
from service import errors, logs
from service.error_text import in_full

PROBLEM_JSON = "application/problem+json"
_STATUSES: dict[type[RiskserveError], int] = {
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    InvalidInput: 422,
    errors.Busy: 429,
    errors.Unavailable: 503,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "10"},
    503: {"Retry-After": "2"},
}
_CHUNK_BYTES = 1 << 20


def json_reply(body: bytes) -> Response:
    return Response(body, media_type="application/json")


def model_reply(content: BaseModel, status: int = 200, location: str | None = None) -> Response:
    headers = {"Location": location} if location else None
    return Response(content.model_dump_json(), status, headers, "application/json")


def file_reply(path: Path, media_type: str, headers: Mapping[str, str] | None = None) -> Response:
    """Opens the file now, so that its folder can be erased before the reply has been sent."""
    length = {"Content-Length": str(path.stat().st_size)}
    file = path.open("rb")

    def chunks() -> Iterator[bytes]:
        with file:
            yield from iter(partial(file.read, _CHUNK_BYTES), b"")

    return StreamingResponse(chunks(), headers={**length, **(headers or {})}, media_type=media_type)


def accepts(request: Request, media_type: bytes) -> bool:
    return media_type in request.scope["header_values"].get(b"accept", b"")


def problem(
    status: int, failure: Mapping[str, object], headers: Mapping[str, str] | None = None
) -> Response:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, **failure}
    headers = {**_HEADERS.get(status, {}), **(headers or {})}
    return Response(orjson.dumps(body), status, headers, PROBLEM_JSON)


def error_reply(request: Request, error: Exception) -> Response:
    status, known = _classify(error, request.scope.get("request_id"))
    headers = getattr(error, "headers", None)
    if f"{request.scope['path']}/".startswith("/v2/"):  # the Open Inference Protocol's own form
        headers = {**_HEADERS.get(status, {}), **(headers or {})}
        body = orjson.dumps({"error": in_full(known)})
        return Response(body, status, headers, "application/json")
    return problem(status, errors.as_failure(known), headers)


def _classify(error: Exception, request_id: str | None) -> tuple[int, RiskserveError]:
    if isinstance(error, RequestValidationError):
        located = [found | {"loc": found["loc"][1:]} for found in error.errors()]
        error = as_invalid_input(located, "invalid_request")
    elif isinstance(error, OSError):
        logs.failure("storage_failed", error, request_id=request_id)
        error = errors.storage_unavailable()
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return status, error
    if isinstance(error, HTTPException):
        answer = HTTPStatus(error.status_code)
        return answer, RiskserveError(answer.name.lower(), f"{answer.phrase}. See /docs.")
    if isinstance(error, ClientDisconnect):
        return 400, RiskserveError("incomplete_request", "The request's body was cut short.")
    logs.failure("request_failed", error, request_id=request_id)
    return 500, RiskserveError("internal_error", "The service failed. Its log says where.")
