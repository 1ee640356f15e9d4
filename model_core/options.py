"""What a user can ask of a training run, or of an evaluation."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool, StrictInt

from model_core.limits import MAX_CLASSES, MAX_DEGREE, MAX_TERMS
from model_core.methods import Kind, Method, Solver, refuse
from model_core.model.design import StudyDesign
from model_core.model.inputs import Declaration
from model_core.model.model import Model
from model_core.model.record import Label, Number, Record, Study, Threshold
from model_core.values.names import Names

KnotCount = Annotated[StrictInt, Field(ge=3, le=7)]
Knots = Annotated[list[Number], Field(min_length=3, max_length=20)]
Positive = Label | Annotated[list[Label], Field(min_length=1, max_length=MAX_CLASSES)]
Subgroups = Annotated[tuple[str, ...], Field(max_length=20)]


class TrainOptions(Study, StudyDesign):
    target: str
    """The outcome column."""
    positive: Positive | None = None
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
    l2: Annotated[Number, Field(ge=0, le=1e12)] | Literal["auto"] | None = Field(
        None, alias="lambda"
    )
    """The penalty, by default a ridge; `auto` chooses it by cross-validation."""
    l1_ratio: Annotated[Number, Field(ge=0, le=1)] = 0.0
    """The share of `lambda` that is a lasso penalty, which removes terms."""
    max_inputs: Annotated[StrictInt, Field(ge=1, le=MAX_TERMS)] | None = None
    """The best model on the lasso path that needs at most this many inputs."""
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
    missing: Literal["drop", "impute", "multiple"] = "drop"
    imputations: Annotated[StrictInt, Field(ge=2, le=1_000)] | None = None
    """For `multiple`. By default the percentage of incomplete rows, and at least 20."""
    threshold: Threshold = 0.5
    """The label is positive from this probability up."""
    validation: Literal["auto", "bootstrap", "cross_validation", "none"] = "auto"
    resamples: Annotated[StrictInt, Field(ge=2, le=10_000)] | None = None
    """Bootstrap resamples, or cross-validation folds."""
    validate_by: str | None = None
    """A column such as site, whose levels are left out in turn; or dates, to test by year."""
    seed: StrictInt = Field(0, ge=0, lt=2**63)
    subgroups: Subgroups = ()
    """Columns, such as sex or site, within whose levels performance is also given."""
    expected_r2: Annotated[Number, Field(gt=0, lt=0.75)] | None = None
    """The Cox-Snell R² expected from earlier studies, for the sample-size verdict."""

    def categories(self) -> list[str]:
        """The columns that are read as levels, whatever they hold."""
        merged = (name for name, declared in self.inputs.items() if declared.merge)
        labels = (name for name in (self.patient, self.validate_by) if name)
        return [*self.categorical, *self.subgroups, *merged, *labels]

    def method(self, classes: int) -> Method:
        same: dict[str, Any] = {name: getattr(self, name) for name in vars(Method())}
        kind = self.kind or ("binary" if classes == 2 else "one_vs_all")
        if self.max_inputs and (
            self.l2 not in (None, "auto") or self.firth or self.solver != "auto"
        ):
            refuse("max_inputs", "chooses `lambda` itself. Leave out that, `firth` and `solver`")
        l1_ratio = self.l1_ratio or float(bool(self.max_inputs))
        l2 = "auto" if l1_ratio and self.l2 is None else self.l2 or 0.0
        same.update(kind=kind, l2=l2, l1_ratio=l1_ratio if l2 else 0.0)
        return Method(**same)


class MissingValues(Record):
    missing_values: tuple[Label, ...] = Field((), max_length=50)


class LabelledOptions(StudyDesign):
    """How to read a table of patients with known outcomes, for a model that already exists."""

    target: str | None = None
    """The outcome column. By default it has the name that it had in training."""
    positive: Positive | None = None
    """The outcome value, or list of values, that counts as the event in this table."""
    rename: dict[str, str] = {}
    """By column of this table: the input that it holds."""
    inputs: dict[str, MissingValues] = {}
    """By input or outcome: this table's own codes for "not recorded"."""

    def categories(self, *models: Model) -> list[str]:
        """The columns that are read as levels, whatever they hold."""
        own = [name for model in models for name in model.categories()]
        renamed = (column for column, name in self.rename.items() if Names(own).find(name))
        return [*own, *renamed, *([self.patient] if self.patient else [])]


class EvaluateOptions(LabelledOptions):
    subgroups: Subgroups = ()
    threshold: Threshold | None = None
    """For sensitivity and the like. By default, the model's own."""

    def categories(self, *models: Model) -> list[str]:
        return [*super().categories(*models), *self.subgroups]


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
