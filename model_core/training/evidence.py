"""Gathering the evidence for a model that has just been fitted."""

from collections.abc import Callable
from operator import call
from typing import Any

import numpy as np

from model_core.data.baseline import baseline_table
from model_core.metrics.assessment import Scored, class_log_odds
from model_core.metrics.curves import plot_data
from model_core.model.evidence import Evidence
from model_core.parallel import map_blocks
from model_core.training.inference import infer
from model_core.training.procedure import Run
from model_core.training.sample_size import sample_size
from model_core.validation.internal import validate

_ROWS_WORTH_THREADS = 50_000


def gather_evidence(run: Run, progress: Callable[[float], None]) -> Evidence:
    """`progress` is told the share of the validation that is done."""
    dataset, options = run.dataset, run.procedure.options
    size = sample_size(np.bincount(dataset.y).tolist(), len(run.terms), options.expected_r2)
    log_odds = class_log_odds(run.fit.kind, run.scores)
    scored = Scored(dataset.outcome.names(), options.threshold, log_odds, dataset.y)

    def performance() -> dict[str, Any]:
        curves, net_benefit = plot_data(scored)
        validation = validate(run, scored, progress)
        return {"validation": validation, "curves": curves, "net_benefit": tuple(net_benefit)}

    def description() -> dict[str, Any]:
        return {**dict(infer(run)), "baseline": baseline_table(dataset)}

    if len(dataset.y) >= _ROWS_WORTH_THREADS:
        first, second = map_blocks(call, [performance, description])
    else:
        first, second = performance(), description()
    return Evidence().model_copy(update=second | first | {"sample_size": size})
