"""A published score, typed in by hand and proved by its worked examples."""

from decimal import Decimal
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from model_core.errors import InvalidInput, Problem
from model_core.limits import MAX_TERMS
from model_core.model.expressions import Term
from model_core.model.inputs import Declaration, Input, InputType
from model_core.model.model import Model
from model_core.model.parsing import parse_object
from model_core.model.record import Label, Number, Probability, Record, Study, Text, Threshold
from model_core.scoring.predictor import Predictor
from model_core.terms.parser import TermParser
from model_core.values.levels import level_text

_CODE = "invalid_model_file"
_FEWEST_DECIMALS, _MOST_DECIMALS = 2, 9


class ScoreInput(Declaration):
    name: str
    type: InputType = "number"
    levels: tuple[Label, ...] = ()

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.type == "number" and (self.min is None or self.max is None):
            raise ValueError("a number needs `min` and `max`, as no training data gives its range")
        if self.type == "number" and isinstance(self.reference, str):
            raise ValueError("a number's `reference` must be a number")
        return self

    def as_input(self) -> dict[str, Any]:
        levels = ("false", "true") if self.type == "boolean" else map(level_text, self.levels)
        typical: object = 0
        if self.type == "number" and self.min is not None and self.max is not None:
            typical = self.min / 2 + self.max / 2 if self.reference is None else self.reference
        return self.model_dump() | {"levels": tuple(levels), "typical": typical}


class Example(Record):
    features: dict[str, Any]
    probability: Probability
    """Checked to as many decimals as are given, and to at least two."""


class PublishedScore(Study):
    format: Literal["riskserve-score"] = "riskserve-score"
    source: Text | None = None
    target: str = "outcome"
    """The outcome column of the files that will evaluate or recalibrate the score."""
    classes: tuple[Label, Label] = (0, 1)
    """The labels for no event and the event."""
    threshold: Threshold = 0.5
    inputs: tuple[ScoreInput, ...] = Field(min_length=1, max_length=MAX_TERMS)
    coefficients: dict[str, Number] = Field(max_length=MAX_TERMS + 1)
    """Log odds by term, with `intercept`."""
    examples: tuple[Example, ...] = Field(min_length=1, max_length=1_000)

    def to_model(self) -> Model:
        weights = dict(self.coefficients)
        if (intercept := weights.pop("intercept", None)) is None:
            raise InvalidInput.about("coefficients.intercept", _CODE, "Give the intercept.")
        inputs = [parse_object(Input, spec.as_input(), _CODE) for spec in self.inputs]
        parser = TermParser(inputs)
        fields = {
            "kind": "binary",
            "outcome": {"target": self.target, "classes": self.classes},
            "threshold": self.threshold,
            "inputs": inputs,
            "terms": [_one_term(parser, text, index) for index, text in enumerate(weights)],
            "intercepts": [intercept],
            "weights": [list(weights.values())],
            "study": self.model_dump(include=set(Study.model_fields)),
            "source": self.source,
        }
        model = parse_object(Model, fields, _CODE)
        if len({term.expression for term in model.terms}) < len(model.terms):
            message = "A term is given twice, in different spellings. Each takes one coefficient."
            raise InvalidInput.about("coefficients", _CODE, message)
        used = {name for term in model.terms for name in term.inputs()}
        if unused := next((spec.name for spec in inputs if spec.name not in used), None):
            message = f"No coefficient uses `{unused}`. Add its term, or remove the input."
            raise InvalidInput.about("coefficients", _CODE, message)
        self._check_examples(model)
        return model

    def _check_examples(self, model: Model) -> None:
        scored = Predictor(model).predict([example.features for example in self.examples])
        problems = [
            Problem("examples", f"The coefficients give {got:.6g}, not {want:.6g}.", index)
            for index, (got, example) in enumerate(
                zip(scored.probability, self.examples, strict=True)
            )
            if abs(got - (want := example.probability)) > _rounding_error(want)
        ]
        if problems:
            message = "A worked example does not reproduce. Check each coefficient, sign and unit."
            raise InvalidInput("example_mismatch", message, problems)


def _one_term(parser: TermParser, text: str, index: int) -> Term:
    terms = parser.parse(text, "coefficients", index)
    if len(terms) != 1 or terms[0].name != text.strip():
        message = "Name the level that each category's coefficient is for, as in `pain=typical`."
        raise InvalidInput(_CODE, message, [Problem("coefficients", message, index)])
    return terms[0]


def _rounding_error(written: float) -> float:
    decimals = -int(Decimal(repr(written)).as_tuple().exponent)
    return 0.51 * 10.0 ** -min(max(decimals, _FEWEST_DECIMALS), _MOST_DECIMALS)
