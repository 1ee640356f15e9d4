"""The record of every prediction.

An entry holds single predictions that arrived together, or one part of a batch or file. Parts are
small, so that no read, write or deletion of one keeps the others waiting.
"""

import os
from collections.abc import Collection, Sequence
from itertools import accumulate, takewhile
from typing import NamedTuple

import numpy as np
import orjson
from sqlalchemy import Connection, null, select

from model_core.arrays import Floats
from service.store.database import Database, in_slices, insert_tuples
from service.store.schema import SECONDS_PER_DAY, input_counts, outcomes, predictions

PROBABILITY_TYPE = "<f8"
PART_ROWS = 10_000
PART_INPUT_VALUES = 200_000
_ID_DIGITS = 32
_TOKEN_BYTES = 8
_DELETED_AT_ONCE = 500


class Entry(NamedTuple):
    """A row of `predictions`."""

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
    inputs: str | None = None
    tokens: str | None = None
    batch_rows: int | None = None

    @property
    def rows(self) -> int:
        """Of the whole batch, in any of its parts."""
        return self.batch_rows or len(self.labels)

    @property
    def first_row(self) -> int:
        return int(self.id[_ID_DIGITS:] or "0", 16)

    @property
    def own_rows(self) -> range:
        return range(self.first_row, self.first_row + len(self.labels))

    def risks(self) -> Floats:
        """NaN where a row was refused or erased."""
        return np.frombuffer(self.probabilities, PROBABILITY_TYPE)

    def single_ids(self) -> list[str]:
        return [self.id + token for token in self._tokens()]

    def row_of(self, single_id: str) -> int | None:
        token, tokens = single_id[_ID_DIGITS:], self._tokens()
        return tokens.index(token) if token in tokens else None

    def _tokens(self) -> list[str]:
        """Revision 0001 stored none, and gave out the rows' numbers."""
        return self.tokens.split() if self.tokens else [f"{row:x}" for row in self.own_rows]

    def part_id(self, row: int) -> str:
        """Of the part that holds this row, asked of the first part."""
        return part_id(self.id, row - row % len(self.labels))

    def without(self, row: int) -> Entry:
        risks, labels, place = self.risks().copy(), bytearray(self.labels), row - self.first_row
        risks[place], labels[place] = np.nan, 0
        inputs = self.inputs and orjson.loads(self.inputs)
        for cells in inputs.values() if inputs else ():
            cells[place] = None
        return self._replace(
            scored=int(np.isfinite(risks).sum()),
            probabilities=risks.tobytes(),
            labels=bytes(labels),
            inputs=inputs and orjson.dumps(inputs).decode(),
        )


def day_of(moment: float) -> int:
    return int(moment // SECONDS_PER_DAY)


def new_id(moment: float) -> str:
    """Unguessable, and in order of time."""
    return _id_prefix(moment) + os.urandom(10).hex()


def new_tokens(count: int) -> str:
    """A single prediction's id is its entry's and a token, so that it tells of no neighbour's."""
    return os.urandom(_TOKEN_BYTES * count).hex(" ", _TOKEN_BYTES)


def part_id(batch_id: str, first_row: int) -> str:
    return f"{batch_id}{first_row:08x}" if first_row else batch_id


def entry_id(prediction_id: str) -> str:
    return prediction_id[:_ID_DIGITS]


def _id_prefix(moment: float) -> str:
    return f"{int(max(moment, 0) * 1000):012x}"


def append(database: Database, entries: Sequence[Entry]) -> None:
    database.append(predictions, entries)


def get_many(
    connection: Connection, ids: Collection[str], *, inputs: bool = False
) -> dict[str, Entry]:
    query = select(*(c if inputs or c.name != "inputs" else null() for c in predictions.c))
    found = in_slices(connection, query, predictions.c.id, ids)
    return {row.id: Entry(*row) for row in found if row.labels}


def lock(connection: Connection, ids: Collection[str]) -> int:
    """Hold off erasure and others' outcomes. Returns how many predictions the entries hold."""
    query = select(predictions.c.scored).with_for_update()
    return sum(scored for (scored,) in in_slices(connection, query, predictions.c.id, ids))


def replace(connection: Connection, entry: Entry) -> None:
    insert_tuples(connection, predictions, [entry], replace=True)


def empty(connection: Connection, identity: str) -> None:
    """A deletion makes SQLite move the rows nearby, which can leave stray copies of them."""
    nothing = {"scored": 0, "probabilities": b"", "labels": b"", "inputs": None}
    connection.execute(predictions.update().filter_by(id=identity).values(nothing))


def delete_some_before(connection: Connection, moment: float) -> int | None:
    """Delete a few of the older entries, with their outcomes.

    Returns how many predictions they held, or None when no entry is left.
    """
    oldest = (
        select(predictions.c.id, predictions.c.scored)
        .where(predictions.c.id < _id_prefix(moment))
        .order_by(predictions.c.id)
    )
    if not (found := connection.execute(oldest.limit(_DELETED_AT_ONCE)).all()):
        connection.execute(input_counts.delete().where(input_counts.c.day < day_of(moment)))
        return None
    totals = accumulate(row.scored for row in found)
    found = found[: max(len(list(takewhile(PART_ROWS.__ge__, totals))), 1)]
    connection.execute(predictions.delete().where(predictions.c.id <= found[-1].id))
    connection.execute(outcomes.delete().where(outcomes.c.prediction_id <= found[-1].id))
    return sum(row.scored for row in found)
