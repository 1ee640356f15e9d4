"""Reading the record of a prediction, a page at a time, and erasing it."""

import math
import re
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Connection

from model_core.errors import InvalidInput
from service.errors import NotFound
from service.schemas.predictions import PREDICTION_ID, OutcomeChange, PredictionRecord
from service.store import audit, jobs, outcomes, predictions
from service.store.database import Database, lock_catalog
from service.store.keys import Key
from service.store.outcomes import Outcome
from service.store.predictions import PART_ROWS, Entry, entry_id
from service.store.schema import SECONDS_PER_DAY

UNKNOWN_ID = "No prediction has that id. It may have been erased, or be past the retention period."
_PAGE_PARTS = 10
PAGE_ROWS = _PAGE_PARTS * PART_ROWS  # fewer where many inputs are stored
_RETENTION = "retention"  # stands in the audit log for a key
_PAUSE_SECONDS = 0.02  # lets predictions commit between deletions


class Found(NamedTuple):
    entry: Entry  # of a batch, its first part
    row: int | None  # of a single prediction in its entry


def find(prediction_id: str, entry: Entry | None) -> Found | None:
    """`entry` is the one that the id starts with."""
    if entry is None:
        return None
    if entry.is_batch:
        return Found(entry, None) if prediction_id == entry.id else None
    row = entry.row_of(prediction_id)
    return None if row is None or math.isnan(entry.risks()[row]) else Found(entry, row)


def record_json(
    database: Database, prediction_id: str, reader: Key, offset: int, limit: int
) -> str:
    """`PredictionRecord`."""
    with database.reading() as connection:
        first, row = existing(connection, prediction_id)
        if row is not None:
            rows = range(row, row + 1)
        elif offset < first.rows:
            rows = range(offset, first.rows)[: min(limit, _PAGE_PARTS * len(first.labels))]
        else:
            raise _beyond("offset", first)
        sees_inputs = reader.id == first.key_id or reader.sees_data
        ids = {*map(first.part_id, rows[:: len(first.labels)]), first.part_id(rows[-1])}
        parts = list(predictions.get_many(connection, ids, inputs=sees_inputs).values())
        observed = {at: o for (_, at), o in outcomes.of_entries(connection, ids, rows).items()}
    if len(parts) < len(ids):
        raise _unknown()

    def on_page(by_part: list[list[Any]]) -> Any:
        cells = [cell for part in by_part for cell in part][rows.start - parts[0].first_row :]
        return cells[: len(rows)] if first.is_batch else cells[0]

    classes = orjson.loads(first.classes)
    columns = [_columns(part, classes, observed) for part in parts]
    inputs = [orjson.loads(part.inputs) for part in parts if part.inputs]
    fields = first._asdict() | {
        "id": prediction_id,
        **{name: on_page([part[name] for part in columns]) for name in columns[0]},
        "inputs": {n: on_page([part[n] for part in inputs]) for n in inputs[0]} if inputs else None,
        "outcome_history": [
            change
            for at, outcome in sorted(observed.items())
            for change in _history(outcome, at if first.is_batch else None, classes)
        ],
    }
    if first.is_batch:
        following = rows.stop if rows.stop < first.rows else None
        fields |= {"rows": first.rows, "offset": offset, "next_offset": following}
    return PredictionRecord(**fields).model_dump_json()


def _columns(part: Entry, classes: list[Any], observed: dict[int, Outcome]) -> dict[str, list[Any]]:
    risks = [None if math.isnan(risk) else risk for risk in part.risks().tolist()]
    labels = [None if p is None else classes[i] for p, i in zip(risks, part.labels, strict=True)]
    known = [classes[observed[i].latest[0]] if i in observed else None for i in part.own_rows]
    return {"probability": risks, "label": labels, "outcome": known}


def _history(outcome: Outcome, index: int | None, classes: list[Any]) -> Iterator[OutcomeChange]:
    previous = None
    for position, key_id, moment in (*outcome.earlier, outcome.latest) if outcome.earlier else ():
        label = classes[position]
        yield OutcomeChange(
            index=index, previous=previous, outcome=label, key_id=key_id, recorded_at=moment
        )
        previous = label


def erase(database: Database, prediction_id: str, index: int | None, by: str) -> None:
    """A single prediction, a whole batch, or with `index` one row of it."""
    first, row = database.read(existing, prediction_id)
    if index is not None and index >= (first.rows if first.is_batch else 1):
        raise _beyond("index", first)
    row = index if first.is_batch else row
    if row is None:
        # The first part goes last, so that an erasure that was cut short can be repeated.
        for start in range(len(first.labels), first.rows, len(first.labels)):
            database.write(_erase_entry, first.part_id(start))
            time.sleep(_PAUSE_SECONDS / 10)
    with database.writing() as connection:
        if row is None:
            _erase_entry(connection, first.id)
        else:
            _erase_row(connection, first.part_id(row), row)
        audit.append(connection, by, "erase", id=prediction_id, index=index, model=first.model)
    database.erase_deleted()


def _erase_entry(connection: Connection, identity: str) -> None:
    predictions.empty(connection, identity)
    outcomes.delete(connection, identity)


def _erase_row(connection: Connection, identity: str, row: int) -> None:
    predictions.lock(connection, [identity])
    for entry in predictions.get_many(connection, [identity], inputs=True).values():
        predictions.replace(connection, entry.without(row))
    outcomes.delete(connection, identity, position=row)


def expire_some(database: Database, days: float) -> bool:
    """Erase a little of what is older than this. False once nothing is left."""
    cutoff = time.time() - days * SECONDS_PER_DAY
    with database.writing() as connection:
        lock_catalog(connection)
        count = predictions.delete_some_before(connection, cutoff)
        ended = jobs.delete_finished_before(connection, cutoff)
        if count or ended:
            audit.add_to_today(connection, _RETENTION, "expire", predictions=count or 0, jobs=ended)
    time.sleep(_PAUSE_SECONDS)
    return count is not None


def existing(connection: Connection, prediction_id: str) -> Found:
    if re.fullmatch(PREDICTION_ID, prediction_id):
        identity = entry_id(prediction_id)
        if found := find(prediction_id, predictions.get_many(connection, [identity]).get(identity)):
            return found
    raise _unknown()


def _unknown() -> NotFound:
    return NotFound("prediction_not_found", UNKNOWN_ID)


def _beyond(field: str, entry: Entry) -> InvalidInput:
    last = entry.rows - 1 if entry.is_batch else 0
    return InvalidInput.about(field, "invalid_request", f"`{field}` must be from 0 to {last}.")
