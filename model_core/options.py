"""What a user can ask of a training run."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool, StrictInt

from model_core.limits import MAX_CLASSES, MAX_DEGREE, MAX_TERMS
from model_core.methods import Kind, Method, Solver
from model_core.model.inputs import Declaration
from model_core.model.record import Label, Number, Study, Threshold

KnotCount = Annotated[StrictInt, Field(ge=3, le=7)]
Knots = Annotated[list[Number], Field(min_length=3, max_length=20)]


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
    accept: StrictBool | tuple[str, ...] = ()
    """Columns whose values are taken as they are, with no mending and no doubt. True: all."""
    counts: str | None = None
    """A column of whole numbers: each row stands for that many patients."""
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
    splines: dict[str, KnotCount | Knots] = {}
    """By column: the knots of a restricted cubic spline, or their number."""
    solver: Solver = "auto"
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

    def categories(self) -> list[str]:
        """The columns that are read as levels, whatever they hold."""
        merged = (name for name, declared in self.inputs.items() if declared.merge)
        return [*self.categorical, *self.subgroups, *merged]

    def method(self, classes: int) -> Method:
        same: dict[str, Any] = {name: getattr(self, name) for name in vars(Method())}
        kind = self.kind or ("binary" if classes == 2 else "one_vs_all")
        same.update(kind=kind, l2=self.l2 or 0.0)
        return Method(**same)


def merged_options(options: Mapping[str, Any], more: Mapping[str, Any]) -> dict[str, Any]:
    """A deep merge with lists joined, which is how a remedy joins a request."""
    merged = dict(options)
    for name, value in more.items():
        if isinstance(old := merged.get(name), Mapping) and isinstance(value, Mapping):
            value = merged_options(old, value)
        elif isinstance(old, list | tuple) and isinstance(value, list | tuple):
            value = [*old, *(item for item in value if item not in old)]
        merged[name] = value
    return merged
