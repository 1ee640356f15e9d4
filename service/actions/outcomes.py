"""Reading the record of a prediction, and attaching what really happened."""

import asyncio
import math
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic_core import from_json

from model_core.arrays import Floats
from model_core.errors import InvalidInput, Problem
from model_core.model.model import Model
from model_core.model.record import Label
from model_core.scoring.predictor import invalid_inputs
from model_core.values.levels import ANSWERS
from model_core.values.names import listing
from model_core.values.vocabulary import Vocabulary
from service.errors import NotFound
from service.runtime.catalog import Catalog
from service.schemas.predictions import PREDICTION_ID, ObservedOutcome, PredictionRecord
from service.store import monitoring, predictions
from service.store.database import Database
from service.store.predictions import PROBABILITY_TYPE, Entry, entry_id, row_of

_UNKNOWN_ID = "No prediction has that id. It may be older than the retention period."


def prediction_record(database: Database, prediction_id: str) -> PredictionRecord:
    if not re.fullmatch(PREDICTION_ID, prediction_id):
        raise NotFound("prediction_not_found", _UNKNOWN_ID)
    with database.reading() as connection:
        entry = _entry_of(
            prediction_id, predictions.get_many(connection, [entry_id(prediction_id)])
        )
        observed = monitoring.outcomes_of(connection, entry_id(prediction_id))
    if entry is None:
        raise NotFound("prediction_not_found", _UNKNOWN_ID)
    classes, row = from_json(entry.classes), row_of(prediction_id)
    risks = [None if math.isnan(risk) else risk for risk in _probabilities(entry).tolist()]
    labels = [None if p is None else classes[i] for p, i in zip(risks, entry.labels, strict=True)]
    known = [classes[observed[i]] if i in observed else None for i in range(len(risks))]

    def own(columns: dict[str, list[Any]]) -> dict[str, Any]:
        return {name: cells if row is None else cells[row] for name, cells in columns.items()}

    return PredictionRecord(
        **entry._asdict()
        | {"id": prediction_id, "inputs": entry.inputs and own(from_json(entry.inputs))},
        **own({"probability": risks, "label": labels, "outcome": known}),
    )


def _entry_of(prediction_id: str, entries: Mapping[str, Entry]) -> Entry | None:
    entry, row = entries.get(entry_id(prediction_id)), row_of(prediction_id)
    if entry is None or entry.is_batch != (row is None):
        return None
    was_answered = row is None or np.isfinite(_probabilities(entry)[row : row + 1]).any()
    return entry if was_answered else None


def _probabilities(entry: Entry) -> Floats:
    return np.frombuffer(entry.probabilities, PROBABILITY_TYPE)


async def attach_outcomes(
    database: Database, catalog: Catalog, observed: Sequence[ObservedOutcome]
) -> int:
    ids = {entry_id(item.id) for item in observed}
    entries = await asyncio.to_thread(database.read, predictions.get_many, ids)
    classes = {}
    for name, version in {(entry.model, entry.version) for entry in entries.values()}:
        with suppress(NotFound):
            classes[name, version] = _Classes((await catalog.model(name, version)).model)
    return await asyncio.to_thread(_record, database, observed, entries, classes)


def _record(
    database: Database,
    observed: Sequence[ObservedOutcome],
    entries: Mapping[str, Entry],
    by_version: Mapping[tuple[str, int], "_Classes"],
) -> int:
    """All or none. A later outcome for the same prediction corrects an earlier one."""
    now = time.time()
    rows: dict[tuple[str, int], dict[str, Any]] = {}
    problems = []
    for index, item in enumerate(observed):
        try:
            if (entry := _entry_of(item.id, entries)) is None:
                raise _refusal("id", _UNKNOWN_ID)
            if (classes := by_version.get((entry.model, entry.version))) is None:
                raise _refusal("id", "The version that made this prediction has been deleted.")
            row = _outcome_row(item, entry, classes, now)
            if rows.setdefault((entry.id, row["position"]), row) != row:
                raise _refusal("outcome", "An earlier entry gives this prediction another outcome.")
        except InvalidInput as error:
            problems.append(Problem(error.problems[0].field, error.message, index))
    if problems:
        raise invalid_inputs(problems)
    database.write(monitoring.save_outcomes, [rows[key] for key in sorted(rows)])
    return len(rows)


class _Classes:
    """An outcome may be given as in the training data, or as the model's own label."""

    def __init__(self, model: Model) -> None:
        self.is_binary, self._outcome = model.kind == "binary", model.outcome
        self._vocabularies = [model.outcome.vocabulary()]
        if model.outcome.groups:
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


def _outcome_row(
    item: ObservedOutcome, entry: Entry, classes: _Classes, now: float
) -> dict[str, Any]:
    size = len(entry.labels) if entry.is_batch else 1
    if (item.index or 0) >= size or (item.index is None and size > 1):
        raise _refusal("index", f"Give the row of this prediction as `index`, 0 to {size - 1}.")
    row = row_of(item.id) or item.index or 0
    probability = float(_probabilities(entry)[row])
    if math.isnan(probability):
        raise _refusal("index", "That row was refused, so it has no prediction.")
    outcome = classes.position(item.outcome)
    return {
        "prediction_id": entry.id,
        "position": row,
        "outcome": outcome,
        "recorded_at": now,
        "model": entry.model,
        "version": entry.version,
        "day": entry.day,
        "probability": probability,
        "happened": outcome == (1 if classes.is_binary else entry.labels[row]),
    }


def _refusal(field: str, message: str) -> InvalidInput:
    return InvalidInput.about(field, "invalid_input", message)
