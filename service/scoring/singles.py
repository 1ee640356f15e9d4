"""Answers to single patients. Those who wait together are scored and recorded as one matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from model_core.arrays import Floats
from model_core.errors import InvalidInput, Problem
from model_core.scoring.explanations import explain
from model_core.scoring.predictor import Predictions, invalid_inputs
from service.schemas.predictions import PredictRequest
from service.scoring.served import Caller, ServedModel
from service.store.predictions import Entry

# The fields of `schemas.predictions.Prediction`.
Answer = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Answers:
    results: list[Answer | InvalidInput]  # one per request: a bad one spoils no other
    entry: Entry
    values: Floats  # of the answered rows, as they were sent


def answer_singles(
    served: ServedModel, requests: Sequence[PredictRequest], caller: Caller
) -> Answers:
    """The requests have one threshold, and their features already have the right names."""
    values = served.predictor.reader.read_rows([request.features for request in requests])
    predictions = served.predictor.score(values, requests[0].threshold)
    entry, values = served.record_singles(predictions, caller)
    answers: list[Answer] = [
        {
            "id": row_id,
            "model": entry.model,
            "version": entry.version,
            "probability": probability,
            "label": predictions.classes[position],
            "threshold": entry.threshold,
            "warnings": [],
            "imputed": [],
        }
        for row_id, probability, position in zip(
            entry.single_ids(), predictions.probability.tolist(), entry.labels, strict=True
        )
    ]
    _add_details(answers, served, predictions)

    refusals: dict[int, list[Problem]] = {}
    for error in predictions.findings.errors:
        for row in error.rows.tolist():
            refusals.setdefault(row, []).append(Problem(error.field, error.message))
    results: list[Answer | InvalidInput] = [*answers]
    for row, request in enumerate(requests):
        if row in refusals:
            results[row] = invalid_inputs(refusals[row])
        elif request.explain:
            explanation = explain(served.predictor, predictions, row)
            answers[row] |= explanation.model_dump(exclude_none=True)
    return Answers(results, entry, values)


def _add_details(answers: list[Answer], served: ServedModel, predictions: Predictions) -> None:
    for found in predictions.findings.warnings:
        for row in found.rows.tolist():
            answers[row]["warnings"].append({"field": found.field, "message": found.message})
    for found in predictions.findings.imputed:
        for row in found.rows.tolist():
            answers[row]["imputed"].append(found.field)
    if served.model.kind != "binary":
        for answer, row in zip(answers, predictions.probabilities.T.tolist(), strict=True):
            answer["probabilities"] = dict(zip(served.class_names, row, strict=True))
