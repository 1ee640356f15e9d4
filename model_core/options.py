"""What a user can ask of a training run."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, StrictInt, model_validator

from model_core.limits import MAX_CLASSES, MAX_DEGREE, MAX_TERMS
from model_core.links import Kind
from model_core.model.record import Label, Number, Record, Text, Threshold


class Declaration(Record):
    """What the user knows about one column."""

    unit: Annotated[str, Field(max_length=40)] | None = None
    min: Number | None = None
    """The lowest value allowed. Replaces the limit drawn from the training data."""
    max: Number | None = None
    """The highest value allowed. Replaces the limit drawn from the training data."""
    reference: Label | None = None
    """A category's reference level, or a number's value in the typical patient."""
    missing_values: tuple[Label, ...] = Field((), max_length=50)
    """Values that stand for "not recorded", such as 0 or 999."""
    description: Text | None = None

    @model_validator(mode="after")
    def _range_is_ordered(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min must not be above max")
        if isinstance(value := self.reference, int | float) and (
            (self.min is not None and value < self.min)
            or (self.max is not None and value > self.max)
        ):
            raise ValueError("reference must lie between min and max")
        return self


class Study(Record):
    """What only the user can say about a model. Printed in its report."""

    population: Text | None = None
    intended_use: Text | None = None
    outcome_definition: Text | None = None


class TrainOptions(Study):
    target: str
    """The outcome column."""
    positive: Label | Annotated[list[Label], Field(min_length=1, max_length=MAX_CLASSES)] | None = (
        None
    )
    """The outcome value, or list of values, that counts as the event."""
    kind: Kind | None = None
    """By default `binary` for two classes and `one_vs_all` for more."""
    features: tuple[str, ...] | None = Field(None, min_length=1)
    """The predictors. By default, every usable column."""
    exclude: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    """Columns to read as categories even though they hold numbers."""
    inputs: dict[str, Declaration] = {}
    l2: Annotated[Number, Field(ge=0, le=1e12)] | Literal["auto"] | None = Field(
        None, alias="lambda"
    )
    """The ridge penalty; `auto` chooses it by cross-validation."""
    standardize: StrictBool = True
    """Whether the penalty and gradient descent act on terms divided by their SD."""
    degree: StrictInt = Field(1, ge=1, le=MAX_DEGREE)
    """Fit every monomial of the numeric columns up to this degree."""
    terms: tuple[str, ...] = Field((), max_length=MAX_TERMS)
    """Extra terms, such as `log(x)`, `x^3` or `a*b`."""
    splines: dict[str, Annotated[StrictInt, Field(ge=3, le=7)]] = {}
    """The number of knots of a restricted cubic spline, by column."""
    solver: Literal["auto", "gradient_descent", "normalized_gradient_descent", "sgd"] = "auto"
    learning_rate: Annotated[Number, Field(gt=0)] | None = None
    max_iterations: Annotated[StrictInt, Field(ge=1, le=100_000_000)] | None = None
    tolerance: Annotated[Number, Field(ge=0)] | None = None
    firth: StrictBool | Literal["flic"] = False
    """Firth's penalty; `flic` then refits the intercept."""
    missing: Literal["drop", "impute"] = "drop"
    threshold: Threshold = 0.5
    """The label is positive from this probability up."""
    validation: Literal["auto", "bootstrap", "cross_validation", "none"] = "auto"
    resamples: Annotated[StrictInt, Field(ge=2, le=10_000)] | None = None
    """Bootstrap resamples, or cross-validation folds."""
    seed: StrictInt = Field(0, ge=0, lt=2**63)
    subgroups: tuple[str, ...] = Field((), max_length=20)
    """Columns, such as sex or site, within whose levels performance is also given."""
    expected_r2: Annotated[Number, Field(gt=0, lt=0.75)] | None = None
    """The Cox-Snell R² expected from earlier studies, for the sample-size verdict."""
