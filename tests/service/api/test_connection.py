"""The HTTP protocol replaces a private attribute of uvicorn's, which an upgrade could ignore."""

import asyncio
from unittest.mock import Mock

from uvicorn import Config
from uvicorn.server import ServerState

from service.api.connection import HttpProtocol


def writes_of(*parts, request=b"GET / HTTP/1.1\r\nHost: a\r\n\r\n"):
    """What reaches the socket, write by write, when the application replies in these parts."""

    async def app(scope, receive, send):
        length = str(sum(map(len, parts))).encode()
        head = {"type": "http.response.start", "status": 200}
        await send(head | {"headers": [(b"content-length", length)]})
        for number, part in enumerate(parts, 1):
            await send({"type": "http.response.body", "body": part, "more_body": parts[number:]})

    async def exchange():
        transport = Mock(**{"is_closing.return_value": False, "get_extra_info.return_value": None})
        writes = []
        transport.write = writes.append
        transport.writelines = lambda parts: writes.append(b"".join(parts))
        protocol = HttpProtocol(Config(app, log_config=None), state := ServerState(), {})
        protocol.connection_made(transport)
        protocol.data_received(request)
        await asyncio.gather(*state.tasks)
        await asyncio.sleep(0)
        return writes

    return asyncio.run(exchange())


def test_a_small_reply_is_one_write():
    (write,) = writes_of(b"risk")
    assert write.startswith(b"HTTP/1.1 200 OK\r\n")
    assert write.endswith(b"\r\n\r\nrisk")


def test_a_streamed_reply_arrives_whole_and_in_order():
    parts = [b"a", b"b" * 5000, b"c", b"d", b"e"]
    for header in (b"Host: a", b"Host: a\r\nConnection: close"):
        writes = writes_of(*parts, request=b"GET / HTTP/1.1\r\n%s\r\n\r\n" % header)
        assert b"".join(writes).partition(b"\r\n\r\n")[2] == b"".join(parts)
