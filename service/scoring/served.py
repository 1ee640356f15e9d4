"""A stored version, with everything that answering for it needs."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import orjson

from model_core.arrays import Floats, Ints
from model_core.model.evidence import Evidence
from model_core.model.model import Model
from model_core.scoring.drift import BinCounter
from model_core.scoring.predictor import Predictions, Predictor
from service.ingest.json_body import LIGHT_VALUES, options_and_table
from service.scoring.batch_body import Batch, RowDecoder
from service.scoring.quick_json import UNDECODED
from service.store.predictions import (
    PART_INPUT_VALUES,
    PART_ROWS,
    PROBABILITY_TYPE,
    Entry,
    day_of,
    new_id,
    new_tokens,
    part_id,
)

_LIGHT_WORK = 5_000_000  # in terms encoded: about 20 ms
_TERMS_PER_CLASS = 30  # a probability costs this much more to work out and write than a term
_PARTS_PER_COMMIT = 20


class Caller(NamedTuple):
    """Who asks, and whether the record may hold what they send."""

    key_id: str
    store_inputs: bool


@dataclass(frozen=True, slots=True)
class Scored:
    """What is kept of a batch or a file."""

    id: str
    rows: int
    scored: int
    bin_counts: Ints
    entries: list[Entry]
    files: tuple[Path, ...] = ()

    def saved_in(self, folder: Path) -> Scored:
        """With its entries in small files, so that a web process never holds them all."""
        step = 1 if self.entries[0].inputs else _PARTS_PER_COMMIT
        files = {start: folder / f"entries-{start}" for start in range(0, len(self.entries), step)}
        for start, file in files.items():
            file.write_bytes(msgspec.msgpack.encode(self.entries[start : start + step]))
        return replace(self, entries=[], files=tuple(files.values()))

    def commits(self) -> Iterator[list[Entry]]:
        """The first part comes last, so that a batch can be read only once it is whole."""
        for file in reversed(self.files):
            yield msgspec.msgpack.decode(file.read_bytes(), type=list[Entry])
        if self.entries:
            yield self.entries


def for_scoring(model: Model) -> Model:
    """Without the evidence that no prediction needs, which is most of a large model."""
    evidence = Evidence(covariance=model.evidence.covariance)
    return model.model_copy(update={"evidence": evidence, "fit": None, "notices": ()})


class ServedModel:
    def __init__(self, name: str, version: int, model: Model) -> None:
        self.name = name
        self.version = version
        self.model = model
        self.predictor = Predictor(model)
        self.class_names = model.outcome.names()
        self.classes_json = orjson.dumps(model.outcome.classes).decode()
        self.bins = BinCounter(model.inputs)
        work_per_row = len(model.terms) + _TERMS_PER_CLASS * len(model.intercepts)
        if model.imputation:  # a row's gaps are a system of equations
            size = len(model.imputation.variables)
            work_per_row += 20 * size + size**3 // 64
        # The most that the web process scores itself.
        self.light_rows = min(LIGHT_VALUES // len(model.inputs), _LIGHT_WORK // work_per_row)

    def __reduce__(self) -> tuple[type[ServedModel], tuple[str, int, Model]]:
        return ServedModel, (self.name, self.version, self.model)  # as sent to a worker

    @cached_property
    def _row_decoder(self) -> RowDecoder:
        return RowDecoder(self.model.inputs)

    def predict(self, batch: Batch) -> Predictions:
        table = batch.table
        if isinstance(table, msgspec.Raw):
            try:
                table = self._row_decoder.columns(table)
            except UNDECODED:
                table = options_and_table(batch.body)[1]
        return self.predictor.predict(table, batch.options.threshold)

    def summarise(self, predictions: Predictions, caller: Caller) -> Scored:
        rows, size = predictions.values.shape[1], PART_ROWS
        if caller.store_inputs:
            size = min(size, PART_INPUT_VALUES // len(self.model.inputs))
        whole, values = self._entry(predictions, caller, is_batch=True)
        risks = whole.risks()
        entries = [
            whole._replace(
                id=part_id(whole.id, start),
                scored=int(np.isfinite(risks[part]).sum()),
                probabilities=risks[part].tobytes(),
                labels=whole.labels[part],
                inputs=self._inputs_json(predictions.values[:, part], caller),
                batch_rows=rows,
            )
            for start in range(0, rows, size)
            for part in [slice(start, start + size)]
        ]
        return Scored(whole.id, rows, whole.scored, self.bins.count(values), entries)

    def record_singles(self, predictions: Predictions, caller: Caller) -> tuple[Entry, Floats]:
        """Their entry, and the answered rows' values as they were sent."""
        entry, values = self._entry(predictions, caller, is_batch=False)
        sent = predictions.values
        if entry.scored < len(entry.labels):  # a refused patient gets no id, to be erased by
            sent = np.where(np.isnan(entry.risks()), np.nan, sent)
        tokens = new_tokens(len(entry.labels))
        return entry._replace(inputs=self._inputs_json(sent, caller), tokens=tokens), values

    def _entry(
        self, predictions: Predictions, caller: Caller, *, is_batch: bool
    ) -> tuple[Entry, Floats]:
        now = time.time()
        probability, values = predictions.probability, predictions.values
        if predictions.findings.errors:
            refused = predictions.findings.refused(len(probability))
            probability, values = np.where(refused, np.nan, probability), values[:, ~refused]
        entry = Entry(
            id=new_id(now),
            created_at=now,
            day=day_of(now),
            key_id=caller.key_id,
            model=self.name,
            version=self.version,
            scored=values.shape[1],
            is_batch=is_batch,
            threshold=predictions.threshold,
            classes=self.classes_json,
            probabilities=probability.astype(PROBABILITY_TYPE).tobytes(),
            labels=predictions.positions.astype(np.uint8).tobytes(),
        )
        return entry, values

    def _inputs_json(self, values: Floats, caller: Caller) -> str | None:
        if not caller.store_inputs:
            return None
        columns = {
            spec.name: [spec.label(v) if math.isfinite(v) else None for v in column.tolist()]
            for spec, column in zip(self.model.inputs, values, strict=True)
        }
        return orjson.dumps(columns).decode()
