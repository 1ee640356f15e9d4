"""What is known of models in use: volume, outcomes and the spread of inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, func, select

from service.store.database import insert_tuples
from service.store.schema import input_counts, outcomes, predictions


@dataclass(frozen=True)
class Window:
    """One version of a model, from `first_day` to `last_day`."""

    model: str
    version: int
    first_day: int
    last_day: int

    def covers(self, table: Table) -> ColumnElement[bool]:
        return (
            (table.c.model == self.model)
            & (table.c.version == self.version)
            & table.c.day.between(self.first_day, self.last_day)
        )


def volume_by_day(connection: Connection, window: Window) -> dict[int, int]:
    day = predictions.c.day
    query = select(day, func.sum(predictions.c.scored)).where(window.covers(predictions))
    return {day: int(total) for day, total in connection.execute(query.group_by(day))}


def probabilities_with_outcome(
    connection: Connection, window: Window, *, happened: bool
) -> list[float]:
    query = select(outcomes.c.probability).where(
        window.covers(outcomes), outcomes.c.happened == happened
    )
    # Straight from the driver: a million result rows would take SQLAlchemy a second.
    with connection.execute(query) as result:
        return [probability for (probability,) in result.cursor.fetchall()]


def save_input_counts(connection: Connection, rows: list[tuple[Any, ...]]) -> None:
    insert_tuples(connection, input_counts, rows, replace=True)


def input_counts_in(connection: Connection, window: Window) -> Sequence[Any]:
    """Pairs of a number of rows and their counts by input and bin."""
    query = select(input_counts.c.rows, input_counts.c.counts).where(window.covers(input_counts))
    return connection.execute(query).all()
