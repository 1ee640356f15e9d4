"""A points score, as it is shown."""

from model_core.model.evidence import PointsPerformance
from model_core.model.record import Count, Probability, Record


class Band(Record):
    """A level, or the numbers from `min` up to but not including `below`."""

    label: str
    level: str | None = None
    min: float | None = None
    below: float | None = None
    points: Count


class TotalRisk(Record):
    total: Count
    risk: Probability


class PointsScore(Record):
    event: str
    points: dict[str, tuple[Band, ...]]
    """By input."""
    risks: tuple[TotalRisk, ...]
    """For every total, from 0."""
    intercept: float
    log_odds_per_point: float
    performance: PointsPerformance | None
    """What the rounding costs, in the model's own rows. An evaluation measures it in others."""
