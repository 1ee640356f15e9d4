"""Work on a table that the caller waits for: previews, evaluations, large batches and files."""

import asyncio
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from service.errors import Busy
from service.jobs.workers import Workers

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_AT_ONCE = 2
_MOST_WAITING = 64
_TIME_LIMIT_SECONDS = 600


class Analyses:
    """Runs beside training, so that none of this waits for a long job."""

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._admitted = 0

    async def run(self, task: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        if self._admitted >= _AT_ONCE + _MOST_WAITING:
            raise Busy("busy", "Too many tables are waiting to be read. Try again shortly.")
        self._admitted += 1
        try:
            async with self._slots:
                return await self._workers.run(task, *arguments, time_limit=_TIME_LIMIT_SECONDS)
        finally:
            self._admitted -= 1
