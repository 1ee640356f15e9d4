"""A stored version, with everything that answering for it needs."""

import math
import time
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np
import orjson

from model_core.arrays import Floats, Ints
from model_core.files import model_file
from model_core.scoring.drift import BinCounter
from model_core.scoring.predictor import Predictions, Predictor
from service.ingest.json_body import options_and_table
from service.scoring.batch_body import Batch, RowDecoder
from service.scoring.quick_json import UNDECODED
from service.store.predictions import PROBABILITY_TYPE, Entry, day_of, new_id


class Caller(NamedTuple):
    """Who asks, and whether the record may hold what they send."""

    key_id: str
    store_inputs: bool


@dataclass(frozen=True, slots=True)
class Scored:
    """What is kept of a batch or a file."""

    entry: Entry
    bin_counts: Ints


class ServedModel:
    def __init__(self, name: str, version: int, document: bytes) -> None:
        self.name = name
        self.version = version
        self.document = document
        self.model = model_file.loads(document)
        self.predictor = Predictor(self.model)
        self.class_names = self.model.outcome.names()
        self.classes_json = orjson.dumps(self.model.outcome.classes).decode()
        self.bins = BinCounter(self.model.inputs)

    def __reduce__(self) -> tuple[type["ServedModel"], tuple[str, int, bytes]]:
        return ServedModel, (self.name, self.version, self.document)  # as sent to a worker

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
        entry, values = self.record(predictions, caller, is_batch=True)
        return Scored(entry, self.bins.count(values))

    def record(
        self, predictions: Predictions, caller: Caller, *, is_batch: bool
    ) -> tuple[Entry, Floats]:
        """The entry for the record, and the answered rows' values as they were sent."""
        now = time.time()
        probability, values = predictions.probability, predictions.values
        inputs = self._inputs_json(values) if caller.store_inputs else None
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
            inputs=inputs,
        )
        return entry, values

    def _inputs_json(self, values: Floats) -> str:
        columns = {
            spec.name: [spec.label(v) if math.isfinite(v) else None for v in column.tolist()]
            for spec, column in zip(self.model.inputs, values, strict=True)
        }
        return orjson.dumps(columns).decode()
