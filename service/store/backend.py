"""What differs between SQLite and PostgreSQL."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import Connection, Engine, create_engine

from service.errors import Unavailable, storage_unavailable

# Threads bound the number of connections, so no caller ever waits for the pool.
new_engine = partial(create_engine, hide_parameters=True, max_overflow=-1, pool_use_lifo=True)

LOCKED = "The database is locked by another program."
DISK_FULL = "The database's disk is full, or takes no writes."
SILENT = "The database does not answer."


def silent() -> Unavailable:
    return storage_unavailable(SILENT)


class Patience(NamedTuple):
    """The longest waits, in seconds. That for a lock ends first, so it is named as the cause."""

    for_locks: float
    for_answers: float


class Backend(ABC):
    engine: Engine

    @abstractmethod
    def connect(self, patience: Patience) -> Connection: ...

    @abstractmethod
    def cause(self, error: BaseException | None) -> str:
        """A driver's error in words of our own: its message may quote a row."""

    @abstractmethod
    def transaction(
        self, connection: Connection, patience: Patience, *, is_one_statement: bool = False
    ) -> AbstractContextManager[object]:
        """On the disk when it ends."""

    def append(self, statement: str, rows: Sequence[tuple[Any, ...]], patience: Patience) -> None:
        """A transaction of one insert."""
        with self.connect(patience) as connection, self.transaction(connection, patience):
            connection.exec_driver_sql(statement, list(rows))

    def checkpoint(self, *, erase: bool) -> bool:
        """Empty the log into the database. False if that must be tried again."""
        return True

    def close(self) -> None:
        self.engine.dispose()


def driver_of(connection: Connection) -> Any:
    return connection.connection.driver_connection
