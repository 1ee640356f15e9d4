"""Writing a body to disk in a thread, so that a large upload does not hold up predictions."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor

_BUFFER_BYTES = 1 << 20
_threads = ThreadPoolExecutor(2, "spool")


async def spool(chunks: AsyncIterator[bytes], write: Callable[[bytes], object]) -> None:
    """Write each chunk in order. One buffer is written while the next arrives."""

    def write_all(buffer: list[bytes]) -> None:
        for chunk in buffer:
            write(chunk)
        buffer.clear()

    loop = asyncio.get_running_loop()
    buffer: list[bytes] = []
    size = 0
    writing: asyncio.Future[None] | None = None
    try:
        async for chunk in chunks:
            buffer.append(chunk)
            if (size := size + len(chunk)) > _BUFFER_BYTES:
                if writing:
                    await writing
                writing = loop.run_in_executor(_threads, write_all, buffer)
                buffer, size = [], 0
    finally:
        if writing:
            await writing
    await loop.run_in_executor(_threads, write_all, buffer)
