"""Repeating a training run on resamples: in bulk where that is possible, otherwise one by one."""

from collections.abc import Sequence

import numpy as np

from model_core.arrays import Floats, Ints
from model_core.errors import InvalidInput
from model_core.fitting import bulk
from model_core.metrics.scored import class_log_odds
from model_core.sample.sample import Sample
from model_core.training.procedure import Run
from model_core.validation.internal import Refit, Refitting

_RARE = 30  # a level with more rows than this is never lost by chance

Result = tuple[Floats | None, bool]  # a refit's log odds, and whether its rows were separated


def can_refit_in_bulk(run: Run) -> bool:
    """Whether every resample is the same plain fit to one design."""
    method = run.procedure.method
    return (
        method.kind == "binary"
        and run.fit.converged
        and (method.solver, method.tolerance, method.max_iterations) == ("auto", None, None)
        and method.l2 != "auto"
        and not method.l1_ratio
        and not run.procedure.incomplete
        and bulk.suits(*run.design.shape)
    )


def refitting(run: Run, *, in_bulk: bool) -> Refitting:
    rare_levels, refitter = _rare_levels(run), None
    if in_bulk:
        events = run.dataset.sample.y == 1
        refitter = bulk.Refitter(run.design, events, run.scores[0], bool(run.fit.l2))

    def refit(resamples: Sequence[Sample]) -> list[Refit]:
        weights = np.array([resample.weights for resample in resamples])
        lacks_a_level = np.zeros(len(weights), dtype=bool)
        for members in rare_levels:
            lacks_a_level |= ~weights[:, members].any(axis=1)
        found = _in_bulk(run, refitter, weights) if refitter else {}
        return [
            Refit(*(found.get(place) or _alone(run, own)), bool(lacks_a_level[place]))
            for place, own in enumerate(resamples)
        ]

    return Refitting(refit, 100, 4) if in_bulk else Refitting(refit, 10)


def _alone(run: Run, resample: Sample) -> Result:
    if not resample.class_totals().all():
        return None, False
    try:
        scores, separated = run.procedure.repeat(resample, run.fit)
    except InvalidInput as error:
        return None, error.code == "separation"
    return class_log_odds(run.fit.kind, scores) if np.isfinite(scores).all() else None, separated


def _in_bulk(run: Run, refitter: bulk.Refitter, weights: Floats) -> dict[int, Result]:
    scores, settled, separated = refitter.fit(weights, run.procedure.method)
    if separated.any() and (fallback := run.procedure.fallback):
        scores[separated], settled[separated], _ = refitter.fit(weights[separated], fallback)
    return {i: (scores[i, None], bool(separated[i])) for i in np.flatnonzero(settled).tolist()}


def _rare_levels(run: Run) -> list[Ints]:
    """The rows of each level that a resample could lose."""
    return [
        np.flatnonzero(column == position)
        for spec, column in zip(run.dataset.inputs, run.dataset.values, strict=True)
        if spec.levels and spec.distribution
        for position, count in enumerate(spec.distribution.counts)
        if 0 < count <= _RARE
    ]
