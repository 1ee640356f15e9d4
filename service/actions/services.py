"""Everything that a web process runs on, and its housekeeping."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

from model_core.errors import RiskserveError
from service import logs
from service.actions.predicting import Predicting
from service.actions.records import expire_some
from service.actions.training import Training
from service.actions.views import model_json
from service.errors import Unavailable
from service.jobs.dispatch import CeleryDispatcher, Dispatcher, LocalDispatcher
from service.jobs.workers import Workers
from service.runtime.catalog import Catalog
from service.runtime.lanes import Lane
from service.runtime.readiness import Readiness
from service.runtime.recorder import Recorder
from service.runtime.tally import Tally
from service.settings import Settings
from service.store.database import Database
from service.store.keys import Key
from service.store.uploads import SWEEP_SECONDS, Uploads

_CHECKPOINT_SECONDS = 0.25  # often, so that each is short: predictions wait for it


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.uploads = Uploads(self.database)
        self._workers = Workers("service.actions.services", "service.actions.monitoring")
        self.scoring = Lane(self._workers)  # large batches and files
        self.analyses = Lane(self._workers)  # what may take minutes
        self.brief = Lane(self._workers)  # what takes seconds at most
        self.catalog = Catalog(settings, self.database, self._workers)
        self.tally = Tally(self.database)
        self._dispatcher: Dispatcher = (
            CeleryDispatcher(settings, self.database)
            if settings.broker_url
            else LocalDispatcher(settings, self.database, self._workers)
        )
        self.predicting = Predicting(
            self.catalog, Recorder(self.database), self.tally, self.scoring
        )
        self.training = Training(settings, self.database, self._dispatcher)
        self._readiness = Readiness(self.database)

    async def describe(self, name: str, version: int | None, reader: Key) -> str:
        """`ModelView`, as JSON."""
        await self.catalog.refresh()
        found = await self.catalog.version(name, version)
        return await self.brief.run(
            model_json, self.database, found, reader.sees_data, is_light=found.is_light
        )

    async def check_ready(self, *, for_jobs: bool) -> None:
        if self.training.is_stopping:
            raise Unavailable("shutting_down", "The service is shutting down.")
        await self._readiness.check()
        if for_jobs:
            await self._dispatcher.check()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        chores: list[tuple[float, Callable[[], Awaitable[object]]]] = [
            (0.5, self._tend_workers),
            (1, self._dispatcher.tend),
            (1, self.tally.save),
            (_CHECKPOINT_SECONDS, partial(asyncio.to_thread, self.database.checkpoint)),
            (SWEEP_SECONDS, partial(asyncio.to_thread, self.uploads.erase_abandoned)),
            (60, self._apply_retention),
        ]
        with suppress(RiskserveError):
            await self.catalog.preload()
        tasks = [asyncio.create_task(_repeat(seconds, chore)) for seconds, chore in chores]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            await self._dispatcher.stop()
            self._workers.stop()
            with suppress(Unavailable):
                await self.tally.save()
            self.database.close()

    async def _tend_workers(self) -> None:
        self._workers.tend()

    async def _apply_retention(self) -> None:
        if days := self.settings.retention_days:
            while await asyncio.to_thread(expire_some, self.database, days):
                pass
            await asyncio.to_thread(self.database.erase_deleted)


async def _repeat(seconds: float, chore: Callable[[], Awaitable[object]]) -> None:
    while True:
        try:
            await chore()
        except Unavailable as error:
            logs.outage(error)  # the next round tries again
        except Exception as error:
            logs.failure("housekeeping_failed", error)
        await asyncio.sleep(seconds)
