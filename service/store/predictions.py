"""The record of every prediction."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from sqlalchemy import Connection, exc, select

from service.errors import storage_unavailable
from service.store.database import LOCK_WAIT_SECONDS, Database
from service.store.schema import SECONDS_PER_DAY, input_counts, outcomes, predictions

PROBABILITY_TYPE = "<f8"
_ID_DIGITS = 32
_IDS_PER_QUERY = 5_000
_DELETED_AT_ONCE = 2_000
_SMALL_WRITE_ROWS = 256


class Entry(NamedTuple):
    """A row of `predictions`: a batch, a file, or single predictions that arrived together."""

    id: str
    created_at: float
    day: int
    key_id: str
    model: str
    version: int
    scored: int
    is_batch: bool
    threshold: float
    classes: str
    probabilities: bytes
    labels: bytes
    inputs: str | None


def day_of(moment: float) -> int:
    return int(moment // SECONDS_PER_DAY)


def new_id(moment: float) -> str:
    """Unguessable, and in order of time."""
    return _id_prefix(moment) + os.urandom(10).hex()


def row_ids(entry: Entry) -> list[str]:
    """The ids of the single predictions that share an entry."""
    return [f"{entry.id}{row:x}" for row in range(len(entry.labels))]


def entry_id(prediction_id: str) -> str:
    return prediction_id[:_ID_DIGITS]


def row_of(prediction_id: str) -> int | None:
    """A single prediction's row in its entry. The id of a batch is that of its entry."""
    return int(digits, 16) if (digits := prediction_id[_ID_DIGITS:]) else None


def _id_prefix(moment: float) -> str:
    return f"{int(max(moment, 0) * 1000):012x}"


class Writer:
    """Commits entries on a driver connection of its own: SQLAlchemy would triple the cost.

    On SQLite a commit survives a killed process at once, and a power cut after the next sync.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._connection: Any = None
        self._generation = database.generation
        self._errors = (database.engine.dialect.loaded_dbapi.Error, exc.SQLAlchemyError)
        marks = ", ".join(["?" if database.file else "%s"] * len(Entry._fields))
        self._insert = f"INSERT INTO predictions ({', '.join(Entry._fields)}) VALUES ({marks})"

    def commit_if_free(self, entries: Sequence[Entry]) -> bool:
        """Commit only if that takes no waiting: a small write to an open, unlocked SQLite file."""
        is_open = self._connection is not None and self._generation == self._database.generation
        rows = sum(len(entry.labels) for entry in entries)
        if not (self._database.file and is_open and rows <= _SMALL_WRITE_ROWS):
            return False
        try:
            self._write(entries)
        except self._errors:
            with suppress(*self._errors):
                self._connection.rollback()
            return False
        return True

    def commit(self, entries: Sequence[Entry]) -> None:
        if self._generation != self._database.generation:
            self.close()
        was_open = self._connection is not None
        try:
            if not was_open:
                self._connect()
            self._wait_for_locks(LOCK_WAIT_SECONDS)
            self._write(entries)
            self._wait_for_locks(0)
        except self._errors as error:
            self.close()
            if not was_open or self._database.file:
                raise storage_unavailable() from error
            self.commit(entries)  # the server may have dropped an idle connection

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with suppress(*self._errors):
                connection.close()

    def _write(self, entries: Sequence[Entry]) -> None:
        cursor = self._connection.cursor()
        if self._database.file:
            cursor.execute("BEGIN IMMEDIATE")
        cursor.executemany(self._insert, entries)
        self._connection.commit()

    def _wait_for_locks(self, seconds: int) -> None:
        if self._database.file:
            self._connection.execute(f"PRAGMA busy_timeout={seconds * 1000}")

    def _connect(self) -> None:
        self._generation = self._database.generation
        pooled = self._database.engine.raw_connection()
        self._connection = pooled.driver_connection
        pooled.detach()
        self._detached = pooled  # closes the driver's connection when it is collected


def get_many(connection: Connection, ids: Collection[str]) -> dict[str, Entry]:
    ordered = sorted(ids)
    return {
        row.id: Entry(*row)
        for start in range(0, len(ordered), _IDS_PER_QUERY)
        for row in connection.execute(
            predictions.select().where(
                predictions.c.id.in_(ordered[start : start + _IDS_PER_QUERY])
            )
        )
    }


def delete_some_before(connection: Connection, moment: float) -> bool:
    """Delete a few of the older predictions, with their outcomes. False when none is left."""
    old = select(predictions.c.id).where(predictions.c.id < _id_prefix(moment))
    ids = connection.scalars(old.order_by(predictions.c.id).limit(_DELETED_AT_ONCE)).all()
    if ids:
        connection.execute(outcomes.delete().where(outcomes.c.prediction_id <= ids[-1]))
        connection.execute(predictions.delete().where(predictions.c.id <= ids[-1]))
    else:
        connection.execute(input_counts.delete().where(input_counts.c.day < day_of(moment)))
    return bool(ids)
