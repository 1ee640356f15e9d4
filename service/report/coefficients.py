"""A model's coefficients, each beside what is known about it."""

from dataclasses import dataclass

from model_core.model.evidence import Estimate
from model_core.model.model import Model


@dataclass(frozen=True)
class CoefficientSet:
    """Those of one score. The intercept comes first."""

    name: str  # of the class; empty in a binary model
    values: dict[str, float]
    estimates: dict[str, Estimate]


def coefficient_sets(model: Model) -> list[CoefficientSet]:
    names = ["intercept", *(term.name for term in model.terms)]
    classes = [""] if model.kind == "binary" else model.outcome.names()
    inference = model.evidence.inference or {}
    sets = []
    for name, intercept, weights in zip(classes, model.intercepts, model.weights, strict=True):
        table = inference if model.kind == "binary" else inference.get(name)
        known = table.items() if isinstance(table, dict) else ()
        estimates = {term: estimate for term, estimate in known if isinstance(estimate, Estimate)}
        values = dict(zip(names, (intercept, *weights), strict=True))
        sets.append(CoefficientSet(name, values, estimates))
    return sets
