"""Work on blocks of rows, shared among the threads that this process may use."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from model_core.arrays import Floats
from model_core.errors import InvalidInput
from model_core.limits import thread_cap

# Passes are bound by memory bandwidth, which more threads than this do not widen.
_MAX_THREADS = 8
_ROWS_WORTH_THREADS = 20_000


def thread_count() -> int:
    if (cap := thread_cap()) == 0:
        raise InvalidInput("invalid_setting", "RISKSERVE_THREADS: give a whole number from 1 up.")
    return min(cap or _MAX_THREADS, usable_cores(), _MAX_THREADS)


@cache
def usable_cores() -> int:
    """Within the process's CPU affinity and its container's quota."""
    from joblib import cpu_count  # slow to import, and small jobs never get here

    return int(cpu_count())


def split_rows(rows: int, block_rows: int) -> list[slice]:
    """Near-equal blocks of at most `block_rows`: one, or the same number for each thread."""
    if rows <= block_rows:
        return [slice(0, rows)]
    threads = thread_count()
    count = min(rows, -(-rows // (block_rows * threads)) * threads)
    return [slice(rows * i // count, rows * (i + 1) // count) for i in range(count)]


def map_blocks[Item, Result](
    work: Callable[[Item], Result], blocks: Sequence[Item]
) -> list[Result]:
    """`work` of each block, in order. It may itself call this function."""
    if len(blocks) <= 1:
        return list(map(work, blocks))
    shares = _share_out(lambda share: list(map(work, share)), blocks)
    return [result for share in shares for result in share]


def map_columns[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], rows: int
) -> list[Result]:
    """As `map_blocks`, but on one thread unless each item covers many rows."""
    return map_blocks(work, items) if rows >= _ROWS_WORTH_THREADS else list(map(work, items))


def sum_blocks(work: Callable[[slice], Floats], blocks: Sequence[slice]) -> Floats:
    """The sum of `work` over the blocks, with one running total in memory for each thread."""
    if len(blocks) == 1:
        return work(blocks[0])

    def add_up(share: Sequence[slice]) -> Floats:
        total = work(share[0])
        for block in share[1:]:
            total += work(block)
        return total

    first, *others = _share_out(add_up, blocks)
    return sum(others, start=first)


def _share_out[Item, Result](
    work: Callable[[Sequence[Item]], Result], items: Sequence[Item]
) -> list[Result]:
    """Shares are fixed, not taken from a queue, so that sums round alike on every run."""
    threads = thread_count()
    count = min(threads, len(items))
    own, *others = (
        items[len(items) * i // count : len(items) * (i + 1) // count] for i in range(count)
    )
    # The context carries numpy's error state into the pool.
    futures = [_pool(threads - 1).submit(copy_context().run, work, share) for share in others]
    # A share that no thread has started is done here. Waiting for it could deadlock a nested call.
    return [work(own)] + [
        work(share) if future.cancel() else future.result()
        for share, future in zip(others, futures, strict=True)
    ]


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="blocks")


@cache
def _blas_libraries() -> list[Any]:
    """OpenBLAS with one pool for the process, as in numpy's wheels. The search takes a while."""
    libraries = ThreadpoolController().select(internal_api="openblas").lib_controllers
    return [blas for blas in libraries if blas.threading_layer == "pthreads"]


def _set_threads(blas: Any, threads: int) -> None:
    blas.set_num_threads(threads)
    blas.clear_controlling_thread()  # or threadpoolctl would ignore every other thread from now on


class _SingleThreadedBlas:
    """Holds BLAS to one thread while any caller is inside, as its threads would compete with ours.

    The setting belongs to the whole process: the first in saves it and the last out restores it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0
        self._saved: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                self._saved = [(blas, blas.get_num_threads()) for blas in _blas_libraries()]
                for blas, _ in self._saved:
                    _set_threads(blas, 1)
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                for blas, threads in self._saved:
                    _set_threads(blas, threads)

    def renew_lock(self) -> None:
        self._lock = threading.Lock()


single_threaded_blas = _SingleThreadedBlas()

if hasattr(os, "register_at_fork"):  # a forked child has none of its parent's threads
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=single_threaded_blas.renew_lock)
