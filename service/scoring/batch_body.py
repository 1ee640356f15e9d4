"""Decoding a batch without a Python object for every number, where its body allows."""

import struct
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import numpy as np

from model_core.model.inputs import Input
from model_core.model.parsing import parse_object
from model_core.values.python_values import Columns, Rows
from service.ingest.json_body import options_and_table, top_level_fields
from service.schemas.predictions import ScoringOptions
from service.scoring.quick_json import (
    UNDECODED,
    as_column,
    decoded,
    expect_lists,
    members,
    parse_lazily,
)


class RowDecoder:
    """Decodes the row objects of one model straight into columns."""

    def __init__(self, inputs: Sequence[Input]) -> None:
        row: Any = msgspec.defstruct(
            "Row",
            [(f"f{i}", Any if spec.levels else float) for i, spec in enumerate(inputs)],
            rename={f"f{i}": spec.name for i, spec in enumerate(inputs)},
            forbid_unknown_fields=True,
            gc=False,
        )
        self._inputs, self._decoder = inputs, msgspec.json.Decoder(list[row])

    def columns(self, text: msgspec.Raw) -> Columns:
        rows = self._decoder.decode(text)
        pack = struct.Struct(f"{len(rows)}d").pack
        columns = zip(*map(msgspec.structs.astuple, rows), strict=True)
        return {
            spec.name: cells if spec.levels else np.frombuffer(pack(*cells))
            for spec, cells in zip(self._inputs, columns, strict=True)
        }


class Batch(NamedTuple):
    body: bytes
    options: ScoringOptions
    table: Rows | Columns | msgspec.Raw  # rows stay undecoded until their model is known


def read_batch(body: bytes) -> Batch:
    with suppress(*UNDECODED):
        if b'"columns"' in body:
            return _read_columns(body)
        fields = top_level_fields(body)
        rows = fields.pop("rows")
        options = {name: msgspec.json.decode(raw) for name, raw in fields.items()}
        return Batch(body, parse_object(ScoringOptions, options), rows)
    options, table = options_and_table(body)
    return Batch(body, parse_object(ScoringOptions, options), table)


def _read_columns(body: bytes) -> Batch:
    fields = parse_lazily(body)
    columns = {name: as_column(cells) for name, cells in members(fields.pop("columns")).items()}
    expect_lists(body, len(columns))
    return Batch(body, parse_object(ScoringOptions, decoded(fields)), columns)
