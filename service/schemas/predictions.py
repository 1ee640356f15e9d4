"""Asking for predictions, and attaching outcomes to them."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import ConfigDict, Field, StrictBool, StrictInt

from model_core.model.record import Label, Record, Threshold
from service import demo
from service.schemas.common import ModelName, Reply, VersionNumber

PREDICTION_ID = r"^[0-9a-f]{32,48}$"
MAX_OUTCOMES = 20_000


class ScoringOptions(Record):
    model: ModelName = "default"
    version: VersionNumber | None = None
    """By default, the live version."""
    threshold: Threshold | None = None
    """By default, the model's own."""


class PredictRequest(ScoringOptions):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"model": "heart", "features": demo.PATIENT}]}
    )

    features: dict[str, Any]
    """A value for each of the model's inputs."""
    explain: StrictBool = False
    subject: Annotated[str, Field(max_length=300)] | None = None
    """The patient's FHIR reference, for a RiskAssessment. Never stored."""


class BatchRequest(ScoringOptions):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"model": "heart", "rows": [demo.PATIENT, demo.PATIENT | {"age": 44}]}]
        }
    )

    rows: list[dict[str, Any]] | None = None
    columns: dict[str, list[Any]] | None = None
    """A list of values for each input. Faster than `rows`."""


class Caution(Reply):
    field: str
    message: str


class BatchCaution(Caution):
    indices: list[int]


class Answer(Reply):
    id: str
    model: str
    version: int
    threshold: float


class Prediction(Answer):
    probability: float
    """Of the event; with several classes, of the likeliest one."""
    label: Label
    probabilities: dict[str, float] | None = None
    """With several classes: of each."""
    warnings: list[Caution]
    imputed: list[str]
    """The inputs that were missing and were filled in."""
    baseline: float | dict[str, float] | None = None
    """With `explain`: the log odds of a typical patient."""
    contributions: dict[str, float] | dict[str, dict[str, float]] | None = None
    """With `explain`: what each input adds to `baseline`."""
    probability_ci95: tuple[float, float] | None = None


class BatchPrediction(Answer):
    probability: list[float]
    label: list[Label]
    probabilities: dict[str, list[float]] | None = None
    warnings: list[BatchCaution]
    imputed: dict[str, list[int]]
    """By input: the rows in which it was filled in."""


class OutcomeChange(Reply):
    index: int | None
    """The row of a batch."""
    previous: Label | None
    outcome: Label
    key_id: str | None
    recorded_at: datetime


class PredictionRecord(Answer):
    """For a batch or a file, lists by row, with null where a row was refused or has no outcome."""

    created_at: datetime
    key_id: str
    probability: float | list[float | None]
    label: Label | list[Label | None]
    outcome: Label | list[Label | None] | None
    inputs: dict[str, Any] | None
    """Only where the operator stores them, and never another key's to a `predict` key."""
    outcome_history: list[OutcomeChange] = []
    """Every value of each outcome that has been corrected, oldest first."""
    rows: int | None = None
    """In the whole batch or file. The lists hold one page of them."""
    offset: int | None = None
    """The index of this page's first row."""
    next_offset: int | None = None
    """The `offset` of the next page, if there is one."""

    def extend(self, page: PredictionRecord) -> None:
        """Add the next page of a batch to this one."""
        for name in ("probability", "label", "outcome", "outcome_history"):
            getattr(self, name).extend(getattr(page, name))
        for name, cells in (self.inputs or {}).items():
            cells.extend((page.inputs or {})[name])
        self.next_offset = page.next_offset


class ObservedOutcome(Record):
    id: str = Field(pattern=PREDICTION_ID)
    """The prediction's id."""
    outcome: Label
    """What happened, as one of the model's labels."""
    index: Annotated[StrictInt, Field(ge=0)] | None = None
    """The row of a batch, from 0."""


class OutcomesRequest(Record):
    outcomes: list[ObservedOutcome] = Field(min_length=1, max_length=MAX_OUTCOMES)


class OutcomesRecorded(Reply):
    recorded: int
