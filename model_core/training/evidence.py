"""Gathering the evidence for a model that has just been fitted."""

from collections.abc import Callable
from operator import call
from typing import Any

from model_core.data.baseline import baseline_table
from model_core.metrics.assessment import assess, assess_subgroups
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

    def performance() -> dict[str, Any]:
        plan = choose_plan(run)
        refits = refitting(run, in_bulk=plan.method == "bootstrap" and can_refit_in_bulk(run))
        validation = validate(scored, assess(scored), plan, refits, progress)
        subgroups = assess_subgroups(scored, dataset.subgroups)
        return {"validation": validation.model_copy(update={"apparent_subgroups": subgroups})}

    def description() -> dict[str, Any]:
        return {**dict(infer(run)), "baseline": baseline_table(dataset), **plot_data(scored)}

    first, second = map_columns(call, [performance, description], len(dataset.sample))
    return Evidence().model_copy(update=second | first | {"sample_size": size})
