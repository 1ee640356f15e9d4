"""Costly work that a caller waits for. It runs in workers, beside training and never behind it."""

import asyncio
from collections.abc import Callable

from service.errors import Busy
from service.jobs.workers import Workers

_AT_ONCE = 2
_MOST_WAITING = 64
_TIME_LIMIT_SECONDS = 600


class Lane:
    """One queue. Work in another lane never waits for it."""

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._admitted = 0

    async def run[T, *Arguments](
        self, task: Callable[[*Arguments], T], *arguments: *Arguments, is_light: bool = False
    ) -> T:
        """Light work takes milliseconds, and gets a thread of this process instead."""
        if is_light:
            return await asyncio.to_thread(task, *arguments)
        if self._admitted >= _AT_ONCE + _MOST_WAITING:
            raise Busy("busy", "Too many large requests are waiting. Try again shortly.")
        self._admitted += 1
        try:
            async with self._slots:
                return await self._workers.run(task, *arguments, time_limit=_TIME_LIMIT_SECONDS)
        finally:
            self._admitted -= 1
