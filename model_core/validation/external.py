"""External validation: a finished model against rows that it has not seen."""

from collections.abc import Iterator

import numpy as np

from model_core.data.baseline import baseline_table
from model_core.data.evaluation_data import Evaluated
from model_core.metrics.assessment import ENOUGH_EVENTS, assess, assess_subgroups, threshold_notices
from model_core.metrics.curves import plot_data
from model_core.metrics.scored import Scored, class_log_odds
from model_core.model.evidence import Evaluation
from model_core.model.model import Model
from model_core.model.record import Notice
from model_core.validation.points import measure_points
from model_core.values.names import listing


def evaluate(model: Model, evaluated: Evaluated) -> Evaluation:
    """The dataset holds the rows that the model can score; its flow accounts for the others."""
    dataset, scored = evaluated.dataset, as_scored(model, evaluated)
    assessed = assess(scored)
    with np.errstate(all="ignore"):  # a figure that is undefined is left out
        return Evaluation(
            **dict(assessed),
            **plot_data(scored),
            data=dataset.flow,
            points=measure_points(model, dataset, scored),
            subgroups=assess_subgroups(scored, dataset.subgroups),
            baseline=baseline_table(dataset),
            notices=[*dataset.notices, *too_few_outcomes(scored), *threshold_notices(assessed)],
        )


def as_scored(model: Model, evaluated: Evaluated) -> Scored:
    log_odds = class_log_odds(model.kind, evaluated.scores)
    return Scored(model.outcome.names(), model.threshold, log_odds, evaluated.dataset.sample)


def too_few_outcomes(scored: Scored) -> Iterator[Notice]:
    counts = dict(zip(scored.classes, scored.sample.patients_by_class(), strict=True))
    if absent := [name for name, count in counts.items() if not count]:
        yield Notice(
            code="class_absent",
            message=f"No row has the outcome {listing(absent)}, so the figures that compare it "
            "with the other rows are left out.",
        )
    if few := [name for name, count in counts.items() if count < ENOUGH_EVENTS]:
        yield Notice(
            code="few_events",
            message=f"Fewer than {ENOUGH_EVENTS} patients have the outcome {listing(few)}. "
            f"Judging or recalibrating a model takes about {ENOUGH_EVENTS} events and "
            f"{ENOUGH_EVENTS} non-events, so these figures are uncertain.",
        )
