"""uvicorn's HTTP protocol, with bounds on what a client can make this process hold or wait for.

It builds on private parts of uvicorn, so pyproject.toml holds that to the tested minor version.
"""

import asyncio
from typing import cast

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from model_core.errors import RiskserveError
from service import logs
from service.api.crowd import Crowd
from service.api.paired_writes import PairedWrites
from service.api.replies import problem
from service.errors import as_failure

_HEAD_BYTES = 64 << 10
_HEADERS = 100
_PIPELINED = 32
_SLOWEST_BYTES_PER_SECOND = 1024
_LINGER_SECONDS = 1
_REFUSALS = {
    400: ("bad_request", "This is not a valid HTTP/1.1 request."),
    408: ("request_timeout", "The request stalled, or came too slowly. Send it again."),
    429: ("busy", "Too many requests are arriving at once. Try again shortly."),
    431: (
        "headers_too_large",
        f"A request may have {_HEADERS} headers, of {_HEAD_BYTES:,} bytes in all with its URL.",
    ),
}


class _Refused(Exception):
    """Stops the parser from within a callback. It holds the status."""


class HttpProtocol(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = cast(asyncio.Transport, PairedWrites(transport))
        self._crowd = Crowd.of_this_process()
        self._is_arriving = False  # between a request's first byte and its last
        self._is_refused = False
        self._head_bytes = 0  # received since a head, a request or some of a body last ended
        self._unsent = 0
        self._behind = 0.0  # seconds waited for the client, less what its bytes have earned
        self._watch = self.loop.call_later(1, self._check_pace)
        self._crowd.heard(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        self._crowd.remove(self)
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        if self._is_refused:
            return
        self._unset_keepalive_if_required()
        self._head_bytes += len(data)
        try:
            self.parser.feed_data(data)
            self._check_head(self._head_bytes)
        except httptools.HttpParserUpgrade as upgrade:
            self._decline_upgrade(data[upgrade.args[0] :])
        except (httptools.HttpParserError, _Refused) as error:
            cause = error if isinstance(error, _Refused) else error.__context__
            self._refuse(cause.args[0] if isinstance(cause, _Refused) else 400)
        else:
            if self._is_arriving:
                self._behind = max(self._behind - len(data) / _SLOWEST_BYTES_PER_SECOND, 0)
            self._crowd.heard(self, len(data) if self._is_arriving else 0)

    def on_message_begin(self) -> None:
        self._is_arriving = True
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        if (size := self._head_bytes) > _HEAD_BYTES:  # which may count some of the body
            size = len(self.url) + sum(len(name) + len(value) for name, value in self.headers)
        self._check_head(size)
        if len(self.pipeline) > _PIPELINED:
            raise _Refused(429)
        self._head_bytes = 0
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._is_arriving, self._head_bytes, self._behind = False, 0, 0
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def is_being_answered(self) -> bool:
        return not (self._is_arriving or self.cycle is None or self.cycle.response_complete)

    def give_way(self) -> None:
        self._refuse(429)
        self.transport.abort()

    def _check_head(self, size: int) -> None:
        if size > _HEAD_BYTES or len(self.headers or ()) > _HEADERS:
            raise _Refused(431)

    def _decline_upgrade(self, rest: bytes | memoryview) -> None:
        """The parser skips the body of such a request, so it is parsed again as an ordinary one."""
        if (method := self.parser.get_method()) == b"CONNECT":
            self._refuse(400)
            return
        version = self.parser.get_http_version().encode()
        lines = [b"%s:%s" % field for field in self.headers if field[0] != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        head = b"\r\n".join([b"%s %s HTTP/%s" % (method, self.url, version), *lines, b"", b""])
        self.data_received(head + rest)

    def _check_pace(self) -> None:
        """Each second. Only time in which it is the client's turn counts against it."""
        self._watch = self.loop.call_later(1, self._check_pace)
        unsent, self._unsent = self._unsent, self.transport.get_write_buffer_size()
        is_due = not self.is_being_answered() and self.timeout_keep_alive_task is None
        is_waiting = (is_due and not self.flow.read_paused) or 0 < unsent == self._unsent
        self._behind = self._behind + 1 if is_waiting else 0
        if self._behind > self._crowd.client_timeout:
            self._refuse(408)

    def _refuse(self, status: int) -> None:
        """Answer, if this request has had no answer, and end the connection."""
        if self._is_refused or self.transport.is_closing():
            self.transport.abort()
            return
        self._is_refused = True
        self._crowd.remove(self)
        cycle = self.cycle
        is_own = cycle is not None and cycle.scope is self.scope
        is_next = cycle is None or (
            not cycle.response_started if is_own else cycle.response_complete
        )
        if is_next and not self.pipeline and (self._is_arriving or status == 400):
            self.transport.write(_reply(status))
            logs.event("request_refused", "warning", status=status)
        if cycle is not None:
            cycle.disconnected = True
            cycle.message_event.set()
        self.headers = []
        # Closing with bytes unread would reset the connection, and the client might miss the reply.
        self.flow.resume_reading()
        self.loop.call_later(_LINGER_SECONDS, self.transport.abort)


def _reply(status: int) -> bytes:
    reply = problem(status, as_failure(RiskserveError(*_REFUSALS[status])), {"Connection": "close"})
    fields = b"".join(b"%s: %s\r\n" % field for field in reply.raw_headers)
    return STATUS_LINE[status] + fields + b"\r\n" + reply.body
