"""Gathering the evidence for a model that has just been fitted."""

from collections import ChainMap
from collections.abc import Callable
from operator import call
from typing import Any

from model_core.data.baseline import baseline_table
from model_core.metrics.curves import plot_data
from model_core.metrics.scored import Scored, class_log_odds
from model_core.model.evidence import Evidence
from model_core.model.model import Model
from model_core.parallel import map_columns
from model_core.training.inference import Inference, infer
from model_core.training.procedure import Run
from model_core.training.refits import can_refit_in_bulk, refitting
from model_core.training.sample_size import sample_size
from model_core.training.validation_choice import choose_plan
from model_core.validation.internal import validate
from model_core.validation.left_out import validate_by
from model_core.validation.points import measure_points


def gather_evidence(
    run: Run, model: Model, inference: Inference | None, progress: Callable[[float], None]
) -> Evidence:
    """`inference` is that already made. `progress` is told the share of validation that is done."""
    dataset, options = run.dataset, run.procedure.options
    size = sample_size(dataset.sample, run.candidates, options.expected_r2)
    log_odds = class_log_odds(run.fit.kind, run.scores)
    scored = Scored(dataset.outcome.names(), options.threshold, log_odds, dataset.sample)

    def performance() -> dict[str, Any]:
        plan, plots = choose_plan(run), plot_data(scored)
        in_bulk = (plan.method == "bootstrap" or plan.repeats > 1) and can_refit_in_bulk(run)
        refits = refitting(run, in_bulk=in_bulk)
        found = validate(scored, dataset.subgroups, plots, plan, refits, progress)
        if dataset.partition:
            by = validate_by(scored, dataset.partition, refitting(run, in_bulk=False))
            found = found.model_copy(update={"by": by})
        return {"validation": found, **plots}

    parts: list[Callable[[], dict[str, Any]]] = [
        performance,
        lambda: (inference or infer(run)).fields,
        lambda: {
            "baseline": baseline_table(dataset),
            "points": measure_points(model, dataset, scored),
        },
    ]
    return Evidence(sample_size=size, **ChainMap(*map_columns(call, parts, len(dataset.sample))))
