"""Invented data that Swagger UI prefills."""

import json

from service import demo

_AGES = (41, 45, 48, 52, 54, 57, 59, 62, 64, 67, 70, 73)
_EVENTS = (0, 0, 1, 0, 0, 1, 0, 1, 0, 1, 1, 1)

TRAIN = {
    "name": "example",
    "target": "disease",
    "rows": [{"age": age, "disease": event} for age, event in zip(_AGES, _EVENTS, strict=True)],
}
LABELLED_PATIENTS = {
    "rows": [
        demo.PATIENT | {"max_hr": 230 - 2 * age, "vessels": index // 4, "disease": event}
        for index, (age, event) in enumerate(zip(_AGES, _EVENTS, strict=True))
        if index % 2 == 0 or index == 11
    ]
}
_MODELS = [{"name": "heart", "version": 1}, {"name": "heart"}]
COMPARED = json.dumps(_MODELS)
COMPARISON = {"models": _MODELS, **LABELLED_PATIENTS}
SCORE = {
    "source": "An invented score, to show the layout.",
    "inputs": [
        {"name": "age", "unit": "years", "min": 18, "max": 100},
        {"name": "smoker", "type": "boolean"},
    ],
    "coefficients": {"intercept": -5, "age": 0.05, "smoker": 0.7},
    "examples": [{"features": {"age": 60, "smoker": True}, "probability": 0.214}],
}
