"""Internal-external validation: each site by a model of the rest, or each year by earlier ones."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from model_core.arrays import Floats, Mask
from model_core.data.dataset import Partition
from model_core.intervals import finite, interval, wald
from model_core.links import sigmoid
from model_core.metrics.assessment import group_performance
from model_core.metrics.figures import area_error
from model_core.metrics.pooling import pool
from model_core.metrics.scored import Scored
from model_core.model.evidence import SMALLEST_GROUP, LeftOutLevel, Pooled, ValidationBy
from model_core.validation.internal import Refitting

# The scale on which each figure is pooled: the way there, its derivative, and the way back.
_SCALES: dict[str, tuple[Callable[[Floats], Any], ...]] = {
    "auc": (lambda x: np.log(x / (1 - x)), lambda x: 1 / (x * (1 - x)), sigmoid),
    "calibration_slope": (np.positive, np.ones_like, np.positive),
    "observed_expected_ratio": (np.log, np.reciprocal, np.exp),
}


def validate_by(scored: Scored, partition: Partition, refitting: Refitting) -> ValidationBy:
    names, positions = partition.grouping.levels, partition.grouping.positions
    levels = {}
    for place in range(partition.is_by_year, len(names)):
        is_tested = positions == place
        is_trained = (positions >= 0) & (positions < place) if partition.is_by_year else ~is_tested
        levels[names[place]] = _left_out(scored, is_tested, is_trained, refitting)
    return ValidationBy(
        column=partition.column,
        method="by_year" if partition.is_by_year else "leave_one_out",
        note=_note(partition, scored),
        levels=levels,
        pooled=_pooled(levels.values()),
    )


def _left_out(
    scored: Scored, is_tested: Mask, is_trained: Mask, refitting: Refitting
) -> LeftOutLevel:
    if (groups := scored.sample.groups) is None:
        return _tested(scored, is_tested, is_trained, refitting)
    is_apart = is_trained & ~np.isin(groups, groups[is_tested])
    found = _tested(scored, is_tested, is_apart, refitting)
    if 2 * is_apart.sum() >= is_trained.sum():
        return found
    note = (
        "Most of the other rows are of these same patients, and could not be used. If identifiers "
        "start afresh at each site, make them unique."
    )
    return found.model_copy(update={"note": " ".join(filter(None, [found.note, note]))})


def _tested(
    scored: Scored, is_tested: Mask, is_trained: Mask, refitting: Refitting
) -> LeftOutLevel:
    sample, rows = scored.sample, np.flatnonzero(is_tested)
    part = scored.take(rows)
    size = part.sample.size()
    if part.sample.patients_by_class().sum() < SMALLEST_GROUP:
        return LeftOutLevel(n=size, note=f"Under {SMALLEST_GROUP} patients have a known outcome.")
    if not _reaches_horizon(scored, is_tested):
        return LeftOutLevel(n=size, note="No patient here was followed to the horizon.")
    log_odds = None
    if _reaches_horizon(scored, is_trained):
        log_odds = refitting.refit([sample.resampled(is_trained.astype(np.float64))])[0].log_odds
    if log_odds is None:
        return LeftOutLevel(n=size, note="The other rows lack an outcome class, or have no fit.")
    part = replace(part, log_odds=log_odds[:, rows])
    found = dict(group_performance(part))
    if not scored.binary and found["auc"] is not None:
        error = area_error(part)
        found |= {"auc_se": finite(error), "auc_ci95": wald(found["auc"], error, 0.0, 1.0)}
    if found["auc"] is None:
        found["note"] = "Every patient here has the same outcome, so there is no AUC or slope."
    elif not found["auc_se"]:
        found["note"] = "The AUC has no usable standard error here, so it is not pooled."
    return LeftOutLevel(**found)


def _reaches_horizon(scored: Scored, rows: Mask) -> bool:
    censoring = scored.sample.censoring
    return censoring is None or bool((censoring.ranks[rows] == censoring.ranks.max()).any())


def _pooled(levels: Iterable[LeftOutLevel]) -> Pooled:
    fields: dict[str, Any] = {}
    for name, (forward, derivative, back) in _SCALES.items():
        found = [(getattr(level, name), getattr(level, f"{name}_se")) for level in levels]
        values, errors = np.array(found, dtype=np.float64).reshape(-1, 2).T
        estimates, variances = forward(values), np.square(errors * derivative(values))
        usable = np.isfinite(estimates) & (variances > 1e-20) & (variances < math.inf)
        if usable.sum() >= 2:
            mean, limits, tau2, predicted = pool(estimates[usable], variances[usable])
            fields |= {
                name: finite(back(np.array(mean))),
                f"{name}_ci95": interval(*back(np.array(limits))),
                f"{name}_prediction_interval": predicted and interval(*back(np.array(predicted))),
                f"{name}_tau2": finite(tau2),
            }
    return Pooled(**fields)


def _note(partition: Partition, scored: Scored) -> str:
    name, grouping = partition.column, partition.grouping
    note = (
        f"Each year of `{name}` after {grouping.levels[0]} was tested with a model built on the "
        "years before it."
        if partition.is_by_year
        else f"Each level of `{name}` was tested with a model built on all the other rows."
    )
    if scored.sample.groups is not None:
        note += " A patient who was tested had none of their rows in that model."
    if (grouping.positions < 0).any():
        note += f" Rows with no `{name}` were never tested."
    return f"{note} The results are pooled by random effects."
