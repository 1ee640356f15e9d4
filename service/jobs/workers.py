"""Worker processes. One is kept warm; more start when work overlaps, and go when it is over."""

import asyncio
import faulthandler
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial

from service import logs
from service.errors import Unavailable, out_of_memory
from service.jobs.priority import oom_kills, yield_to_predictions
from service.jobs.tasks import warm_up

_IDLE_SECONDS = 60


class _Worker:
    """A pool of one, so that its death harms no other task."""

    def __init__(self) -> None:
        spawn = multiprocessing.get_context("spawn")
        self._lifeline, self._held_end = spawn.Pipe(duplex=False)
        self.pool = ProcessPoolExecutor(1, spawn, _begin, (self._lifeline,))
        self.last_used: float | None = None
        # The first task starts the process. It inherits the mask, and so never sees a Ctrl-C.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            self.pool.submit(int)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def is_alive(self) -> bool:
        try:
            self.pool.submit(int)
        except BrokenProcessPool:
            return False
        return True

    def cut_off(self) -> None:
        self._held_end.close()
        self._lifeline.close()


class Workers:
    def __init__(self, *warm_modules: str) -> None:
        self._warm_modules = warm_modules
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self._reaper = ThreadPoolExecutor(1, "reaper")

    async def run[T, *Arguments](
        self, task: Callable[[*Arguments], T], *arguments: *Arguments, time_limit: float
    ) -> T:
        worker = self._take()
        self._busy.add(worker)
        kills = oom_kills()
        future = worker.pool.submit(_run_limited, time_limit, partial(task, *arguments))
        try:
            return await asyncio.wrap_future(future)
        except BrokenProcessPool:
            if oom_kills() > kills:
                raise out_of_memory() from None
            message = "The worker stopped: the task ran out of memory or time, or it was killed."
            raise Unavailable("worker_lost", message) from None
        except MemoryError:
            raise out_of_memory() from None
        finally:
            self._busy.discard(worker)
            if future.done():
                worker.last_used = time.monotonic()
                self._idle.append(worker)
            else:
                self._retire(worker)

    def tend(self) -> None:
        """Replace used workers once they are idle, which frees their memory and the rows in it."""
        for worker in self._idle.copy():
            if worker.last_used and time.monotonic() - worker.last_used > _IDLE_SECONDS:
                self._idle.remove(worker)
                self._retire(worker)
        if not self._idle and not self._busy:
            self._idle.append(_Worker())
            self._idle[0].pool.submit(warm_up, *self._warm_modules)

    def stop(self) -> None:
        for worker in (*self._idle, *self._busy):
            self._retire(worker)
        self._idle.clear()
        self._reaper.shutdown()

    def _retire(self, worker: _Worker) -> None:
        worker.cut_off()
        self._reaper.submit(worker.pool.shutdown)

    def _take(self) -> _Worker:
        while self._idle:
            if (worker := self._idle.pop()).is_alive():
                return worker
            self._retire(worker)
        return _Worker()


def _begin(lifeline: multiprocessing.connection.Connection[None, None]) -> None:
    def exit_when_cut() -> None:
        lifeline.poll(None)  # the other end closes when the web process says so, or dies
        os._exit(0)

    threading.Thread(target=exit_when_cut, daemon=True).start()
    yield_to_predictions()
    logs.start()


def _run_limited[T](seconds: float, task: Callable[[], T]) -> T:
    # faulthandler's timer ends the process even while a library holds the interpreter lock.
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
        try:
            return task()
        finally:
            faulthandler.cancel_dump_traceback_later()
