"""JSON log lines on standard error. Nothing a user sent is ever written."""

import atexit
import logging
import os
import threading
import time
import traceback
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, lru_cache

import orjson

from model_core.errors import RiskserveError

_FLUSH_SECONDS = 0.1
_OUTAGE_SECONDS = 10
_STANDARD_ERROR = 2
# If nothing reads the log, the oldest lines are dropped; requests never wait for it.
_lines: deque[str] = deque(maxlen=100_000)


def request(
    request_id: str, method: str, route: str, status: int, seconds: float, key_id: str
) -> None:
    """Formatted by hand, as it is written for every prediction. No field needs escaping."""
    _lines.append(
        f'{{"time":"{_timestamp(int(time.time()))}","level":"info","event":"request",'
        f'"request_id":"{request_id}","method":"{method}","route":"{route}","status":{status},'
        f'"microseconds":{int(seconds * 1e6)},"key_id":"{key_id}"}}'
    )


@lru_cache(1)
def _timestamp(second: int) -> str:
    return datetime.fromtimestamp(second, UTC).isoformat()


def event(name: str, level: str = "info", **fields: object) -> None:
    entry = {"time": _timestamp(int(time.time())), "level": level, "event": name, **fields}
    _lines.append(orjson.dumps(entry).decode())


def failure(name: str, error: BaseException, **fields: object) -> None:
    """An exception's type and frames. Its message is left out: it may quote a patient's value."""
    frames = [
        f"{f.filename}:{f.lineno} {f.name}" for f in traceback.extract_tb(error.__traceback__)
    ]
    event(name, "error", error=type(error).__name__, frames=frames, **fields)


def outage(error: RiskserveError) -> None:
    """The cause of a 503, in the service's own words. A cause that lasts is not logged anew."""
    _outage(error.code, error.message, time.monotonic() // _OUTAGE_SECONDS)


@lru_cache(16)
def _outage(code: str, message: str, period: float) -> None:
    event(code, "warning", message=message)


def flush() -> None:
    with suppress(OSError, IndexError):
        text = "\n".join([*(_lines.popleft() for _ in range(len(_lines))), ""]).encode()
        while text:
            text = text[os.write(_STANDARD_ERROR, text) :]


class _LibraryHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and (error := record.exc_info[1]):
            failure(record.name, error)
        elif record.name != "python_multipart.multipart":  # it quotes the bytes it cannot parse
            event(record.name, record.levelname.lower(), message=record.getMessage())


@cache
def start() -> None:
    """Take over this process's logging."""

    def keep_flushing() -> None:
        while True:
            time.sleep(_FLUSH_SECONDS)
            flush()

    logging.basicConfig(handlers=[_LibraryHandler()], level=logging.WARNING, force=True)
    threading.Thread(target=keep_flushing, name="log", daemon=True).start()
    atexit.register(flush)
