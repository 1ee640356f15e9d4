"""The outermost layer: every request is identified, checked, timed and logged here.

It is plain ASGI, so the key is checked before any body is read, and no route can skip the check.
"""

import re
from collections.abc import Awaitable, Mapping
from itertools import count
from secrets import token_hex
from time import perf_counter

from fastapi import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service import logs, metrics
from service.actions.services import Services
from service.api.replies import error_reply
from service.api.routing import AccessTable
from service.errors import Unauthenticated

# Only a UUID or a trace id is taken from the caller: other text could name a patient.
_CALLERS_ID = re.compile(rb"[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})


class Gate:
    def __init__(self, app: ASGIApp, services: Services, routes: AccessTable) -> None:
        self._app = app
        self._services = services
        self._routes = routes
        self._prefix = services.settings.root_path and f"{services.settings.root_path}/"
        self._logs_access = services.settings.access_log
        self._ids = map((token_hex(8).encode() + b"%016x").__mod__, count())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["services"] = self._services
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = perf_counter()
        headers = scope["header_values"] = dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if request_id is None or not _CALLERS_ID.fullmatch(request_id):
            request_id = next(self._ids)
        scope["request_id"] = request_id.decode()
        if self._prefix and scope["path"].startswith(self._prefix):  # a proxy may have left it on
            scope["path"] = scope["path"][len(self._prefix) - 1 :]
        route, parameters = self._routes.find(scope["method"], scope["path"])
        status = 0

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            return send(message)

        try:
            if route is None or route.needs != "no key":
                key = scope["key"] = await self._services.catalog.authenticate(_secret(headers))
                if route is None:
                    raise self._routes.refusal(scope["path"])
                route.authorise(key.role)
            app = self._app
            if route.direct:
                scope["path_params"] = parameters
                app = await route.direct(Request(scope, receive))
            await app(scope, receive, send_with_id)
        except Exception as error:
            if not status:
                await error_reply(Request(scope), error)(scope, receive, send_with_id)
            elif status != 500:  # Starlette answers an unexpected error, then raises it again
                logs.failure("reply_failed", error, request_id=scope["request_id"])
        finally:
            self._observe(scope, route.path if route else "other", status, perf_counter() - started)

    def _observe(self, scope: Scope, route: str, status: int, seconds: float) -> None:
        method = scope["method"] if scope["method"] in _METHODS else "other"
        metrics.request_timer(method, route, status).observe(seconds)
        if self._logs_access:
            key_id = scope["key"].id if "key" in scope else ""
            logs.request(scope["request_id"], method, route, status, seconds, key_id)


def _secret(headers: Mapping[bytes, bytes]) -> bytes:
    scheme, _, secret = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() != b"bearer" or not secret:
        raise Unauthenticated("missing_key", "Send the header `Authorization: Bearer KEY`.")
    return secret.strip()
