"""Getting queued jobs to a worker: on this machine, or through Celery."""

import asyncio
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from secrets import token_hex
from typing import TYPE_CHECKING

from service import logs
from service.errors import Unavailable, needing_extra
from service.jobs.failures import take_back
from service.jobs.run import run_job
from service.jobs.workers import Workers
from service.settings import Settings
from service.store import jobs
from service.store.database import Database
from service.store.jobs import Job

if TYPE_CHECKING:
    from service.jobs.celery_queue import CeleryQueue


class Dispatcher(ABC):
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database
        # Set, and replaced, whenever a job is known to have ended.
        self.job_ended = asyncio.Event()

    async def tend(self) -> None:
        """Take back jobs whose workers have gone silent, and see that queued ones get started."""
        for job in await asyncio.to_thread(self._database.read, jobs.active):
            leases = (time.time() - job.seen_at) / self._settings.job_lease
            if not job.owner:
                await self._remind(job, is_overdue=leases > 1)
            elif await self._is_abandoned(job, leases):
                await asyncio.to_thread(self._database.write, take_back, job.id, job.owner)
                await self.offer(job)

    @abstractmethod
    async def offer(self, job: Job) -> None:
        """Ask for a queued job to be run. Asking twice does no harm."""

    @abstractmethod
    async def _remind(self, job: Job, *, is_overdue: bool) -> None: ...

    @abstractmethod
    async def _is_abandoned(self, job: Job, silent_leases: float) -> bool:
        """A live worker can be silent too, while a parser holds the interpreter lock."""

    async def check(self) -> None:  # noqa: B027
        """Raise `Unavailable` if jobs cannot be handed over."""

    async def stop(self) -> None:  # noqa: B027
        """Give up the running job, if there is one."""


class LocalDispatcher(Dispatcher):
    """One job at a time, since a fit already uses every core."""

    def __init__(self, settings: Settings, database: Database, workers: Workers) -> None:
        super().__init__(settings, database)
        self._workers = workers
        self._running: asyncio.Task[None] | None = None
        self._owner: str | None = None

    async def offer(self, job: Job) -> None:
        if self._running is None:
            self._running = asyncio.create_task(self._run(job))

    async def _remind(self, job: Job, *, is_overdue: bool) -> None:
        await self.offer(job)

    async def _is_abandoned(self, job: Job, silent_leases: float) -> bool:
        if job.owner != self._owner:
            return silent_leases > 1
        if silent_leases > 1 / 2:  # renew our worker's lease, or another web process would take it
            await asyncio.to_thread(self._database.write, jobs.update, job)
        return False

    async def stop(self) -> None:
        if running := self._running:
            running.cancel()
            await asyncio.wait([running])

    async def _run(self, job: Job) -> None:
        owner = self._owner = token_hex(8)
        # The job's own heartbeat enforces the limit; this one is for a worker that has frozen.
        backstop = self._settings.job_time_limit + 2 * self._settings.job_lease
        try:
            await self._workers.run(run_job, self._settings, job.id, owner, time_limit=backstop)
        except (Exception, asyncio.CancelledError) as error:
            blame = isinstance(error, Exception)
            logs.event("job_interrupted", "warning", job_id=job.id, error=type(error).__name__)
            with suppress(Unavailable):
                await asyncio.to_thread(self._database.write, take_back, job.id, owner, blame=blame)
            return
        finally:
            self._running = self._owner = None
            self.job_ended.set()
            self.job_ended = asyncio.Event()
        with suppress(Unavailable):
            await self.tend()


def celery_queue(settings: Settings) -> "CeleryQueue":
    with needing_extra("celery"):
        from service.jobs.celery_queue import CeleryQueue
    return CeleryQueue(settings)


class CeleryDispatcher(Dispatcher):
    def __init__(self, settings: Settings, database: Database) -> None:
        super().__init__(settings, database)
        self._queue = celery_queue(settings)

    async def offer(self, job: Job) -> None:
        try:
            await asyncio.to_thread(self._queue.send, job.id)
        except Unavailable:  # the job is safe in the database, and is offered again
            logs.event("broker_unavailable", "warning", job_id=job.id)

    async def _remind(self, job: Job, *, is_overdue: bool) -> None:
        # The broker may have lost the message.
        if is_overdue and await asyncio.to_thread(self._database.write, jobs.update, job):
            await self.offer(job)

    async def _is_abandoned(self, job: Job, silent_leases: float) -> bool:
        return silent_leases > job.attempts

    async def check(self) -> None:
        await asyncio.to_thread(self._queue.check)
