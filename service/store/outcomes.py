"""What really happened, by entry and row, and what had been recorded before."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import orjson
from sqlalchemy import Connection, select

from service.store.database import in_slices, insert_tuples
from service.store.schema import outcomes

# A class's position, the id of the key that recorded it (unknown in revision 0001), and when.
Recorded = tuple[int, str | None, float]


class Outcome(NamedTuple):
    latest: Recorded
    earlier: list[Recorded]  # oldest first


class Row(NamedTuple):
    """A row of `outcomes`."""

    prediction_id: str
    position: int
    outcome: int
    recorded_at: float
    model: str
    version: int
    day: int
    probability: float
    happened: bool
    key_id: str
    earlier: str | None = None


def of_entries(
    connection: Connection, entry_ids: Collection[str], rows: range
) -> dict[tuple[str, int], Outcome]:
    """By entry and row."""
    c = outcomes.c
    query = select(c.prediction_id, c.position, c.outcome, c.key_id, c.recorded_at, c.earlier)
    query = query.where(c.position.between(rows[0], rows[-1]))
    return {
        (entry, row): Outcome((outcome, key_id, moment), orjson.loads(earlier) if earlier else [])
        for entry, row, outcome, key_id, moment, earlier in in_slices(
            connection, query, c.prediction_id, entry_ids
        )
    }


def save(connection: Connection, rows: Sequence[Row]) -> int:
    """Lock their entries first. Returns how many replace another outcome."""
    positions = [row.position for row in rows]
    span = range(min(positions), max(positions) + 1)
    stored = of_entries(connection, {row.prediction_id for row in rows}, span)
    new, corrected = [], []
    for row in rows:
        if (was := stored.get((row.prediction_id, row.position))) is None:
            new.append(row)
        elif was.latest[0] != row.outcome:
            earlier = orjson.dumps([*was.earlier, was.latest]).decode()
            corrected.append(row._replace(earlier=earlier))
    insert_tuples(connection, outcomes, new + corrected, replace=True)
    return len(corrected)


def delete(connection: Connection, entry_id: str, **only: int) -> None:
    connection.execute(outcomes.delete().filter_by(prediction_id=entry_id, **only))
