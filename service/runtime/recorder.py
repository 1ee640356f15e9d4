"""Committing predictions before they are answered. Whoever is waiting shares one commit."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from service.store.database import Database
from service.store.predictions import Entry, Writer


class Recorder:
    def __init__(self, database: Database) -> None:
        self._writer = Writer(database)
        self._thread = ThreadPoolExecutor(1, "recorder")
        self._entries: list[Entry] = []
        self._next: asyncio.Task[None] | None = None
        self._turn = asyncio.Lock()

    async def commit(self, entries: list[Entry]) -> None:
        # Handing a commit to the thread costs more than the commit, so it is tried here first.
        if not self._turn.locked() and self._writer.commit_if_free(entries):
            return
        self._entries += entries
        if self._next is None:
            self._next = asyncio.create_task(self._commit_waiting())
        await asyncio.shield(self._next)

    def close(self) -> None:
        self._thread.shutdown()
        self._writer.close()

    async def _commit_waiting(self) -> None:
        async with self._turn:
            entries, self._entries, self._next = self._entries, [], None
            loop = asyncio.get_running_loop()
            await loop.run_in_executor(self._thread, self._writer.commit, entries)
