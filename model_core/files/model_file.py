"""The model file: one versioned JSON document, validated when it is loaded."""

import json
from codecs import BOM_UTF8
from collections import Counter
from decimal import Decimal
from pathlib import Path
from typing import Literal

import msgspec

from model_core.errors import InvalidInput
from model_core.files.evidence_check import equation_digest, without_stale_evidence
from model_core.files.published import PublishedScore
from model_core.methods import Kind
from model_core.model.model import Model
from model_core.model.outcome import Outcome
from model_core.model.parsing import parse_json
from model_core.model.record import Record
from model_core.values.names import safe_field

FORMAT_VERSION = 2
_CODE = "invalid_model_file"
_MOST_SCORE_BYTES = 16 << 20
_IF_A_TABLE = "To train on a table, send it to /train."


class ModelFile(Record):
    format: Literal["riskserve-model"]
    format_version: Literal[1, 2]
    model: Model
    equation_digest: str | None = None
    """SHA-256 of the terms and coefficients that the evidence is about."""


class _Header(msgspec.Struct):
    """Read without decoding the rest, which may be a table that was sent by mistake."""

    format: msgspec.Raw = msgspec.Raw()
    format_version: int = FORMAT_VERSION
    live: msgspec.Raw = msgspec.Raw()  # only a model's description has it


class _Target(msgspec.Struct):
    kind: Kind
    outcome: msgspec.Raw


class _Stored(msgspec.Struct):
    model: _Target


def dumps(model: Model) -> bytes:
    file = ModelFile(
        format="riskserve-model",
        format_version=FORMAT_VERSION,
        model=model,
        equation_digest=equation_digest(model),
    )
    return file.model_dump_json().encode()


def loads(text: bytes) -> Model:
    """Read an exported model, or a published score that was written by hand."""
    header = _header(text := text.removeprefix(BOM_UTF8))
    if header.format_version > FORMAT_VERSION:
        message = f"This riskserve reads model files up to format {FORMAT_VERSION}. Upgrade it."
        raise InvalidInput.about("format_version", _CODE, message)
    if bytes(header.format) == b'"riskserve-model"':
        file = parse_json(ModelFile, text, _CODE)
        return without_stale_evidence(file.model, file.equation_digest)
    if header.live:
        message = "This describes a model, and cannot rebuild it. Use `GET /models/{name}/export`."
        raise InvalidInput.about("format", _CODE, message)
    if len(text) > _MOST_SCORE_BYTES:
        message = f"This is no model file, and too large for a published score. {_IF_A_TABLE}"
        raise InvalidInput.about("format", _CODE, message)
    score = parse_json(PublishedScore, text, _CODE)
    written = json.loads(text, object_pairs_hook=_without_repeated_keys, parse_float=Decimal)
    return score.to_model(written["examples"])


def kind_and_outcome(text: bytes) -> tuple[Kind, Outcome]:
    """From a file that `dumps` wrote, at a small part of the cost of `loads`."""
    found = msgspec.json.decode(text, type=_Stored).model
    return found.kind, Outcome.model_validate_json(bytes(found.outcome))


def _header(text: bytes) -> _Header:
    try:
        return msgspec.json.decode(text, type=_Header)
    except (ValueError, RecursionError) as error:  # it names a place, and quotes no value
        message = f"This cannot be read as a model file: {error}. {_IF_A_TABLE}"
        raise InvalidInput.about("body", _CODE, message) from None


def _without_repeated_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Parsers keep the last, which would lose a coefficient that was typed under another's name."""
    keys = Counter(key for key, _ in pairs)
    if repeated := [key for key, count in keys.items() if count > 1]:
        message = "A name is given twice in one object. Each term takes one coefficient."
        raise InvalidInput.about(safe_field(repeated[0], (), "coefficients"), _CODE, message)
    return dict(pairs)


def save(model: Model, path: str | Path) -> None:
    Path(path).write_bytes(dumps(model))


def load(path: str | Path) -> Model:
    return loads(Path(path).read_bytes())
