"""A reply's head and body in one system call: a second write costs a seventh of a prediction."""

import asyncio
from typing import Any

_SMALL_BYTES = 1024


class PairedWrites:
    """A transport that holds a small write until the next one, or the loop's next turn."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._call_soon = asyncio.get_running_loop().call_soon
        self._held = b""
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if len(data) > _SMALL_BYTES:
            held, self._held = self._held, b""
            self._transport.writelines([held, data])  # joining them would copy a large reply
        elif self._held:
            held, self._held = self._held, b""
            self._transport.write(held + data)
        else:
            self._held = data
            self._call_soon(self._release)

    def close(self) -> None:
        self._release()
        self._transport.close()

    def abort(self) -> None:
        self._release()
        self._transport.abort()

    def _release(self) -> None:
        if self._held and not self.is_closing():
            self.write(b"")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)
