"""The figures themselves, for one set of scores or for a stack of resamples at once."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from model_core.arrays import Floats, Mask
from model_core.fitting.lines import Lines, fit_lines
from model_core.fitting.losses import SigmoidLoss
from model_core.links import log_sigmoid, sigmoid
from model_core.metrics.influence import auc_parts, line_parts, rank_keys
from model_core.metrics.scored import Scored
from model_core.sample.ranked import Ranked
from model_core.sample.sample import Sample
from model_core.sample.variance import effective_trials, parts_of_mean, variance

# By name, with the sets on the first axis. NaN where a figure is undefined.
Named = dict[str, Floats]

_ROUGH_TOLERANCE = 1e-3


class Figures(NamedTuple):
    overall: Named  # (sets,)
    per_class: Named  # (sets, classes); empty for a binary model
    confusion: Floats  # (sets, true class, label)


def figures(scored: Scored, log_odds: Floats, weights: Floats | None, *, errors: bool) -> Figures:
    """Of sets of `log_odds`, (sets, 1 or classes, rows), for the rows and threshold of `scored`.

    `weights` is (rows,) or (sets, rows). Figures that only get averaged need no standard `errors`.
    """
    (sets, vectors, rows), y = log_odds.shape, scored.sample.y
    each = [None] * sets if weights is None else np.broadcast_to(weights, (sets, rows))
    labels = scored.labels(log_odds)
    size = len(scored.classes)
    cells = zip(y.astype(np.intp) * size + labels, each, strict=True)
    counts = [np.bincount(cell, own, size * size) for cell, own in cells]
    confusion = np.asarray(counts, np.float64).reshape(sets, size, size)
    shares = {name: right / of for name, (right, of) in label_counts(confusion, scored).items()}

    by_vector = [
        _event_figures(log_odds[:, vector], own, weights, scored.sample if errors else None)
        for vector, own in enumerate(scored.own())
    ]
    if vectors == 1:
        return Figures(by_vector[0] | shares, {}, confusion)
    per_class = {name: np.column_stack([one[name] for one in by_vector]) for name in by_vector[0]}
    is_defined = np.isfinite(per_class["auc"])
    overall = {
        "auc": per_class["auc"].sum(axis=1, where=is_defined) / is_defined.sum(axis=1),
        "brier": per_class["brier"].sum(axis=1),
        "log_loss": _mean(-log_sigmoid(log_odds[:, y, np.arange(rows)]), weights),
    }
    return Figures(overall | shares, per_class, confusion)


def label_counts(confusion: Floats, scored: Scored) -> dict[str, tuple[Floats, Floats]]:
    """The numerator and denominator of each proportion that describes the labels."""
    right, true, labelled = confusion.diagonal(0, 1, 2), confusion.sum(2), confusion.sum(1)
    counts = {"accuracy": (right.sum(axis=1), true.sum(axis=1))}
    if scored.binary:
        counts |= {
            "sensitivity": (right[:, 1], true[:, 1]),
            "specificity": (right[:, 0], true[:, 0]),
            "ppv": (right[:, 1], labelled[:, 1]),
            "npv": (right[:, 0], labelled[:, 0]),
        }
    return counts


def _event_figures(
    log_odds: Floats, y: Mask, weights: Floats | None, sample: Sample | None
) -> Named:
    """Of sets of log odds for one event, (sets, rows). Given its `sample`, one set has errors."""
    errors = sample is not None
    losses, _, wrong = SigmoidLoss(y[None]).evaluate(log_odds.copy())
    squares = np.square(wrong, out=wrong)
    each = [None] * len(log_odds) if weights is None else np.broadcast_to(weights, log_odds.shape)
    aucs = np.array([_auc(one, y, w, errors) for one, w in zip(log_odds, each, strict=True)])
    settings = {} if errors else {"tolerance": _ROUGH_TOLERANCE}
    level = fit_lines(log_odds, y, weights, slope=False, **settings)
    line = fit_lines(log_odds, y, weights, slope=True, **settings)
    found = {
        "auc": aucs[:, 0],
        "brier": _mean(squares, weights),
        "log_loss": _mean(losses, weights),
        "calibration_intercept": level.intercept,
        "calibration_slope": line.slope,
    }
    if sample is not None:
        found |= {
            "auc_se": aucs[:, 1],
            "brier_se": np.sqrt(_variance_of_mean(squares, weights)),
            "calibration_intercept_se": level.standard_error,
            "calibration_slope_se": line.standard_error,
            "mean_risk": _mean(sigmoid(log_odds), weights),
            "event_share": _mean(y[None].astype(np.float64), weights),
            "trials": np.array([sample.total()]),
        }
    if sample is not None and not sample.is_simple:
        found |= _design_errors(sample, log_odds[0], y, found, line)
    return found


def _design_errors(sample: Sample, scores: Floats, y: Mask, found: Named, line: Lines) -> Named:
    risks, share = sigmoid(scores), float(found["event_share"][0])
    level = scores + found["calibration_intercept"]
    parts = {
        "auc": auc_parts(sample, scores, y),
        "brier": parts_of_mean(sample, np.square(y - risks)),
        "calibration_intercept": line_parts(sample, scores, y, level, slope=False),
        "calibration_slope": line_parts(
            sample, scores, y, line.intercept + line.slope * scores, slope=True
        ),
    }
    errors = {f"{name}_se": np.sqrt([variance(sample, own)]) for name, own in parts.items()}
    excess = parts_of_mean(sample, y - risks * (share / found["mean_risk"]))
    return errors | {"trials": np.array([effective_trials(sample, share, excess, True)])}


def area_parts(scored: Scored) -> Floats:
    """Of the AUC, which with several classes is the mean of those that have one."""
    each = np.array(
        list(map(partial(auc_parts, scored.sample), scored.log_odds, scored.own(), strict=True))
    )
    is_defined = np.isfinite(each[:, 0])
    return np.asarray(each[is_defined].mean(axis=0) if is_defined.any() else each[0])


def area_error(scored: Scored) -> float:
    if scored.binary and scored.sample.is_simple:  # the same, without finding each row's place
        return _auc(scored.log_odds[0], scored.own()[0], scored.sample.weights, True)[1]
    return math.sqrt(variance(scored.sample, area_parts(scored)))


def areas(scored: Scored) -> Floats:
    """The AUC alone, of each score vector."""
    pairs = zip(scored.log_odds, scored.own(), strict=True)
    return np.array([_auc(scores, y, scored.sample.weights, False)[0] for scores, y in pairs])


def _auc(scores: Floats, y: Mask, weights: Floats | None, error: bool) -> tuple[float, float]:
    """The area under the ROC curve, and DeLong's standard error."""
    keys = rank_keys(scores)
    events, others = Ranked.among(keys, weights, y), Ranked.among(keys, weights, ~y)
    if not (events.total and others.total):
        return math.nan, math.nan
    of_events = others.midranks(events.values) / others.total
    spread = math.nan
    if error and min(events.total, others.total) >= 2:
        of_others = events.midranks(others.values) / events.total
        spread = float(_variance_of_mean(of_events, events.weights))
        spread += float(_variance_of_mean(of_others, others.weights))
    return min(float(_mean(of_events, events.weights)), 1.0), math.sqrt(spread)


def _mean(values: Floats, weights: Floats | None) -> Floats:
    if weights is None:
        return np.asarray(values.mean(axis=-1))
    return np.asarray(np.vecdot(values, weights) / weights.sum(axis=-1))


def _variance_of_mean(values: Floats, weights: Floats | None) -> Floats:
    total = values.shape[-1] if weights is None else weights.sum(axis=-1)
    deviations = values - _mean(values, weights)[..., None]
    return _mean(np.square(deviations, out=deviations), weights) / np.float64(total - 1)
