"""Gathering the evidence for a model that has just been fitted."""

from collections import ChainMap
from collections.abc import Callable
from operator import call
from typing import Any

from model_core.data.baseline import baseline_table
from model_core.metrics.curves import plot_data
from model_core.metrics.scored import Scored, class_log_odds
from model_core.model.evidence import Evidence
from model_core.parallel import map_columns
from model_core.sample.sample import whole
from model_core.training.inference import infer
from model_core.training.procedure import Run
from model_core.training.refits import can_refit_in_bulk, refitting
from model_core.training.sample_size import sample_size
from model_core.training.validation_choice import choose_plan
from model_core.validation.internal import validate


def gather_evidence(run: Run, progress: Callable[[float], None]) -> Evidence:
    """`progress` is told the share of the validation that is done."""
    dataset, options = run.dataset, run.procedure.options
    size = sample_size(whole(dataset.sample.class_totals()), len(run.terms), options.expected_r2)
    log_odds = class_log_odds(run.fit.kind, run.scores)
    scored = Scored(dataset.outcome.names(), options.threshold, log_odds, dataset.sample)
    plan = choose_plan(run)
    refits = refitting(
        run, in_bulk=(plan.method == "bootstrap" or plan.repeats > 1) and can_refit_in_bulk(run)
    )
    parts: list[Callable[[], dict[str, Any]]] = [
        lambda: {"validation": validate(scored, dataset.subgroups, plan, refits, progress)},
        lambda: plot_data(scored),
        lambda: infer(run),
        lambda: {"baseline": baseline_table(dataset)},
    ]
    return Evidence(sample_size=size, **ChainMap(*map_columns(call, parts, len(dataset.sample))))
