"""A published score's worked examples: whether they reproduce, and what they prove."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from model_core.arrays import Floats
from model_core.errors import InvalidInput, Problem
from model_core.links import probabilities
from model_core.model.model import Model
from model_core.model.record import Notice, Probability, Record
from model_core.scoring.predictor import Predictor
from model_core.values.levels import level_key
from model_core.values.names import listing

_FEWEST_DECIMALS, _MOST_DECIMALS = 2, 9


class Example(Record):
    features: dict[str, Any]
    probability: Probability | None = None
    """Of the event. Checked to as many decimals as are written, and to at least two."""
    probabilities: dict[str, Probability] = {}
    """With several classes: by class, for one or more of them."""

    @model_validator(mode="after")
    def _has_an_answer(self) -> Self:
        if (self.probability is None) != bool(self.probabilities):
            raise ValueError("give `probability`, or with several classes `probabilities`")
        return self


def check_examples(
    model: Model, written: Sequence[Mapping[str, Any]], features: Sequence[Any]
) -> list[Notice]:
    """`written` has the examples with their decimals as typed. A notice names what is unproved."""
    predictor = Predictor(model)
    scored = predictor.predict(features)
    wanted, margins = _expectations(model, written)
    got = scored.probabilities
    problems = [
        Problem("examples", f"The coefficients give {got[at, i]:.6g}, not {wanted[at, i]:.6g}.", i)
        for i, at in np.argwhere((np.abs(got - wanted) > margins).T).tolist()
    ]
    if problems:
        message = "A worked example does not reproduce. Check each coefficient, sign and unit."
        raise InvalidInput("example_mismatch", message, problems)

    def survives_doubling(vector: int, part: Floats) -> bool:
        scores = scored.scores.copy()
        scores[vector] += part
        return not (np.abs(probabilities(model.kind, scores) - wanted) > margins).any()

    design = predictor.encode(scored.values)
    unproved = [
        term.name
        for term, weights, x in zip(model.terms, predictor.slopes.T, design, strict=True)
        if any(survives_doubling(at, weights[at] * x) for at in np.flatnonzero(weights).tolist())
    ]
    message = (
        f"No worked example exercises the coefficient of {listing(unproved, 100)}, so a slip there "
        "would pass. Check each against its source, or add an example that depends on it."
    )
    return [Notice(code="unproved_coefficients", message=message, columns=unproved)] * bool(
        unproved
    )


def _expectations(model: Model, written: Sequence[Mapping[str, Any]]) -> Floats:
    """The probabilities, NaN where none is given, and how far each may be off by its rounding."""
    vectors = {level_key(label): i for i, label in enumerate(model.outcome.classes)}
    expected = np.full((2, len(model.intercepts), len(written)), np.nan)
    for index, example in enumerate(written):
        given = {vectors.get(level_key(k)): p for k, p in example.get("probabilities", {}).items()}
        if None in given or bool(given) == (model.kind == "binary"):
            message = (
                "Give `probability` for a binary score, and otherwise `probabilities` by class."
            )
            raise InvalidInput("invalid_model_file", message, [Problem("examples", message, index)])
        for vector, probability in (given or {0: example["probability"]}).items():
            decimals = -int(Decimal(probability).as_tuple().exponent)
            margin = 0.51 * 10.0 ** -min(max(decimals, _FEWEST_DECIMALS), _MOST_DECIMALS)
            expected[:, vector, index] = float(probability), margin
    return expected
