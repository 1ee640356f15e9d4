"""Decoding a batch without a Python object for every number.

The quick decoders take only well-formed bodies and judge nothing. Whatever they cannot take goes
through `BatchRequest`, and all values then meet the same input rules.
"""

import struct
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import simdjson

from model_core.model.inputs import Input
from model_core.model.parsing import parse_json, parse_object
from model_core.scoring.predictor import Predictions, Predictor
from model_core.scoring.reader import Column
from service.schemas.predictions import BatchRequest, ScoringOptions
from service.scoring.quick_json import (
    UNDECODED,
    as_column,
    expect,
    expect_lists,
    parse_lazily,
    top_level_fields,
)


class RowDecoder:
    """Decodes the row objects of one model straight into columns."""

    def __init__(self, inputs: Sequence[Input]) -> None:
        self._inputs = inputs

    @cached_property
    def _decoder(self) -> msgspec.json.Decoder[Any]:
        row: Any = msgspec.defstruct(
            "Row",
            [(f"f{i}", Any if spec.levels else float) for i, spec in enumerate(self._inputs)],
            rename={f"f{i}": spec.name for i, spec in enumerate(self._inputs)},
            forbid_unknown_fields=True,
            gc=False,
        )
        return msgspec.json.Decoder(list[row])

    def columns(self, text: msgspec.Raw) -> dict[str, Column]:
        rows = self._decoder.decode(text)
        pack = struct.Struct(f"{len(rows)}d").pack
        columns = zip(*map(msgspec.structs.astuple, rows), strict=True)
        return {
            spec.name: cells if spec.levels else np.frombuffer(pack(*cells))
            for spec, cells in zip(self._inputs, columns, strict=True)
        }


@dataclass(frozen=True, slots=True)
class Batch:
    body: bytes
    options: ScoringOptions
    columns: Mapping[str, Column] | None = None
    rows: msgspec.Raw | list[dict[str, Any]] | None = None

    def predict(self, predictor: Predictor, decoder: RowDecoder) -> Predictions:
        columns, rows = self.columns, self.rows
        if isinstance(rows, msgspec.Raw):
            try:
                columns = decoder.columns(rows)
            except UNDECODED:
                return _read_in_full(self.body).predict(predictor, decoder)
        elif rows is not None:
            return predictor.predict(rows, self.options.threshold)
        return predictor.predict_columns(columns or {}, self.options.threshold)


def read_batch(body: bytes) -> Batch:
    with suppress(*UNDECODED):
        if b'"columns"' in body:
            return _read_columns(body)
        fields = top_level_fields(body)
        rows = fields.pop("rows")
        options = {name: msgspec.json.decode(raw) for name, raw in fields.items()}
        return Batch(body, parse_object(ScoringOptions, options), rows=rows)
    return _read_in_full(body)


def _read_in_full(body: bytes) -> Batch:
    request = parse_json(BatchRequest, body)
    return Batch(body, request, request.columns, request.rows)


def _read_columns(body: bytes) -> Batch:
    document = parse_lazily(body)
    table = expect(simdjson.Object, document["columns"])
    columns = {name: as_column(table[name]) for name in table}
    expect_lists(body, len(columns))
    options = {name: document[name] for name in document if name != "columns"}
    return Batch(body, parse_object(ScoringOptions, options), columns)
