"""Connections and transactions."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from secrets import token_hex
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, exc, make_url, select

from model_core.errors import InvalidInput
from service.errors import needing_extra, storage_unavailable
from service.settings import Settings
from service.store.schema import catalog, upload_chunks

FILE_NAME = "riskserve.db"
LOCK_WAIT_SECONDS = 10
_LEAST_FREE_BYTES = 1 << 20
_PROBE_BYTES = 1 << 16
P = ParamSpec("P")
T = TypeVar("T")


class Database:
    def __init__(self, settings: Settings) -> None:
        self.folder = settings.data_dir.resolve()
        self.file: Path | None = None
        if settings.database_url:
            with needing_extra("postgres"):
                self.engine = _postgresql_engine(settings.database_url.get_secret_value())
        else:
            self.file = self.folder / FILE_NAME
            self.engine = _sqlite_engine(self.file)
        self._inode: int | None = None
        # Rises when the file is replaced, which makes connections held outside the pool stale.
        self.generation = 0

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except exc.IntegrityError:
            raise
        except exc.DataError:  # PostgreSQL's text cannot hold NUL
            raise InvalidInput("invalid_request", "A name or id has a control character.") from None
        except (exc.DBAPIError, exc.TimeoutError) as error:
            raise storage_unavailable() from error

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that is on the disk when it ends."""
        with self.reading() as connection:
            with connection.begin():
                if self.file:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
            if self.file:
                _sync_log(self.file)

    def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        with self.reading() as connection:
            return query(connection, *args, **kwargs)

    def write(
        self, change: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        with self.writing() as connection:
            return change(connection, *args, **kwargs)

    def check_file(self) -> None:
        """SQLite goes on writing to a deleted file, and all of that would be lost."""
        if self.file:
            try:
                inode = self.file.stat().st_ino
            except OSError:
                inode = None
            if inode != self._inode:
                self._inode = inode
                self.generation += 1
                self.engine.dispose()
            if inode is None:
                raise storage_unavailable()

    def check_writable(self) -> None:
        self.check_file()
        if shutil.disk_usage(self.folder).free < _LEAST_FREE_BYTES:
            raise storage_unavailable()
        # Only a real write hits a disk quota, and SQLite skips a write that changes nothing.
        probe = {"job_id": token_hex(8), "position": 0, "content": bytes(_PROBE_BYTES)}
        with self.writing() as connection:
            connection.execute(upload_chunks.insert(), probe)
            connection.execute(upload_chunks.delete().filter_by(job_id=probe["job_id"]))

    def checkpoint(self) -> None:
        """Move SQLite's log into the database here, so that a prediction's commit seldom has to."""
        if self.file:
            with self.reading() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")


def catalog_revision(connection: Connection) -> str:
    return str(connection.scalar(select(catalog.c.revision)))


def change_catalog(connection: Connection) -> None:
    """Call first in a transaction that changes keys, versions or the live version."""
    connection.execute(catalog.update().values(revision=token_hex(8)))


def lock_catalog(connection: Connection) -> None:
    """Wait for, and then hold off, every other transaction that locks or changes the catalog."""
    connection.execute(catalog.update().values(revision=catalog.c.revision))


def upsert(connection: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
    insert: Any
    if connection.dialect.name == "sqlite":
        from sqlalchemy.dialects.sqlite import insert
    else:
        from sqlalchemy.dialects.postgresql import insert
    statement = insert(table)
    replaced = {c.name: statement.excluded[c.name] for c in table.c if not c.primary_key}
    connection.execute(statement.on_conflict_do_update(table.primary_key, set_=replaced), rows)


_engine = partial(create_engine, hide_parameters=True, max_overflow=20, pool_timeout=10)


def _postgresql_engine(url: str) -> Engine:
    try:
        address = make_url(url)
    except (exc.ArgumentError, ValueError):
        address = None
    if address is None or address.get_backend_name() not in ("postgresql", "postgres"):
        message = "RISKSERVE_DATABASE_URL: write it as postgresql://user:password@host/database."
        raise InvalidInput("invalid_setting", message)
    return _engine(
        address.set(drivername="postgresql+psycopg"),
        pool_pre_ping=True,
        connect_args={"connect_timeout": 3, "tcp_user_timeout": 10_000},
    )


def _sync_log(file: Path) -> None:
    """As `synchronous=FULL` would, but with the write lock free, so no prediction waits for it."""
    try:
        with file.with_name(f"{file.name}-wal").open("rb") as log:
            os.fsync(log.fileno())
    except OSError as error:
        raise storage_unavailable() from error


def _sqlite_engine(file: Path) -> Engine:
    # mode=rw: a lost database is an error, never a new empty one.
    url = URL.create("sqlite", database=file.as_uri(), query={"mode": "rw", "uri": "true"})
    engine = _engine(url, connect_args={"timeout": LOCK_WAIT_SECONDS, "isolation_level": None})

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.executescript(
            "PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON; PRAGMA wal_autocheckpoint=16000"
        )

    return engine
