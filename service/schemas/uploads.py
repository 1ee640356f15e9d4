"""Requests that bring a table, as JSON `rows` or as a file, and the jobs they start."""

from datetime import datetime
from typing import Literal

from pydantic import Field, StrictBool

from model_core.limits import MAX_COMPARED
from model_core.model.record import Number, Record
from model_core.options import EvaluateOptions, LabelledOptions, TrainOptions
from service.ingest.format_options import FormatOptions
from service.schemas.common import Failure, ModelName, NewModelName, Reply, VersionNumber
from service.schemas.models import ModelView
from service.schemas.predictions import ScoringOptions


class TrainRequest(FormatOptions, TrainOptions):
    name: NewModelName = "default"
    """Each training adds a version under this name."""
    promote: StrictBool | None = None
    """Whether this version goes live. By default only a name's first does."""
    wait: Number = Field(60, ge=0, le=3600)
    """Seconds to wait for the model before answering 202 with the job."""


class PreviewRequest(TrainRequest):
    target: str = ""
    """The outcome column, if it has been chosen."""


class ScoreFileRequest(FormatOptions, ScoringOptions):
    pass


class VersionChoice(Record):
    version: VersionNumber | None = None
    """By default, the live version."""


class EvaluateRequest(FormatOptions, EvaluateOptions, VersionChoice):
    pass


class ModelChoice(VersionChoice):
    name: ModelName


class CompareRequest(FormatOptions, EvaluateOptions):
    models: tuple[ModelChoice, ...] = Field(min_length=2, max_length=MAX_COMPARED)
    """Each later one is held against the first."""


class RecalibrateRequest(FormatOptions, LabelledOptions, VersionChoice):
    method: Literal["intercept", "slope", "auto"] = "auto"
    """A new intercept, a new intercept and slope, or whichever the data call for."""


class JobView(Reply):
    id: str
    name: str
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    """From 0 to 1."""
    stage: str | None
    attempts: int
    created_at: datetime
    finished_at: datetime | None
    version: int | None
    model: ModelView | None = None
    error: Failure | None


class JobList(Reply):
    jobs: list[JobView]
    """Newest first, without their models."""
