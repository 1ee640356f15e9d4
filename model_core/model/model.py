"""A model: everything needed to score a patient, and the evidence behind it. Plain data."""

from typing import Literal, Self

from pydantic import Field, model_validator

from model_core.limits import MAX_COLUMNS, MAX_TERMS
from model_core.methods import Firth, Kind
from model_core.model.evidence import Evidence, RowFlow
from model_core.model.expressions import MAX_INPUTS_PER_TERM, Indicator, SplineBasis, Term, leaves
from model_core.model.imputation import Imputation
from model_core.model.inputs import Input
from model_core.model.outcome import Outcome
from model_core.model.record import Count, Notice, Record, Study, Text, Threshold


class FitSummary(Record):
    solver: str
    converged: bool
    iterations: Count
    loss: float
    """Mean log loss plus the penalty."""
    log_likelihood: float
    aic: float | None = None
    """For unpenalised and Firth fits to independent patients. It compares fits to the same rows."""
    l2: float = Field(alias="lambda")
    l1_ratio: float = 0.0
    standardize: bool
    firth: Firth = False
    loss_curve: tuple[float, ...] | None = None


class Recalibration(Record):
    """How a model was updated: new log odds = intercept + slope x old log odds."""

    method: Literal["none", "intercept", "slope"]
    intercept: float
    slope: float


class Model(Record):
    kind: Kind
    outcome: Outcome
    threshold: Threshold = 0.5
    inputs: tuple[Input, ...] = Field(min_length=1, max_length=MAX_COLUMNS)
    terms: tuple[Term, ...] = Field(max_length=MAX_TERMS)
    intercepts: tuple[float, ...]
    """One for a binary model, else one per class."""
    weights: tuple[tuple[float, ...], ...]
    """For each intercept, one coefficient per term."""
    removed_terms: tuple[str, ...] = Field((), max_length=MAX_TERMS)
    """Those that a lasso penalty set to 0."""
    imputation: Imputation | None = None
    study: Study = Study()
    source: Text | None = None
    """The citation of a published score."""
    data: RowFlow | None = None
    fit: FitSummary | None = None
    recalibration: Recalibration | None = None
    evidence: Evidence = Evidence()
    notices: tuple[Notice, ...] = ()

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        classes = len(self.outcome.classes)
        if self.kind == "binary" and classes != 2:
            raise ValueError("a binary model has two classes")
        scores = 1 if self.kind == "binary" else classes
        if len(self.intercepts) != scores or len(self.weights) != scores:
            raise ValueError("intercepts and weights need one entry per class, or one if binary")
        if any(len(row) != len(self.terms) for row in self.weights):
            raise ValueError("weights need one coefficient per term")
        inputs = {spec.name: spec for spec in self.inputs}
        names = ["intercept", *(term.name for term in self.terms), *self.removed_terms]
        if len(inputs) < len(self.inputs) or len(set(names)) < len(names):
            raise ValueError("inputs and terms need distinct names")
        for term in self.terms:
            _check_term(term, inputs)
        for variable in self.imputation.variables if self.imputation else ():
            _check_term(Term(name="", expression=variable), inputs)
            spec = inputs[variable.input]
            if spec.fill is None or isinstance(variable, Indicator) != bool(spec.levels):
                raise ValueError("a variable of the imputation does not suit its input")
        if covariance := self.evidence.covariance:
            size = (len(self.terms) + 1) * (classes - 1)
            lengths = {len(covariance.root), *map(len, covariance.root)}
            if lengths != {size} or len(covariance.centres) != len(self.terms):
                raise ValueError("the covariance does not suit the terms and classes")
            if self.kind == "one_vs_all":
                raise ValueError("a one-vs-all model has no covariance")
        return self

    def categories(self) -> list[str]:
        return [spec.name for spec in self.inputs if spec.type == "category"]

    def knots(self) -> dict[str, tuple[float, ...]]:
        bases = (term.expression for term in self.terms)
        return {basis.input: basis.knots for basis in bases if isinstance(basis, SplineBasis)}

    def coefficients(self) -> dict[str, float] | dict[str, dict[str, float]]:
        """By term; with several classes, by class and then term."""
        names = ["intercept", *(term.name for term in self.terms)]
        rows = [
            dict(zip(names, (intercept, *weights), strict=True))
            | dict.fromkeys(self.removed_terms, 0.0)
            for intercept, weights in zip(self.intercepts, self.weights, strict=True)
        ]
        return self.outcome.by_class(self.kind, rows)


def _check_term(term: Term, inputs: dict[str, Input]) -> None:
    if not 1 <= len(term.inputs()) <= MAX_INPUTS_PER_TERM:
        raise ValueError(f"a term uses 1 to {MAX_INPUTS_PER_TERM} inputs")
    for leaf in leaves(term.expression):
        if (spec := inputs.get(leaf.input)) is None:
            raise ValueError("a term uses an input that the model lacks")
        if (
            leaf.position >= len(spec.levels)
            if isinstance(leaf, Indicator)
            else (spec.type == "category")
        ):
            raise ValueError("a term does not suit its input's type or levels")
