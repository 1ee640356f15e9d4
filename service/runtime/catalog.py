"""This process's cache of keys and models, never more than a quarter of a second behind."""

import asyncio
import time
from collections import OrderedDict
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from service.errors import Unauthenticated
from service.jobs import tasks
from service.jobs.workers import Workers
from service.runtime.lanes import Lane
from service.scoring.served import ServedModel
from service.settings import Settings
from service.store import keys, models
from service.store.backend import silent
from service.store.database import Database, catalog_revision
from service.store.keys import Key, digest
from service.store.models import Version, missing_model
from service.threads import OwnThread

_FRESH_SECONDS = 0.25
_LOADED_MODELS = 128
_LOADED_BYTES = 64 << 20  # of their model files
_PRELOADED_MODELS = 8
_recent_digest = lru_cache(64)(digest)
_Identity = tuple[str, int, float]


class _Loaded(NamedTuple):
    served: ServedModel
    size: int


@dataclass(frozen=True)
class _Snapshot:
    revision: str = ""
    keys: dict[bytes, Key] = field(default_factory=dict)
    # A live version is also under (name, None).
    versions: dict[tuple[str, int | None], Version] = field(default_factory=dict)


class Catalog:
    def __init__(self, settings: Settings, database: Database, workers: Workers) -> None:
        self._database = database
        self._large_loader = Lane(workers)
        self._thread, self._loader = OwnThread("catalog", silent), OwnThread("loader", silent)
        self._fixed_keys = []
        if settings.admin_key is not None:
            fixed = digest(settings.admin_key.get_secret_value().strip().encode())
            self._fixed_keys.append(Key("environment", "RISKSERVE_ADMIN_KEY", "admin", fixed, 0))
        self._snapshot = _Snapshot()
        self._read_at = -_FRESH_SECONDS
        self._reading: asyncio.Task[None] | None = None
        self._loaded: OrderedDict[_Identity, _Loaded] = OrderedDict()
        self._loading: dict[_Identity, asyncio.Task[ServedModel]] = {}

    async def refresh(self) -> None:
        """See every change that was committed before this call."""
        asked_at = time.monotonic()
        while self._read_at < asked_at:
            if self._reading is None or self._reading.done():
                self._reading = asyncio.create_task(self._read())
            await asyncio.shield(self._reading)

    async def preload(self) -> None:
        """Load the first few live models, so that their first callers need not wait."""
        await self.refresh()
        live = [name for name, version in self._snapshot.versions if version is None]
        for name in live[:_PRELOADED_MODELS]:
            await self.model(name)

    async def authenticate(self, secret: bytes) -> Key:
        """Every call starts here, so this is also where the cache is kept fresh."""
        wanted = _recent_digest(secret)
        key = self._snapshot.keys.get(wanted)
        age = time.monotonic() - self._read_at
        if key is None or age > _FRESH_SECONDS:
            await self.refresh()
            key = self._snapshot.keys.get(wanted)
        elif age > _FRESH_SECONDS / 2 and (self._reading is None or self._reading.done()):
            self._reading = asyncio.create_task(self._read())  # refresh early, so no request waits
            self._reading.add_done_callback(lambda task: task.cancelled() or task.exception())
        if key is None:
            raise Unauthenticated("invalid_key", "The key is unknown or has been revoked.")
        return key

    async def version(self, name: str, version: int | None) -> Version:
        if (name, version) not in self._snapshot.versions:
            await self.refresh()  # another process may have just added it
        if found := self._snapshot.versions.get((name, version)):
            return found
        raise missing_model(any(known == name for known, _ in self._snapshot.versions), version)

    async def model(self, name: str, version: int | None = None) -> ServedModel:
        found = self._snapshot.versions.get((name, version)) or await self.version(name, version)
        identity = (name, found.version, found.created_at)  # a restore can bring a number back
        if loaded := self._loaded.get(identity):
            self._loaded.move_to_end(identity)
            return loaded.served
        if identity not in self._loading:
            task = self._loading[identity] = asyncio.create_task(self._load(identity, found))
            task.add_done_callback(lambda _: self._loading.pop(identity))
        return await asyncio.shield(self._loading[identity])

    async def _read(self) -> None:
        started = time.monotonic()
        self._snapshot = await self._thread.run(self._current_snapshot)
        self._read_at = started

    def _current_snapshot(self) -> _Snapshot:
        with self._database.reading() as connection:
            if (revision := catalog_revision(connection)) == self._snapshot.revision:
                return self._snapshot
            valid = [key for key in keys.every(connection) if key.revoked_at is None]
            versions = models.every(connection)
        by_number: dict[tuple[str, int | None], Version] = {
            (found.name, found.version): found for found in versions
        }
        return _Snapshot(
            revision,
            {key.digest: key for key in (*valid, *self._fixed_keys)},
            by_number | {(found.name, None): found for found in versions if found.live},
        )

    async def _load(self, identity: _Identity, found: Version) -> ServedModel:
        run = self._loader.run if found.is_light else self._large_loader.run
        model = await run(tasks.model_for_scoring, self._database, found)
        served = await self._loader.run(ServedModel, found.name, found.version, model)
        self._loaded[identity] = _Loaded(served, found.size)
        while len(self._loaded) > 1 and (
            len(self._loaded) > _LOADED_MODELS
            or sum(loaded.size for loaded in self._loaded.values()) > _LOADED_BYTES
        ):
            self._loaded.popitem(last=False)
        return served
