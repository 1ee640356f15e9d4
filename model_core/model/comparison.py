"""Several models, evaluated on the same patients."""

from model_core.intervals import Interval
from model_core.model.evidence import Evaluation
from model_core.model.record import Count, Probability, Record


class ComparedModel(Evaluation):
    name: str | None = None
    version: int | None = None


class NetBenefitGain(Record):
    threshold: Probability
    difference: float


class Difference(Record):
    """A later model's figures less the first's."""

    auc: float | None
    auc_ci95: Interval | None
    p_value: Probability | None
    """Of DeLong's paired test."""
    brier: float | None
    brier_ci95: Interval | None
    log_loss: float | None
    net_benefit: tuple[NetBenefitGain, ...]


class Comparison(Record):
    n: Count
    """The rows that every model can score."""
    models: tuple[ComparedModel, ...]
    differences: tuple[Difference, ...]
