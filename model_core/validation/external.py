"""External validation: a finished model against rows that it has not seen."""

from collections.abc import Iterator

import numpy as np

from model_core.data.baseline import baseline_table
from model_core.data.dataset import Dataset
from model_core.metrics.assessment import Scored, assess, assess_subgroups, class_log_odds
from model_core.metrics.curves import plot_data
from model_core.metrics.performance import ENOUGH_EVENTS
from model_core.model.evidence import Evaluation
from model_core.model.model import Model
from model_core.model.record import Notice
from model_core.scoring.predictor import Predictor, invalid_inputs
from model_core.values.names import listing


def evaluate(model: Model, dataset: Dataset) -> Evaluation:
    """`dataset` holds the rows that the model can score; its flow accounts for the others."""
    with np.errstate(all="ignore"):  # a figure that overflows or is undefined is given as None
        scored = score_dataset(model, dataset)
        curves, net_benefit = plot_data(scored)
        return Evaluation(
            **dict(assess(scored)),
            data=dataset.flow,
            net_benefit=net_benefit,
            subgroups=assess_subgroups(scored, dataset.subgroups),
            baseline=baseline_table(dataset),
            curves=curves,
            notices=[*dataset.notices, *too_few_outcomes(scored)],
        )


def score_dataset(model: Model, dataset: Dataset) -> Scored:
    # Scoring imputes in place.
    imputes = any(spec.fill is not None for spec in model.inputs)
    predictions = Predictor(model).score(dataset.values.copy() if imputes else dataset.values)
    if errors := predictions.findings.errors:
        raise invalid_inputs(
            [dataset.problem(error.rows[0], error.field, error.message) for error in errors]
        )
    log_odds = class_log_odds(model.kind, predictions.scores)
    return Scored(model.outcome.names(), model.threshold, log_odds, dataset.y)


def too_few_outcomes(scored: Scored) -> Iterator[Notice]:
    counts = dict(
        zip(
            scored.classes,
            np.bincount(scored.y, minlength=len(scored.classes)).tolist(),
            strict=True,
        )
    )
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
