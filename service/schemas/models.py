"""The registry's view of models."""

from datetime import datetime
from typing import Literal

from model_core.methods import Kind
from model_core.model.evidence import Estimate, RowFlow, SampleSize, Validation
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
    """What null stands for. If this is null, the input is required."""


class ModelView(VersionSummary):
    classes: list[Label]
    positive: Label | None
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
    validation: Validation | None
    sample_size: SampleSize | None
    notices: list[Notice]


class PromoteRequest(Record):
    version: VersionNumber
