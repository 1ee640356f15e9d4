"""Writing a body to disk in a thread, so that a large upload does not hold up predictions."""

import asyncio
from collections.abc import AsyncIterator, Callable

_BUFFER_BYTES = 2 << 20


async def spool(chunks: AsyncIterator[bytes], write: Callable[[bytes], object]) -> None:
    """Write each chunk in order. One buffer is written while the next arrives."""

    def write_all(buffer: list[bytes]) -> None:
        for chunk in buffer:
            write(chunk)

    buffer: list[bytes] = []
    size = 0
    writing: asyncio.Future[None] | None = None
    try:
        async for chunk in chunks:
            buffer.append(chunk)
            if (size := size + len(chunk)) > _BUFFER_BYTES:
                if writing:
                    await writing
                writing = asyncio.get_running_loop().run_in_executor(None, write_all, buffer)
                buffer, size = [], 0
    finally:
        if writing:
            await writing
    write_all(buffer)
