"""External validation: a finished model against rows that it has not seen."""

from collections.abc import Iterator

from model_core.data.baseline import baseline_table
from model_core.data.dataset import Dataset
from model_core.metrics.assessment import ENOUGH_EVENTS, assess, assess_subgroups, threshold_notices
from model_core.metrics.curves import plot_data
from model_core.metrics.scored import Scored, class_log_odds
from model_core.model.evidence import Evaluation
from model_core.model.model import Model
from model_core.model.record import Notice
from model_core.scoring.predictor import Predictor
from model_core.values.names import listing


def evaluate(model: Model, dataset: Dataset) -> Evaluation:
    """`dataset` holds the rows that the model can score; its flow accounts for the others."""
    scored = score_dataset(model, dataset)
    assessed = assess(scored)
    return Evaluation(
        **dict(assessed),
        **plot_data(scored),
        data=dataset.flow,
        subgroups=assess_subgroups(scored, dataset.subgroups),
        baseline=baseline_table(dataset),
        notices=[*dataset.notices, *too_few_outcomes(scored), *threshold_notices(assessed)],
    )


def score_dataset(model: Model, dataset: Dataset) -> Scored:
    log_odds = class_log_odds(model.kind, Predictor(model).score(dataset.values).scores)
    return Scored(model.outcome.names(), model.threshold, log_odds, dataset.sample)


def too_few_outcomes(scored: Scored) -> Iterator[Notice]:
    counts = dict(zip(scored.classes, scored.sample.class_totals(), strict=True))
    if absent := [name for name, count in counts.items() if not count]:
        yield Notice(
            code="class_absent",
            message=f"No row has the outcome {listing(absent)}, so the figures that compare it "
            "with the other rows are left out.",
        )
    if few := [name for name, count in counts.items() if count < ENOUGH_EVENTS]:
        yield Notice(
            code="few_events",
            message=f"Fewer than {ENOUGH_EVENTS} rows have the outcome {listing(few)}. Judging or "
            f"recalibrating a model takes about {ENOUGH_EVENTS} events and {ENOUGH_EVENTS} "
            "non-events, so these figures are uncertain.",
        )
