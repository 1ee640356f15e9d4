"""Whether a prediction could be recorded now."""

import asyncio
import shutil
import time

from service.errors import storage_unavailable
from service.store.backend import silent
from service.store.database import Database
from service.store.probe import probe_writes
from service.threads import OwnThread

_LEAST_FREE_BYTES = 1 << 20
_PAUSE_SECONDS = 0.05


class Readiness:
    """The probe needs no key, so any number of callers share one write, and writes are paced."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._thread = OwnThread("probe", silent)
        self._probing: asyncio.Task[None] | None = None
        self._last_started = 0.0

    async def check(self) -> None:
        if self._probing is None or self._probing.done():
            self._probing = asyncio.create_task(self._probe())
        await asyncio.shield(self._probing)

    async def _probe(self) -> None:
        await asyncio.sleep(self._last_started + _PAUSE_SECONDS - time.monotonic())
        self._last_started = time.monotonic()
        await self._thread.run(self._write)

    def _write(self) -> None:
        self._database.write(probe_writes)
        if shutil.disk_usage(self._database.folder).free < _LEAST_FREE_BYTES:
            raise storage_unavailable("The data folder's disk is full.")
