"""A steady stream of single predictions, and how long each waits."""

import asyncio
import multiprocessing
import time
from collections import defaultdict, deque
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from benchmarks.serving import compact
from service.demo import PATIENT
from tests.harness import ADMIN_KEY

RATE = 500
POOL = 100  # connections that are open from the start
BODY = compact({"model": "heart", "features": PATIENT})
_HEAD = f"POST /predict HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN_KEY}\r\n"
_REQUEST = f"{_HEAD}Content-Length: {len(BODY)}\r\n\r\n".encode() + BODY


def latencies_during(server, work):
    """Milliseconds by status. The stream has a process of its own, which `work` cannot slow."""
    spawn = multiprocessing.get_context("spawn")
    with spawn.Manager() as manager, ProcessPoolExecutor(1, spawn) as pool:
        begun, done = manager.Event(), manager.Event()
        streaming = pool.submit(_run, server.port, begun, done)
        begun.wait()
        try:
            work()
        finally:
            done.set()
        return streaming.result()


def _run(port, begun, done):
    return asyncio.run(_stream(port, begun, done))


async def _stream(port, begun, done):
    """Timed from when each was due. One that finds no free connection opens another."""
    connect = partial(asyncio.open_connection, "127.0.0.1", port)
    latencies, idle = defaultdict(list), deque([await connect() for _ in range(POOL)])

    async def predict(due):
        reader, writer = idle.popleft() if idle else await connect()
        writer.write(_REQUEST)
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(head.split(b"content-length: ")[1].split(b"\r")[0]))
        latencies[int(head.split()[1])].append((time.perf_counter() - due) * 1e3)
        idle.append((reader, writer))

    begun.set()
    ended, due = asyncio.create_task(asyncio.to_thread(done.wait)), time.perf_counter()
    async with asyncio.TaskGroup() as calls:
        while not ended.done():
            calls.create_task(predict(due))
            due += 1 / RATE
            await asyncio.sleep(due - time.perf_counter())
    return dict(latencies)
