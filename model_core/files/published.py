"""A published score, typed in by hand and proved by its worked examples."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Annotated, Any, Literal, Self, cast

from pydantic import Field, model_validator

from model_core.errors import InvalidInput, Problem
from model_core.files.worked_examples import Example, check_examples
from model_core.limits import MAX_CLASSES, MAX_TERMS
from model_core.methods import Kind
from model_core.model.expressions import Term
from model_core.model.inputs import Declaration, Input, InputType
from model_core.model.model import Model
from model_core.model.parsing import parse_object
from model_core.model.record import Label, Number, Study, Text, Threshold
from model_core.scoring.rules import allowed_range, requirement
from model_core.terms.parser import TermParser
from model_core.values.levels import level_key, level_text

_CODE = "invalid_model_file"

Equation = Annotated[dict[str, Number], Field(max_length=MAX_TERMS + 1)]


class ScoreInput(Declaration):
    name: str
    type: InputType = "number"
    levels: tuple[Label, ...] = ()
    imputed_as: Label | None = None
    """The value that the score's authors use where this input is unknown."""

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.type == "number" and (self.min is None or self.max is None):
            raise ValueError("a number needs `min` and `max`, as no training data gives its range")
        if self.type == "number" and isinstance(self.reference, str):
            raise ValueError("a number's `reference` must be a number")
        return self

    def as_input(self) -> Input:
        levels = ("false", "true") if self.type == "boolean" else map(level_text, self.levels)
        typical: object = 0
        if self.type == "number" and self.min is not None and self.max is not None:
            typical = self.min / 2 + self.max / 2 if self.reference is None else self.reference
        fields = self.model_dump(exclude={"imputed_as"}) | {
            "levels": tuple(levels),
            "typical": typical,
        }
        spec = parse_object(Input, fields, _CODE)
        if self.imputed_as is None:
            return spec
        fill, (low, high) = spec.vocabulary().read(self.imputed_as), allowed_range(spec)
        if not low <= fill <= high:
            message = f"`imputed_as` of `{self.name}` must be {requirement(spec)}."
            raise InvalidInput.about("inputs.imputed_as", _CODE, message)
        return spec.model_copy(update={"fill": fill})


class PublishedScore(Study):
    format: Literal["riskserve-score"] = "riskserve-score"
    source: Text | None = None
    target: str = "outcome"
    """The outcome column of the files that will evaluate or recalibrate the score."""
    classes: tuple[Label, ...] = Field((0, 1), min_length=2, max_length=MAX_CLASSES)
    """The labels. With two: no event, then the event."""
    kind: Kind | None = None
    """By default `softmax` where the coefficients are by class, and otherwise `binary`."""
    threshold: Threshold = 0.5
    inputs: tuple[ScoreInput, ...] = Field(min_length=1, max_length=MAX_TERMS)
    coefficients: Equation | dict[str, Equation]
    """Log odds by term, with `intercept`. With several classes, by class and then term."""
    examples: tuple[Example, ...] = Field(min_length=1, max_length=1_000)

    def to_model(self, written_examples: Sequence[Mapping[str, Any]]) -> Model:
        """`written_examples` hold their probabilities as `Decimal`, with the digits as typed."""
        kind, equations = self._equations()
        texts = [text for text in dict.fromkeys(chain(*equations)) if text != "intercept"]
        inputs = [spec.as_input() for spec in self.inputs]
        parser = TermParser(inputs)
        fields = {
            "kind": kind,
            "outcome": {"target": self.target, "classes": self.classes},
            "threshold": self.threshold,
            "inputs": inputs,
            "terms": [_one_term(parser, text, index) for index, text in enumerate(texts)],
            "intercepts": [equation["intercept"] for equation in equations],
            "weights": [[equation.get(text, 0.0) for text in texts] for equation in equations],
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
        notices = check_examples(model, written_examples, [e.features for e in self.examples])
        return model.model_copy(update={"notices": tuple(notices)})

    def _equations(self) -> tuple[Kind, list[Equation]]:
        """One for each score vector. Softmax may leave out its reference class, which scores 0."""
        by_class = {level_key(k): v for k, v in self.coefficients.items() if isinstance(v, dict)}
        kind = self.kind or ("softmax" if by_class else "binary")
        keys = list(map(level_key, self.classes))
        equations = [by_class.get(key, {"intercept": 0.0}) for key in keys]
        if kind == "binary" and not by_class and len(keys) == 2:
            equations = [cast(Equation, self.coefficients)]
        elif (
            kind == "binary"
            or by_class.keys() - keys
            or len(by_class) < max(len(self.coefficients), len(keys) - (kind == "softmax"))
        ):
            message = (
                "A binary score has two `classes` and one set of coefficients. Otherwise give a "
                "set for each class by its name; `softmax` may leave out its reference class."
            )
            raise InvalidInput.about("coefficients", _CODE, message)
        if not all("intercept" in equation for equation in equations):
            raise InvalidInput.about("coefficients.intercept", _CODE, "Give the intercept.")
        return kind, equations


def _one_term(parser: TermParser, text: str, index: int) -> Term:
    terms = parser.parse(text, "coefficients", index)
    if len(terms) != 1 or terms[0].name != text.strip():
        message = "Name the level that each category's coefficient is for, as in `pain=typical`."
        raise InvalidInput(_CODE, message, [Problem("coefficients", message, index)])
    return terms[0]
