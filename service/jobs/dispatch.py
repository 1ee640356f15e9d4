"""Getting queued jobs to a worker: on this machine, or through Celery."""

import asyncio
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from secrets import token_hex
from typing import TYPE_CHECKING

from service import logs
from service.errors import Unavailable, broker_unavailable, needing_extra
from service.jobs.failures import take_back
from service.jobs.run import run_job
from service.jobs.workers import Workers
from service.settings import Settings
from service.store import jobs
from service.store.database import Database
from service.store.jobs import Job
from service.threads import OwnThread

if TYPE_CHECKING:
    from service.jobs.celery_queue import CeleryQueue

_TURN_SECONDS = 5  # after which the next job starts beside this one
_MOST_AT_ONCE = 4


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
        """Give up the running jobs."""


@dataclass(frozen=True)
class _Run:
    task: asyncio.Task[None]
    owner: str
    is_large: bool
    started: float = field(default_factory=time.monotonic)


class LocalDispatcher(Dispatcher):
    """One job at a time, since a fit already uses every core; but a long job holds nobody up."""

    def __init__(self, settings: Settings, database: Database, workers: Workers) -> None:
        super().__init__(settings, database)
        self._workers = workers
        self._runs: dict[str, _Run] = {}

    async def offer(self, job: Job) -> None:
        in_the_way = (
            time.monotonic() - run.started < _TURN_SECONDS or (run.is_large and job.is_large)
            for run in self._runs.values()
        )
        if job.id not in self._runs and len(self._runs) < _MOST_AT_ONCE and not any(in_the_way):
            owner = token_hex(8)
            self._runs[job.id] = _Run(
                asyncio.create_task(self._run(job, owner)), owner, job.is_large
            )

    async def _remind(self, job: Job, *, is_overdue: bool) -> None:
        await self.offer(job)

    async def _is_abandoned(self, job: Job, silent_leases: float) -> bool:
        if all(job.owner != run.owner for run in self._runs.values()):
            return silent_leases > 1
        if silent_leases > 1 / 2:  # renew our worker's lease, or another web process would take it
            await asyncio.to_thread(self._database.write, jobs.update, job)
        return False

    async def stop(self) -> None:
        running = [run.task for run in self._runs.values()]
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)

    async def _run(self, job: Job, owner: str) -> None:
        database, limit = self._database, self._settings.job_time_limit
        # The job's own heartbeat enforces the limit; this one is for a worker that has frozen.
        backstop = limit + 2 * self._settings.job_lease
        try:
            await self._workers.run(run_job, database, job.id, owner, limit, time_limit=backstop)
        except (Exception, asyncio.CancelledError) as error:
            cause = getattr(error, "code", type(error).__name__)
            logs.event("job_interrupted", "warning", job_id=job.id, error=cause)
            blame, memory = isinstance(error, Exception), cause == "out_of_memory"
            with suppress(Unavailable):
                await asyncio.to_thread(
                    database.write, take_back, job.id, owner, blame=blame, memory=memory
                )
            return
        finally:
            del self._runs[job.id]
            self.job_ended.set()
            self.job_ended = asyncio.Event()
        with suppress(Unavailable):
            await self.tend()


def celery_queue(settings: Settings, database: Database) -> CeleryQueue:
    with needing_extra("celery"):
        from service.jobs.celery_queue import CeleryQueue
    return CeleryQueue(settings, database)


class CeleryDispatcher(Dispatcher):
    def __init__(self, settings: Settings, database: Database) -> None:
        super().__init__(settings, database)
        self._queue = celery_queue(settings, database)
        self._thread = OwnThread("broker", partial(broker_unavailable, "does not answer"))
        self._offers: set[asyncio.Task[None]] = set()

    async def offer(self, job: Job) -> None:
        """Nobody waits for this: the job is safe in the database, and is offered again."""
        self._offers.add(task := asyncio.create_task(self._send(job)))
        task.add_done_callback(self._offers.discard)

    async def _send(self, job: Job) -> None:
        try:
            await self._thread.run(self._queue.send, job.id)
        except Unavailable as error:
            logs.outage(error)

    async def _remind(self, job: Job, *, is_overdue: bool) -> None:
        # The broker may have lost the message.
        if is_overdue and await asyncio.to_thread(self._database.write, jobs.update, job):
            await self.offer(job)

    async def _is_abandoned(self, job: Job, silent_leases: float) -> bool:
        return silent_leases > job.attempts

    async def check(self) -> None:
        await self._thread.run(self._queue.check)
