"""A prediction as a FHIR R4 RiskAssessment."""

import re
from datetime import UTC, datetime
from typing import Any

import orjson

from model_core.errors import InvalidInput
from model_core.model.model import Model
from model_core.values.levels import level_text
from service.scoring.singles import Answer

FHIR_JSON = b"application/fhir+json"
DESCRIPTION = {
    FHIR_JSON.decode(): {
        "schema": {
            "type": "object",
            "description": "A FHIR R4 RiskAssessment, if the request accepts this type.",
            "required": ["resourceType", "status", "subject", "prediction"],
        }
    }
}
_ID = r"[A-Za-z0-9.-]{1,64}"
_SUBJECT = re.compile(
    rf"(https?://[!-~]+/)?(Patient|Group)/{_ID}(/_history/{_ID})?"
    r"|urn:uuid:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
)
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f]")  # FHIR strings forbid most of them


def checked_subject(subject: str | None) -> str:
    if subject is None or not _SUBJECT.fullmatch(subject):
        message = "A RiskAssessment needs `subject`: a FHIR reference, such as `Patient/ID`."
        raise InvalidInput.about("subject", "invalid_request", message)
    return subject


def risk_assessment(answer: Answer, model: Model, subject: str) -> dict[str, Any]:
    risks = answer.get("probabilities") or {model.outcome.names()[1]: answer["probability"]}
    return {
        "resourceType": "RiskAssessment",
        "id": answer["id"],
        "identifier": [{"type": _text("riskserve prediction id"), "value": answer["id"]}],
        "status": "final",
        "method": _text(f"Logistic regression model {answer['model']} version {answer['version']}"),
        "subject": {"reference": subject},
        "occurrenceDateTime": datetime.now(UTC).isoformat(timespec="seconds"),
        "prediction": [
            {
                "outcome": _text(_outcome(model, name)),
                "probabilityDecimal": 100 * risk,
                "rationale": f"probabilityDecimal is a percentage: the risk is {100 * risk:.4g}%.",
            }
            for name, risk in risks.items()
        ],
        "note": [_text(note) for note in _notes(answer, model)],
    }


def _outcome(model: Model, name: str) -> str:
    outcome = model.outcome
    values = " or ".join(map(level_text, outcome.groups[1])) if outcome.groups else name
    return f"{outcome.target} = {values}"


def _notes(answer: Answer, model: Model) -> list[str]:
    rule = f"at a threshold of {100 * answer['threshold']:.6g}%"
    rule = rule if model.kind == "binary" else "as the likeliest class"
    notes = [f"Label: {level_text(answer['label'])}, {rule}."]
    notes += (warning["message"] for warning in answer["warnings"])
    notes += (f"`{name}` was missing, and was imputed." for name in answer["imputed"])
    if interval := answer.get("probability_ci95"):
        notes.append(f"95% interval: {100 * interval[0]:.4g}% to {100 * interval[1]:.4g}%.")
    if "contributions" in answer:
        explanation = {name: answer[name] for name in ("baseline", "contributions")}
        notes.append(f"Log odds against a typical patient: {orjson.dumps(explanation).decode()}")
    if model.study.intended_use:
        notes.append(f"Intended use: {model.study.intended_use}")
    return notes


def _text(words: str) -> dict[str, str]:
    return {"text": _CONTROL_CHARACTERS.sub(" ", words).strip()}
