"""Updating a binary model for a new population: a new intercept, and perhaps a common slope."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from model_core.arrays import Floats
from model_core.data.baseline import baseline_table
from model_core.data.evaluation_data import Evaluated
from model_core.data.summaries import describe_input
from model_core.errors import FitFailed, InvalidInput
from model_core.fitting.lines import Lines, fit_lines
from model_core.fitting.losses import make_loss
from model_core.intervals import Z_95
from model_core.metrics.curves import plot_data
from model_core.metrics.influence import line_parts
from model_core.model.evidence import Evidence
from model_core.model.inputs import Declaration, Distribution, Input
from model_core.model.model import Model, Recalibration
from model_core.model.record import Notice
from model_core.sample.ranked import Ranked
from model_core.sample.sample import Sample, whole
from model_core.sample.variance import variance
from model_core.validation.external import as_scored, too_few_outcomes
from model_core.validation.internal import apparent_only
from model_core.validation.points import measure_points

Update = Literal["intercept", "slope", "auto"]

# The chi-squared values that 5% exceed.
_ONE_PARAMETER = Z_95**2
_TWO_PARAMETERS = -2 * math.log(0.05)
_UNCHANGED = Recalibration(method="none", intercept=0.0, slope=1.0)
_NO_INFERENCE = (
    "There are no standard errors or p-values: the coefficients come from an earlier model, "
    "recalibrated."
)
_APPARENT = (
    "Apparent figures come from the rows used to recalibrate, so calibration looks better than it "
    "is. Evaluate this version on other patients."
)
_DONE = {
    "none": "The local data give no clear reason to change the model, so its risks are as before.",
    "intercept": "The intercept was refitted to the local data.",
    "slope": "The intercept and one slope common to all terms were refitted to the local data.",
}


def recalibrate(model: Model, evaluated: Evaluated, method: Update = "auto") -> Model:
    """A new model, whose evidence and input distributions come from these rows alone."""
    dataset = evaluated.dataset
    if model.kind != "binary":
        message = "Only a binary model can be recalibrated. Train a new version instead."
        raise InvalidInput.about("model", "not_binary", message)
    with np.errstate(all="ignore"):  # a published score can hold any finite numbers
        before = as_scored(model, evaluated)
        update = _choose(before.log_odds, dataset.sample, method, model.outcome.target)
        scored = replace(before, log_odds=update.intercept + update.slope * before.log_odds)
    inputs = [
        spec.model_copy(update={"distribution": _local_bins(spec, column, dataset.sample)})
        for spec, column in zip(model.inputs, dataset.values, strict=True)
    ]
    follow_up = dataset.flow.design.follow_up or model.outcome.follow_up
    changes = {
        "inputs": inputs,
        "outcome": model.outcome.model_copy(update={"follow_up": follow_up}),
        "intercepts": [update.intercept + update.slope * model.intercepts[0]],
        "weights": [[update.slope * weight for weight in model.weights[0]]],
        "data": dataset.flow,
        "fit": None,
        "recalibration": update,
        "notices": [
            Notice(code="recalibrated", message=_DONE[update.method]),
            *dataset.notices,
            *too_few_outcomes(scored),
        ],
    }
    updated = Model.model_validate(dict(model) | changes)
    with np.errstate(all="ignore"):
        evidence = Evidence(
            inference_note=_NO_INFERENCE,
            validation=apparent_only(scored, dataset.subgroups, _APPARENT),
            baseline=baseline_table(dataset),
            points=measure_points(updated, dataset, scored),
            **plot_data(scored),
        )
    return updated.model_copy(update={"evidence": evidence})


def _choose(scores: Floats, sample: Sample, method: Update, target: str) -> Recalibration:
    loss = make_loss("binary", sample)
    level = fit_lines(scores, loss.own[0], loss.weights, slope=False)
    if not math.isfinite(shift := float(level.intercept[0])):
        message = "Recalibrating needs rows with the event and rows without it."
        raise FitFailed.about(target, "one_class", message)
    shifted = Recalibration(method="intercept", intercept=shift, slope=1.0)
    if method == "intercept":
        return shifted

    def deviance(update: Recalibration) -> float:
        return 2 * float(loss.evaluate(update.intercept + update.slope * scores)[0].sum())

    def design_effect(line: Lines, *, slope: bool) -> float:
        """By which the likelihood ratio is inflated (Rao and Scott, 1984)."""
        if sample.is_simple:
            return 1.0
        fitted = line.intercept + line.slope * scores[0]
        parts = line_parts(sample, scores[0], loss.own[0], fitted, slope=slope)
        return variance(sample, parts) / float(line.standard_error[0]) ** 2

    of_level = design_effect(level, slope=False)
    line = fit_lines(scores, loss.own[0], loss.weights, slope=True)
    if not line.slope[0] > 0:  # undefined, or negative, which would reverse the ranking
        if method == "slope":
            message = (
                "These rows give no finite, positive slope: the model's risks are all alike, run "
                "the wrong way, or split the outcomes perfectly. Use `intercept`, or more rows."
            )
            raise FitFailed.about("method", "no_slope", message)
        gain = deviance(_UNCHANGED) - deviance(shifted)
        return shifted if gain > _ONE_PARAMETER * of_level else _UNCHANGED
    tilted = Recalibration(method="slope", intercept=line.intercept[0], slope=line.slope[0])
    # Closed testing: keep the simplest update that the fullest does not clearly beat.
    if method == "auto":
        for_level = (deviance(_UNCHANGED) - deviance(shifted)) / np.float64(of_level)
        for_slope = (deviance(shifted) - deviance(tilted)) / design_effect(line, slope=True)
        if not for_level + for_slope > _TWO_PARAMETERS:
            return _UNCHANGED
        if not for_slope > _ONE_PARAMETER:
            return shifted
    return tilted


def _local_bins(spec: Input, column: Floats, sample: Sample) -> Distribution | None:
    """Drift is measured from here on against the local rows. The allowed range stays as it is."""
    known = Ranked.known(column, weights := sample.population_weights)
    if not known.total:
        return None
    if spec.distribution is None:
        local = describe_input(spec.name, spec.type, column, spec.levels, Declaration(), weights)
        return local.distribution
    edges, missing = spec.distribution.edges, sample.total() - known.total
    return Distribution(edges=edges, counts=whole(known.counts(edges)), missing=whole(missing))
