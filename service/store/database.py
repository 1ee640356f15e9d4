"""Connections and transactions."""

import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from secrets import token_hex
from typing import Any, Concatenate, Self

from sqlalchemy import Column, Connection, Select, Table, exc, select

from model_core.errors import InvalidInput
from service.errors import needing_extra, storage_unavailable
from service.settings import Settings
from service.store.backend import LOCKED, Backend, Patience
from service.store.schema import catalog
from service.store.sqlite import FILE_NAME, SQLite

_USUAL = Patience(for_locks=2.5, for_answers=3)
_ERASE_SECONDS = 3
_VALUES_PER_QUERY = 5_000


class Database:
    """No wait for a lock or an answer outlasts its patience. It may be sent to a worker."""

    def __init__(self, settings: Settings) -> None:
        self.folder = settings.data_dir.resolve()
        self.file: Path | None = None
        self._backend: Backend
        if settings.database_url:
            with needing_extra("postgres"):
                from service.store.postgresql import PostgreSQL
            self._backend = PostgreSQL(settings.database_url.get_secret_value())
        else:
            self.file = self.folder / FILE_NAME
            self._backend = SQLite(self.file)
        self._settings = settings
        self._patience = _USUAL
        self._must_erase = threading.Event()
        self._must_erase.set()  # a crash may have come between a deletion and its checkpoint

    def __reduce__(self) -> tuple[Callable[[Settings], Database], tuple[Settings]]:
        return _of_this_process, (self._settings,)

    def patient(self, for_locks: float = _USUAL.for_locks) -> Self:
        """The same database, for statements that may rightly take minutes."""
        view = object.__new__(type(self))
        vars(view).update(
            vars(self), _patience=Patience(for_locks, for_answers=max(600, for_locks + 1))
        )
        return view

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._translating(), self._backend.connect(self._patience) as connection:
            yield connection

    @contextmanager
    def writing(self, *, is_one_statement: bool = False) -> Iterator[Connection]:
        """A transaction that is on the disk when it ends.

        One statement needs none on SQLite, which then is never locked while Python runs.
        """
        with (
            self.reading() as connection,
            self._backend.transaction(
                connection, self._patience, is_one_statement=is_one_statement
            ),
        ):
            yield connection

    def read[**P, T](
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        with self.reading() as connection:
            return query(connection, *args, **kwargs)

    def write[**P, T](
        self, change: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        with self.writing() as connection:
            return change(connection, *args, **kwargs)

    def append(self, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
        """As `write` with `insert_tuples`, but quicker. One thread at a time may call it."""
        with self._translating():
            self._backend.append(
                _insert(table, self._backend.engine.dialect.name), rows, self._patience
            )

    def erase_deleted(self) -> None:
        """Take what was deleted out of the files: now, or as soon as no reader is in the way."""
        deadline = time.monotonic() + _ERASE_SECONDS
        while not self.checkpoint(erase=True) and time.monotonic() < deadline:
            time.sleep(0.1)

    def checkpoint(self, *, erase: bool = False) -> bool:
        erase, is_done = erase or self._must_erase.is_set(), False
        if erase:
            self._must_erase.clear()
        try:
            with self._translating():
                is_done = self._backend.checkpoint(erase=erase)
        finally:
            if erase and not is_done:
                self._must_erase.set()
        return is_done

    def close(self) -> None:
        """It connects again if it is used again."""
        self._backend.close()

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except exc.IntegrityError:
            raise
        except exc.DataError:  # PostgreSQL's text cannot hold NUL
            raise InvalidInput("invalid_request", "A name or id has a control character.") from None
        except exc.DBAPIError as error:
            raise storage_unavailable(self._backend.cause(error.orig)) from error
        except sqlite3.Error as error:
            raise storage_unavailable(self._backend.cause(error)) from error
        except TimeoutError as error:
            raise storage_unavailable(LOCKED) from error


@cache
def _of_this_process(settings: Settings) -> Database:
    return Database(settings)


def catalog_revision(connection: Connection) -> str:
    return str(connection.scalar(select(catalog.c.revision)))


def change_catalog(connection: Connection) -> None:
    """Call first in a transaction that changes keys, versions or the live version."""
    connection.execute(catalog.update().values(revision=token_hex(8)))


def lock_catalog(connection: Connection) -> None:
    """Wait for, and then hold off, every other transaction that locks or changes the catalog."""
    connection.execute(catalog.update().values(revision=catalog.c.revision))


def insert_tuples(
    connection: Connection, table: Table, rows: Sequence[tuple[Any, ...]], *, replace: bool = False
) -> None:
    """Rows in the table's order, through the driver's own SQL, which takes a third of the time."""
    if rows:
        connection.exec_driver_sql(_insert(table, connection.dialect.name, replace), list(rows))


@cache
def _insert(table: Table, dialect: str, replace: bool = False) -> str:
    mark = "?" if dialect == "sqlite" else "%s"
    names, keys = table.c.keys(), table.primary_key.columns.keys()
    statement = (
        f"INSERT INTO {table.name} ({','.join(names)}) VALUES ({','.join([mark] * len(names))})"
    )
    changes = ",".join(f"{name}=excluded.{name}" for name in names if name not in keys)
    return statement + f" ON CONFLICT ({','.join(keys)}) DO UPDATE SET {changes}" * replace


def in_slices(
    connection: Connection,
    query: Select[*tuple[Any, ...]],
    column: Column[str],
    values: Collection[str],
) -> Iterator[Any]:
    """The rows whose `column` is among more values than one statement can hold, in their order."""
    ordered = sorted(values)
    for start in range(0, len(ordered), _VALUES_PER_QUERY):
        some = ordered[start : start + _VALUES_PER_QUERY]
        yield from connection.execute(query.where(column.in_(some)).order_by(column)).all()
