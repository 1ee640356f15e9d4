"""JSON Lines, or one JSON list of objects."""

import io
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import from_json

from model_core.data.faults import Fault, are_too_many, row_error
from model_core.data.preview_records import Reading
from model_core.data.series import to_series
from model_core.data.table import Table, check_size, columns_of, typed_columns
from service.ingest.layout import build_table
from service.ingest.refusals import no_rows

_BATCH_ROWS = 2_000


def read_json_lines(text: bytes) -> Table:
    broken: list[int] = []
    objects, faults = _objects(text, broken), list[Fault]()
    parts: list[dict[str, pl.Series]] = []
    numbers = []
    names: dict[str, None] = {}
    count = 0
    while batch := list(islice(objects, _BATCH_ROWS)):
        numbers.append(np.array([number for number, _ in batch]))
        columns = columns_of([row for _, row in batch], "file")
        names |= dict.fromkeys(columns)
        check_size(count := count + len(batch), len(names), "file")
        typed, nested = typed_columns(columns, numbers[-1], in_file=True)
        parts.append(typed)
        faults += nested
        if are_too_many(len(broken), count):
            break
    if broken:
        message = "Each line, or each item of the list, must be one valid JSON object."
        faults.append(Fault("unreadable_file", None, message, np.array(broken)))
    if not names or are_too_many(len(broken), count):
        raise row_error(faults[-1:]) if broken else no_rows()
    joined = [
        _join([part.get(name, pl.Series()) for part in parts], list(map(len, numbers)))
        for name in names
    ]
    return build_table(
        list(names), joined, np.concatenate(numbers), Reading(format="jsonl"), faults
    )


def _objects(text: bytes, broken: list[int]) -> Iterator[tuple[int, dict[str, Any]]]:
    """A row that is no object comes as an empty one, and `broken` gets its number."""
    rows: Iterator[tuple[int, Any]]
    if text[:1_000].lstrip().startswith(b"["):
        rows = enumerate(_parse(text) or [None], 1)
    else:
        lines = enumerate(io.BytesIO(text if b"\n" in text else text.replace(b"\r", b"\n")), 1)
        rows = ((number, _parse(line)) for number, line in lines if line.strip())
    for number, row in rows:
        if not isinstance(row, dict):
            broken.append(number)
        yield number, row if isinstance(row, dict) else {}


def _parse(text: bytes) -> Any:
    try:
        return from_json(text, cache_strings="keys")
    except ValueError:
        return None


def _join(parts: list[pl.Series], lengths: list[int]) -> pl.Series:
    """One column from its batches, which may differ in type or be absent."""
    kinds = {part.dtype for part in parts if part.null_count() < len(part)}
    parts = [
        part.extend_constant(None, length - len(part))
        for part, length in zip(parts, lengths, strict=True)
    ]
    if len(kinds) > 1 and not all(kind.is_numeric() for kind in kinds):
        return to_series([cell for part in parts for cell in part.to_list()])
    kind = pl.Float64() if len(kinds) > 1 else next(iter(kinds), pl.String())
    return pl.concat([part.cast(kind) for part in parts])
