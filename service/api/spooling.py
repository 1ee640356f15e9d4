"""Writing a body to disk in a thread, so that a large upload does not hold up predictions."""

import asyncio
import os
from collections.abc import AsyncIterator, Buffer, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager
from io import BufferedWriter, FileIO
from pathlib import Path

_BUFFER_BYTES = 1 << 20
_SLICE_BYTES = 8 << 20
_threads = ThreadPoolExecutor(4, "spool")


class PacedFile(BufferedWriter):
    """While others wait on the disk, it is synced in slices.

    Left to the kernel, it would be written in one burst, and their syncs would queue behind that.
    """

    def __init__(self, path: Path, is_disk_awaited: Callable[[], bool]) -> None:
        super().__init__(FileIO(path, "w"))
        self._is_disk_awaited = is_disk_awaited
        self._unsynced = 0

    def write(self, data: Buffer, /) -> int:
        self._unsynced += (size := super().write(data))
        if self._unsynced >= _SLICE_BYTES and self._is_disk_awaited():
            os.fsync(self.fileno())
            self._unsynced = 0
        return size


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
