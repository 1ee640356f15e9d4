"""The reply to a batch."""

import numpy as np
import orjson

from model_core.scoring.predictor import Predictions
from service.scoring.batch_body import Batch
from service.scoring.served import Caller, Scored, ServedModel


def answer_batch(served: ServedModel, batch: Batch, caller: Caller) -> tuple[Scored, bytes]:
    """What to record, and `BatchPrediction` as JSON."""
    predictions = served.predict(batch)
    scored = served.summarise(predictions, caller)
    reply: dict[str, object] = {
        "id": scored.id,
        "model": served.name,
        "version": served.version,
        "probability": predictions.probability,
        "label": _labels(predictions),
        "threshold": predictions.threshold,
        **cautions(predictions),
    }
    if served.model.kind != "binary":
        by_class = zip(served.class_names, predictions.probabilities, strict=True)
        reply["probabilities"] = dict(by_class)
    return scored, orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)


def cautions(predictions: Predictions) -> dict[str, object]:
    """The `warnings` and `imputed` of a `BatchPrediction`."""
    findings = predictions.findings
    return {
        "warnings": [
            {"field": found.field, "message": found.message, "indices": found.rows}
            for found in findings.warnings
        ],
        "imputed": {found.field: found.rows for found in findings.imputed},
    }


def _labels(predictions: Predictions) -> object:
    if all(type(label) is int for label in predictions.classes):
        return np.array(predictions.classes)[predictions.positions]
    return predictions.labels
