"""Whether a model file's evidence is still about its coefficients, which may have been edited."""

import hashlib
import json
import math

import numpy as np

from model_core.model.evidence import Estimate, Evidence
from model_core.model.expressions import Indicator, Value
from model_core.model.model import Model
from model_core.model.record import Notice

_EDITED = Notice(
    code="evidence_dropped",
    message="The coefficients in this file are not those that its evidence was measured for, so "
    "its performance figures, intervals and fit were dropped. Evaluate it on your own patients.",
)


def equation_digest(model: Model) -> str:
    """Of all that turns a patient's values into a risk. Stored files rely on this exact form."""
    equation = [
        model.kind,
        model.outcome.names(),
        [[spec.name, spec.levels, spec.fill] for spec in model.inputs],
        [term.expression.model_dump(exclude_defaults=True) for term in model.terms],
        (np.c_[model.intercepts, model.weights] + 0.0).tolist(),  # some JSON tools write -0 as 0
        *([model.imputation.model_dump()] if model.imputation else []),
    ]
    return hashlib.sha256(json.dumps(equation).encode()).hexdigest()


def without_stale_evidence(model: Model, digest: str | None) -> Model:
    """Format 1 has no digest, and is held against its own evidence instead."""
    if digest is None:
        is_intact = _matches_odds_ratios(model) and _ranks_events_higher(model)
    else:
        is_intact = digest == equation_digest(model)
    if is_intact or (model.evidence == Evidence() and model.fit is None):
        return model
    dropped = {"evidence": Evidence(), "fit": None, "recalibration": None, "notices": (_EDITED,)}
    return model.model_copy(update=dropped)


def _matches_odds_ratios(model: Model) -> bool:
    def agree(estimate: object, coefficient: object) -> bool:
        if isinstance(estimate, dict) and isinstance(coefficient, dict):
            return all(agree(estimate[name], coefficient.get(name)) for name in estimate)
        if not isinstance(estimate, Estimate) or not isinstance(coefficient, float):
            return False
        ratio = estimate.odds_ratio or 0
        return ratio < 1e-300 or math.isclose(math.log(ratio), coefficient, abs_tol=1e-12)

    return agree(model.evidence.inference or {}, model.coefficients())


def _ranks_events_higher(model: Model) -> bool:
    """Any fit gives events the higher mean score, as the baseline table's means can show."""
    if (
        model.kind != "binary"
        or not (model.fit and model.fit.converged)
        or model.evidence.inference
    ):
        return True
    lead = 0.0
    for term, weight in zip(model.terms, model.weights[0], strict=True):
        row = model.evidence.baseline.get(term.inputs()[0])
        if not isinstance(term.expression, Value | Indicator) or not row or len(row.by_class) != 2:
            return True
        place = getattr(term.expression, "position", 1)
        others, events = (
            sum(part.counts[place : place + 1]) / max(sum(part.counts), 1) + (part.mean or 0)
            for part in row.by_class.values()
        )
        lead += weight * (events - others)
    return lead >= -1e-9 or any(spec.fill is not None for spec in model.inputs)
