"""Writing a body to disk in a thread, so that a large upload does not hold up predictions."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager

_BUFFER_BYTES = 1 << 20
_threads = ThreadPoolExecutor(4, "spool")


@asynccontextmanager
async def in_thread[T](opener: Callable[[], AbstractContextManager[T]]) -> AsyncIterator[T]:
    """Creating, closing or deleting a file can wait tens of milliseconds for the disk."""
    loop, stack = asyncio.get_running_loop(), ExitStack()
    try:
        yield await loop.run_in_executor(_threads, lambda: stack.enter_context(opener()))
    finally:
        await loop.run_in_executor(_threads, stack.close)


async def spool(
    chunks: AsyncIterator[bytes], write: Callable[[bytes], object], start: list[bytes] | None = None
) -> None:
    """Write `start` and then each chunk. One buffer is written while the next arrives."""

    def write_all(buffer: list[bytes]) -> None:
        for chunk in buffer:
            write(chunk)
        buffer.clear()

    loop = asyncio.get_running_loop()
    buffer = start or []
    size = sum(map(len, buffer))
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
