"""Everything that a web process runs on, and its housekeeping."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

from model_core.errors import RiskserveError
from service import logs
from service.actions.predicting import Predicting
from service.actions.training import Training
from service.actions.views import model_view
from service.errors import Unavailable, storage_unavailable
from service.jobs.dispatch import CeleryDispatcher, Dispatcher, LocalDispatcher
from service.jobs.workers import Workers
from service.runtime.analyses import Analyses
from service.runtime.catalog import Catalog
from service.runtime.recorder import Recorder
from service.runtime.tally import Tally
from service.schemas.models import ModelView
from service.settings import Settings
from service.store import jobs, predictions
from service.store.database import Database
from service.store.schema import SECONDS_PER_DAY
from service.store.uploads import SWEEP_SECONDS, Uploads

_PROBE_SECONDS = 4  # longer than the database or the broker may take to connect
_RETENTION_PAUSE_SECONDS = 0.05  # lets predictions commit between deletions


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.uploads = Uploads(self.database)
        self.catalog = Catalog(settings, self.database)
        self.tally = Tally(self.database)
        self._workers = Workers()
        self._recorder = Recorder(self.database)
        self._dispatcher: Dispatcher = (
            CeleryDispatcher(settings, self.database)
            if settings.broker_url
            else LocalDispatcher(settings, self.database, self._workers)
        )
        self.analyses = Analyses(self._workers)
        self.predicting = Predicting(self.catalog, self._recorder, self.tally, self.analyses)
        self.training = Training(settings, self.database, self._dispatcher)
        self._probing: asyncio.Task[None] | None = None

    async def describe(self, name: str, version: int | None) -> ModelView:
        await self.catalog.refresh()
        found = await self.catalog.version(name, version)
        return model_view(found, (await self.catalog.model(name, found.version)).model)

    async def check_ready(self) -> None:
        if self.training.is_stopping:
            raise Unavailable("shutting_down", "The service is shutting down.")
        # The probe needs no key, so any number of callers share one write.
        if self._probing is None or self._probing.done():
            self._probing = asyncio.create_task(self._probe())
        try:
            await asyncio.wait_for(asyncio.shield(self._probing), _PROBE_SECONDS)
        except TimeoutError:
            raise storage_unavailable() from None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        chores: list[tuple[float, Callable[[], Awaitable[object]]]] = [
            (0.5, self._tend_workers),
            (1, self._dispatcher.tend),
            (1, self.tally.save),
            (1, partial(asyncio.to_thread, self.database.checkpoint)),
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
            self._recorder.close()
            self.database.engine.dispose()

    async def _probe(self) -> None:
        await asyncio.to_thread(self.database.check_writable)
        await self._dispatcher.check()

    async def _tend_workers(self) -> None:
        self._workers.tend()

    async def _apply_retention(self) -> None:
        if days := self.settings.retention_days:
            cutoff = time.time() - days * SECONDS_PER_DAY
            write = self.database.write
            await asyncio.to_thread(write, jobs.delete_finished_before, cutoff)
            while await asyncio.to_thread(write, predictions.delete_some_before, cutoff):
                await asyncio.sleep(_RETENTION_PAUSE_SECONDS)


async def _repeat(seconds: float, chore: Callable[[], Awaitable[object]]) -> None:
    while True:
        try:
            await chore()
        except Unavailable:
            pass  # requests and /ready report it, and the next round tries again
        except Exception as error:
            logs.failure("housekeeping_failed", error)
        await asyncio.sleep(seconds)
