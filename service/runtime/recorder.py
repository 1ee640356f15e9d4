"""Putting predictions on the disk before they are answered. Whoever is waiting shares one sync."""

import asyncio
from contextlib import suppress

from service.errors import Unavailable
from service.store import predictions
from service.store.backend import silent
from service.store.database import Database
from service.store.predictions import Entry
from service.threads import OwnThread

_LARGE_BYTES = 1 << 20


class Recorder:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._thread = OwnThread("recorder", silent)
        self._entries: list[Entry] = []  # for the next commit
        self._next: asyncio.Task[None] | None = None
        self._latest: asyncio.Task[None] | None = None

    async def commit(self, entries: list[Entry]) -> None:
        self._entries += entries
        if self._next is None:
            self._next = self._latest = asyncio.create_task(self._commit_after(self._latest))
        await asyncio.shield(self._next)

    async def _commit_after(self, previous: asyncio.Task[None] | None) -> None:
        try:
            if previous and not previous.done():
                await previous  # its failure is ours too, so nobody waits out two deadlines
        finally:
            entries, self._entries, self._next = self._entries, [], None
        await self._thread.run(self._write, entries)

    def _write(self, entries: list[Entry]) -> None:
        predictions.append(self._database, entries)
        # Or the parts of a large batch would pile up into one long checkpoint.
        if sum(len(e.probabilities) + len(e.inputs or "") for e in entries) > _LARGE_BYTES:
            with suppress(Unavailable):
                self._database.checkpoint()
