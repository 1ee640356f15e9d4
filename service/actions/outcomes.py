"""Attaching what really happened to predictions."""

import math
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, partial

from sqlalchemy import Connection

from model_core.errors import InvalidInput, Problem
from model_core.files import model_file
from model_core.methods import Kind
from model_core.model.outcome import Outcome
from model_core.model.parsing import parse_json
from model_core.model.record import Label
from model_core.scoring.predictor import invalid_inputs
from model_core.values.levels import ANSWERS
from model_core.values.names import listing
from model_core.values.vocabulary import Vocabulary
from service.actions.records import UNKNOWN_ID, find
from service.errors import NotFound
from service.ingest.json_body import Body, text_of
from service.schemas.predictions import ObservedOutcome, OutcomesRequest
from service.store import audit, models, outcomes, predictions
from service.store.database import Database
from service.store.outcomes import Row
from service.store.predictions import Entry, entry_id


def attach_outcomes(database: Database, body: Body, by: str) -> int:
    """All or none. A later outcome for the same prediction corrects an earlier one."""
    observed = parse_json(OutcomesRequest, text_of(body)).outcomes
    while True:  # they are checked with no lock held, so an erasure may come between
        with database.reading() as connection:
            entries = _entries_for(connection, observed)
            rows = _Checker(connection, entries, by).rows(observed)
        with database.writing() as connection:
            if predictions.lock(connection, entries) == sum(e.scored for e in entries.values()):
                if corrected := outcomes.save(connection, rows):
                    audit.append(connection, by, "correct_outcomes", outcomes=corrected)
                return len(rows)


def _entries_for(connection: Connection, observed: Sequence[ObservedOutcome]) -> dict[str, Entry]:
    entries = predictions.get_many(connection, {entry_id(item.id) for item in observed})
    parts = {
        first.part_id(item.index)
        for item in observed
        if item.index and (first := entries.get(item.id)) and item.index < first.rows
    }
    return entries | predictions.get_many(connection, parts - entries.keys())


class _Checker:
    def __init__(self, connection: Connection, entries: Mapping[str, Entry], by: str) -> None:
        self._entries = entries
        self._by, self._now = by, time.time()
        self._classes = cache(partial(_classes_of, connection))

    def rows(self, observed: Sequence[ObservedOutcome]) -> list[Row]:
        rows: dict[tuple[str, int], Row] = {}
        problems = []
        for index, item in enumerate(observed):
            try:
                row = self._row(item)
                if rows.setdefault((row.prediction_id, row.position), row) != row:
                    message = "An earlier entry gives this prediction another outcome."
                    raise _refusal("outcome", message)
            except InvalidInput as error:
                problems.append(Problem(error.problems[0].field, error.message, index))
        if problems:
            raise invalid_inputs(problems)
        return sorted(rows.values())

    def _row(self, item: ObservedOutcome) -> Row:
        if (found := find(item.id, self._entries.get(entry_id(item.id)))) is None:
            raise _refusal("id", UNKNOWN_ID)
        first, size = found.entry, found.entry.rows if found.entry.is_batch else 1
        if (classes := self._classes(first.model, first.version)) is None:
            raise _refusal("id", "The version that made this prediction has been deleted.")
        if (item.index or 0) >= size or (item.index is None and size > 1):
            raise _refusal("index", f"Give the row of this prediction as `index`, 0 to {size - 1}.")
        row = found.row or item.index or 0
        if (part := self._entries.get(first.part_id(row))) is None:
            raise _refusal("id", UNKNOWN_ID)
        place = row - part.first_row
        if math.isnan(probability := float(part.risks()[place])):
            raise _refusal("index", "That row was refused or erased, so it has no prediction.")
        outcome = classes.position(item.outcome)
        return Row(
            prediction_id=part.id,
            position=row,
            outcome=outcome,
            recorded_at=self._now,
            model=part.model,
            version=part.version,
            day=part.day,
            probability=probability,
            happened=outcome == (1 if classes.is_binary else part.labels[place]),
            key_id=self._by,
        )


def _classes_of(connection: Connection, name: str, version: int) -> _Classes | None:
    with suppress(NotFound):
        return _Classes(*model_file.kind_and_outcome(models.document(connection, name, version)))
    return None


class _Classes:
    """An outcome may be given as in the training data, or as the model's own label."""

    def __init__(self, kind: Kind, outcome: Outcome) -> None:
        self.is_binary, self._outcome = kind == "binary", outcome
        self._vocabularies = [outcome.vocabulary()]
        if outcome.groups:
            self._vocabularies.append(Vocabulary(ANSWERS))

    def position(self, value: Label) -> int:
        readings = {vocabulary.read(value) for vocabulary in self._vocabularies}
        found = [int(reading) for reading in readings if math.isfinite(reading)]
        if len(found) > 1:
            message = "This value is one class as a label and the other in the training data. "
            raise _refusal("outcome", message + "Send true for the event and false for none.")
        if not found:
            message = f"The outcome must be one of {listing(self._outcome.classes)}."
            raise _refusal("outcome", message + " Leave out those that are not known.")
        return found[0]


def _refusal(field: str, message: str) -> InvalidInput:
    return InvalidInput.about(field, "invalid_input", message)
