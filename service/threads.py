"""A thread kept for one kind of wait, so that no other work can use it up."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from service.errors import Unavailable

# Longer than the database and the broker wait themselves, as they can name the cause better.
_DEADLINE_SECONDS = 4


class OwnThread:
    def __init__(self, name: str, overdue: Callable[[], Unavailable]) -> None:
        self._executor = ThreadPoolExecutor(1, name)
        self._overdue = overdue

    async def run[T, *Arguments](
        self, call: Callable[[*Arguments], T], *arguments: *Arguments
    ) -> T:
        """At the deadline, a call that has not begun is dropped."""
        loop = asyncio.get_running_loop()
        try:
            async with asyncio.timeout(_DEADLINE_SECONDS):
                return await loop.run_in_executor(self._executor, call, *arguments)
        except TimeoutError:
            raise self._overdue() from None
