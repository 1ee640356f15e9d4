"""SQLite in WAL mode.

Before 3.51.3, a checkpoint that races a commit can corrupt the database (the "WAL-reset bug" in
SQLite's wal.html). So nothing checkpoints by itself, and a lock on the data folder keeps the two
apart in every process: writers share it, and a checkpoint holds it alone.
"""

import fcntl
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, event

from service.errors import storage_unavailable
from service.store.backend import DISK_FULL, LOCKED, Backend, Patience, driver_of, new_engine
from service.store.descriptors import try_lock

FILE_NAME = "riskserve.db"
LOG_NAME = f"{FILE_NAME}-wal"
INDEX_NAME = f"{FILE_NAME}-shm"
_POLL_SECONDS = 0.0005
_CHECKPOINT_PATIENCE = Patience(0.02, 1)  # writers wait for as long as a checkpoint does
_NO_PATIENCE = Patience(0, 0)
_SETTINGS = """
    PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA secure_delete=ON;
    PRAGMA wal_autocheckpoint=0; PRAGMA journal_size_limit=64000000
"""
_CAUSES = {
    sqlite3.SQLITE_BUSY: LOCKED,
    sqlite3.SQLITE_FULL: DISK_FULL,
    sqlite3.SQLITE_IOERR: DISK_FULL,
    sqlite3.SQLITE_READONLY: DISK_FULL,
    sqlite3.SQLITE_CORRUPT: "The database is damaged. Restore a backup.",
}


class SQLite(Backend):
    def __init__(self, file: Path) -> None:
        self._file = file
        self._inode: int | None = None
        self._appender: tuple[int | None, Connection] | None = None
        # mode=rw: a lost database is an error, never a new empty one.
        url = URL.create("sqlite", database=file.as_uri(), query={"mode": "rw", "uri": "true"})
        self.engine = new_engine(url, connect_args={"isolation_level": None})
        event.listen(self.engine, "connect", self._on_connect)
        event.listen(self.engine, "close", self._on_close)

    def connect(self, patience: Patience) -> Connection:
        self._check_file()
        connection = self.engine.connect()
        if connection.info.get("patience") != patience:
            driver_of(connection).execute(f"PRAGMA busy_timeout={patience.for_locks * 1000:.0f}")
            connection.info["patience"] = patience
        return connection

    def cause(self, error: BaseException | None) -> str:
        return _CAUSES.get(_primary_code(error), "The database file cannot be used.")

    @contextmanager
    def transaction(
        self, connection: Connection, patience: Patience, *, is_one_statement: bool = False
    ) -> Iterator[None]:
        with (
            _locked(connection.info["folder"], patience.for_locks, _try_shared),
            connection.begin(),
        ):
            if not is_one_statement:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield
        self._check_file()

    def append(self, statement: str, rows: Sequence[tuple[Any, ...]], patience: Patience) -> None:
        """On a driver connection that is kept: SQLAlchemy would triple the processor time."""
        if self._appender is None or self._appender[0] != self._inode:
            self._close_appender()
            connection = self.connect(_NO_PATIENCE)
            self._appender = self._inode, connection
        inode, connection = self._appender
        driver, folder = driver_of(connection), connection.info["folder"]
        with _locked(folder, patience.for_locks, partial(_try_begin, driver)), driver:
            driver.executemany(statement, rows)
        self._check_file()
        if self._inode != inode:
            raise storage_unavailable("The database file has just been replaced. Try again.")

    def checkpoint(self, *, erase: bool) -> bool:
        """To `erase` cuts the log to nothing, since it holds earlier states of every page."""
        with (
            self.connect(_CHECKPOINT_PATIENCE) as connection,
            suppress(TimeoutError),
            _locked(connection.info["folder"], _CHECKPOINT_PATIENCE.for_locks, try_lock),
        ):
            mode = "TRUNCATE" if erase else "PASSIVE"
            return not connection.exec_driver_sql(f"PRAGMA wal_checkpoint({mode})").scalar()
        return False

    def close(self) -> None:
        self._close_appender()
        super().close()

    def _close_appender(self) -> None:
        if self._appender:
            self._appender[1].invalidate()
            self._appender = None

    def _check_file(self) -> None:
        """SQLite goes on writing to a deleted file, and all of that would be lost."""
        try:
            inode = self._file.stat().st_ino
        except OSError:
            inode = None
        if inode != self._inode:
            self._inode = inode
            self.engine.dispose()
        if inode is None:
            raise storage_unavailable("The database file is gone. Bring it back, or restore it.")

    def _on_connect(self, driver: sqlite3.Connection, record: Any) -> None:
        driver.executescript(_SETTINGS)
        record.info["folder"] = os.open(self._file.parent, os.O_RDONLY)

    def _on_close(self, _: sqlite3.Connection, record: Any) -> None:
        if "folder" in record.info:
            os.close(record.info.pop("folder"))


@contextmanager
def _locked(folder: int, seconds: float, attempt: Callable[[int], bool]) -> Iterator[None]:
    """By polling: `flock` has no timeout, and SQLite's own wait sleeps up to 100 ms at a time."""
    deadline = time.monotonic() + seconds
    try:
        while not attempt(folder):
            fcntl.flock(folder, fcntl.LOCK_UN)  # or waiting writers would starve the checkpoint
            if time.monotonic() > deadline:
                raise TimeoutError
            time.sleep(_POLL_SECONDS)
        yield
    finally:
        fcntl.flock(folder, fcntl.LOCK_UN)


def _try_shared(folder: int) -> bool:
    return try_lock(folder, fcntl.LOCK_SH)


def _try_begin(driver: sqlite3.Connection, folder: int) -> bool:
    try:
        if _try_shared(folder):
            driver.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if _primary_code(error) != sqlite3.SQLITE_BUSY:
            raise
    return driver.in_transaction


def _primary_code(error: BaseException | None) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
