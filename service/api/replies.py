"""Responses, and errors as RFC 9457 problem details."""

from collections.abc import Iterator, Mapping
from functools import partial
from http import HTTPStatus
from pathlib import Path

import orjson
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse
from python_multipart.multipart import parse_options_header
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
    errors.Unsupported: 415,
    InvalidInput: 422,
    errors.Busy: 429,
    errors.Unavailable: 503,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    415: {"Accept-Encoding": "gzip, deflate"},
    429: {"Retry-After": "10"},
    503: {"Retry-After": "2"},
}
_CHUNK_BYTES = 1 << 18


def json_reply(
    body: bytes | str, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(body, status, headers, "application/json")


def file_reply(path: Path, media_type: str, headers: Mapping[str, str] | None = None) -> Response:
    """Opens the file now, so that its folder can be erased before the reply has been sent."""
    length = {"Content-Length": str(path.stat().st_size)}
    file = path.open("rb")

    def chunks() -> Iterator[bytes]:
        with file:
            yield from iter(partial(file.read, _CHUNK_BYTES), b"")

    return StreamingResponse(chunks(), headers={**length, **(headers or {})}, media_type=media_type)


def prefers(request: Request, media_type: bytes) -> bool:
    """Whether Accept names this type, and no less gladly than JSON."""
    accept = request.scope["header_values"].get(b"accept", b"").lower()
    if media_type not in accept:
        return False
    ranges = map(parse_options_header, accept.split(b","))
    qualities = {name.strip(): _quality(options.get(b"q", b"1")) for name, options in ranges}
    return 0 < qualities.get(media_type, 0) >= qualities.get(b"application/json", 0)


def _quality(text: bytes) -> float:
    try:
        return float(text)
    except ValueError:
        return 0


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
        return json_reply(body, status, headers)
    return problem(status, errors.as_failure(known), headers)


def _classify(error: Exception, request_id: str | None) -> tuple[int, RiskserveError]:
    if isinstance(error, RequestValidationError):
        located = [found | {"loc": found["loc"][1:]} for found in error.errors()]
        error = as_invalid_input(located, "invalid_request")
    elif isinstance(error, OSError):
        logs.failure("storage_failed", error, request_id=request_id)
        error = errors.storage_unavailable(f"The data folder cannot be used: {error.strerror}.")
    if isinstance(error, errors.Unavailable):
        logs.outage(error)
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
