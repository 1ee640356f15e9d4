"""The registry's view of models."""

from datetime import datetime
from typing import Literal

from model_core.methods import Kind
from model_core.model.evidence import (
    Estimate,
    JointTest,
    RowFlow,
    SampleSize,
    ThresholdChoice,
    Validation,
)
from model_core.model.inputs import InputType
from model_core.model.model import FitSummary, Recalibration
from model_core.model.record import Label, Notice, Record, Study
from service.schemas.common import Reply, VersionNumber


class VersionSummary(Reply):
    name: str
    version: int
    live: bool
    created_at: datetime
    origin: Literal["train", "import", "recalibrate"]
    kind: Kind
    target: str
    terms: int
    rows_used: int | None
    patients: int | None = None
    corrected_auc: float | None


class ModelList(Reply):
    models: list[VersionSummary]
    """For each name, the live version, or else the newest."""


class VersionList(Reply):
    versions: list[VersionSummary]


class InputView(Reply):
    name: str
    type: InputType
    levels: list[str] | None = None
    reference: str | None = None
    unit: str | None = None
    description: str | None = None
    min: float | None = None
    """Values below this are refused."""
    max: float | None = None
    """Values above this are refused."""
    training_range: tuple[float, float] | None = None
    """Values outside this are answered with a warning."""
    missing_values: list[Label]
    merge: dict[str, list[Label]] = {}
    """By level: the other spellings that are read as it."""
    imputed_as: Label | None = None
    """What null stands for, unless the model has `imputations`. Null: the input is required."""


class ModelView(VersionSummary):
    classes: list[Label]
    positive: Label | None
    event: str
    """What the probability is of, in words."""
    threshold: float
    inputs: list[InputView]
    study: Study
    source: str | None
    data: RowFlow | None
    coefficients: dict[str, float] | dict[str, dict[str, float]]
    """Log odds per unit of the user's columns; with several classes, by class."""
    knots: dict[str, list[float]]
    fit: FitSummary | None
    recalibration: Recalibration | None
    inference: dict[str, Estimate] | dict[str, dict[str, Estimate]] | None
    inference_note: str | None
    joint_tests: dict[str, JointTest] | None
    """By input: whether all of its terms could be 0."""
    validation: Validation | None
    thresholds: list[ThresholdChoice]
    """Apparent. `validation.corrected` has those to expect in new patients."""
    imputations: int | None
    """With multiple imputation. A null input is then estimated from the patient's others."""
    sample_size: SampleSize | None
    notices: list[Notice]


class PromoteRequest(Record):
    version: VersionNumber
