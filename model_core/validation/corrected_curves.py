"""The calibration curve and the table of thresholds, corrected as the other figures are.

Resamples are pooled in a tally: the weight of each outcome in narrow bins of log odds.
"""

from collections.abc import Sequence

import numpy as np

from model_core.arrays import Floats
from model_core.links import sigmoid
from model_core.metrics.scored import Scored
from model_core.metrics.smoothing import observed_risk, smoother
from model_core.metrics.thresholds import threshold_table
from model_core.model.evidence import MAX_PLOTTED_CLASSES, ObservedRisk, ThresholdChoice

_REACH, _BINS = 12.0, 2_400
_EDGES = sigmoid(np.linspace(-_REACH, _REACH, _BINS + 1))
_CENTRES = (_EDGES[1:] + _EDGES[:-1]) / 2
_GROUPS = 100


def tally(scored: Scored, log_odds: Floats, *weights: Floats | None) -> Floats:
    """Of sets of log odds, under each of the weights: (weights, score vectors, bins, outcome)."""
    vectors = len(scored.log_odds) if len(scored.classes) <= MAX_PLOTTED_CLASSES else 0
    found = np.zeros((len(weights), vectors, _BINS, 2))
    for vector, own in enumerate(scored.own()[:vectors]):
        places = (log_odds[:, vector] + _REACH) * (_BINS / 2 / _REACH)
        cells = 2 * places.clip(0, _BINS - 1).astype(np.intp) + own
        for place, each in enumerate(weights):
            flat = None if each is None else np.broadcast_to(each, cells.shape).ravel()
            found[place, vector] = np.bincount(cells.ravel(), flat, 2 * _BINS).reshape(-1, 2)
    return found


def corrected_curve(
    apparent: Sequence[ObservedRisk], trained: Floats, tested: Floats, patients: float
) -> list[ObservedRisk]:
    """The apparent curve and its band, less the optimism at each point."""
    grid = np.array([point.predicted for point in apparent])
    own, other = (_curve(one, grid, patients) for one in (trained, tested))
    if own is None or other is None:
        return []
    return [
        observed_risk(point.predicted, point.observed - by, point.low - by, point.high - by)
        for point, by in zip(apparent, (own - other).tolist(), strict=True)
    ]


def corrected_thresholds(
    scored: Scored,
    apparent: Sequence[ThresholdChoice],
    at_own: tuple[float, float],
    trained: Floats,
    tested: Floats,
) -> list[ThresholdChoice]:
    """`at_own` has the corrected specificity and sensitivity at the model's threshold, unbinned."""
    thresholds = np.array([row.threshold for row in apparent])
    events = scored.sample.class_totals()[1] / scored.sample.total()

    def flagged(one: Floats) -> Floats:
        """The share of each outcome at or above each threshold: (2, thresholds)."""
        below = np.vstack([[0, 0], one.cumsum(axis=0)]) / one.sum(axis=0)
        return np.array([1 - np.interp(thresholds, _EDGES, own) for own in below.T])

    rates = np.array([[1 - row.specificity, row.sensitivity] for row in apparent]).reshape(-1, 2).T
    rates -= flagged(trained) - flagged(tested)
    if np.isfinite(at_own).all():
        rates[:, thresholds == scored.threshold] = [[1 - at_own[0]], [at_own[1]]]
    false_alarms, found = rates
    return threshold_table(thresholds, found * events, false_alarms * (1 - events), events)


def _curve(one: Floats, grid: Floats, patients: float) -> Floats | None:
    weights = one.sum(axis=1)
    groups = ((weights.cumsum() - weights / 2) / weights.sum() * _GROUPS).astype(np.intp)
    sums = np.array([np.bincount(groups, x) for x in (weights, one[:, 1], weights * _CENTRES)])
    rows, events, risks = sums[:, sums[0] > 0]
    shares = smoother(rows, risks / rows, grid, patients)
    return None if shares is None else np.clip(shares @ (events / rows), 0, 1)
