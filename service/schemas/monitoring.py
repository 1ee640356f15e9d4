"""How a model does in use."""

from datetime import date
from typing import Literal

from model_core.model.evidence import Performance
from model_core.scoring.drift import Drift
from service.schemas.common import Reply

Period = Literal["day", "week", "month", "quarter", "year"]


class Usage(Reply):
    predictions: int
    outcomes: int
    share_without_outcome: float | None
    """These are left out of `performance`; they never count as negative."""


class Results(Usage):
    performance: Performance | None
    """With several classes, the event is that the label was right."""
    enough_outcomes: bool
    calibration: Literal["poor", "no_evidence_against", "unknown"]
    """`poor`: the intercept is off 0, or the slope off 1, by over 0.1 and beyond 99% limits."""
    note: str


class PeriodResults(Results):
    start: date


class VersionResults(Results):
    version: int
    live: bool
    periods: list[PeriodResults]
    drift: list[Drift]
    drifted: list[str]


class Monitoring(Usage):
    model: str
    period: Period
    versions: list[VersionResults]
