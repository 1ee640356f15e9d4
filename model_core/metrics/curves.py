"""The aggregates behind the plots: ROC, calibration, the spread of risks and net benefit."""

from typing import Any

import numpy as np

from model_core.arrays import Floats, Ints, Mask
from model_core.intervals import Z_95, wilson
from model_core.links import sigmoid
from model_core.metrics.scored import Scored
from model_core.model.evidence import (
    MAX_PLOTTED_CLASSES,
    SMALLEST_GROUP,
    Curves,
    NetBenefit,
    ObservedRisk,
    RiskBin,
)
from model_core.sample.ranked import Ranked
from model_core.sample.sample import whole

_THRESHOLDS = np.arange(1, 100) / 100
_FINE_GROUPS = 100
_COARSE_GROUPS = 10
_RISK_BINS = 20
_RISK_AXES = (0.05, 0.1, 0.2, 0.5, 1.0)
_SMOOTH_POINTS = 25
_DIGITS = 5


def plot_data(scored: Scored) -> dict[str, Any]:
    """The fields `curves`, by class, and `net_benefit`, for a binary model."""
    if len(scored.classes) > MAX_PLOTTED_CLASSES:
        return {}
    curves: dict[str, Curves] = {}
    by_class = zip(scored.classes[scored.binary :], scored.log_odds, scored.own(), strict=True)
    for name, log_odds, own in by_class:
        ranking = _Ranking(sigmoid(log_odds), own, scored.sample.weights)
        if ranking.rows >= SMALLEST_GROUP:
            curves[name] = ranking.curves()
    return {"curves": curves, "net_benefit": tuple(ranking.net_benefit() if scored.binary else ())}


class _Ranking:
    """Rows in order of risk. A cut is the number of rows below a boundary."""

    def __init__(self, risks: Floats, y: Mask, weights: Floats | None) -> None:
        self._all, self._events = Ranked(risks, weights), Ranked.among(risks, weights, y)
        self._risks, self.rows = self._all.values, self._all.total

    def curves(self) -> Curves:
        fine = self._groups(_FINE_GROUPS)
        coarse = self._groups(min(_COARSE_GROUPS, int(self.rows) // 20 + 1))
        return Curves(
            roc=_roc(fine),
            calibration=_smooth(fine),
            calibration_groups=[
                _observed(risk, events / rows, *wilson(events, rows))
                for rows, events, risk in coarse.T.tolist()
            ],
            risks=self._histogram(),
        )

    def net_benefit(self) -> list[NetBenefit]:
        events = self._events.total
        found = events - self._events.below(_THRESHOLDS)
        flagged = self.rows - self._all.below(_THRESHOLDS)
        odds = _THRESHOLDS / (1 - _THRESHOLDS)
        model = (found - (flagged - found) * odds) / self.rows
        treat_all = (events - (self.rows - events) * odds) / self.rows
        return [
            NetBenefit(threshold=threshold, model=ours, treat_all=everyone)
            for threshold, ours, everyone in np.c_[_THRESHOLDS, model, treat_all].tolist()
        ]

    def _groups(self, count: int) -> Floats:
        """Rows, events and mean risk, (3, groups), of near-equal groups that keep ties together."""
        ends = self._all.at(np.arange(1, count) * self.rows // count - 1.0)
        cuts = np.r_[0, self._risks.searchsorted(ends, side="right"), len(self._risks)]
        cuts = cuts[_far_enough_apart(self._all.weight_of_first(cuts))]
        rows, events = self._between(cuts)
        weighted = self._risks if self._all.weights is None else self._risks * self._all.weights
        return np.array([rows, events, np.add.reduceat(weighted, cuts[:-1]) / rows])

    def _between(self, cuts: Ints) -> Floats:
        """The rows and the events, (2, groups)."""
        rows = np.diff(self._all.weight_of_first(cuts))
        events = np.diff(self._events.below(self._risks[cuts[1:] - 1], "right"), prepend=0)
        return np.array([rows, np.minimum(events, rows)])

    def _histogram(self) -> list[RiskBin]:
        top = next(axis for axis in _RISK_AXES if axis >= self._risks[-1])
        edges = np.linspace(0, top, _RISK_BINS + 1).round(_DIGITS)
        cuts = np.append(self._risks.searchsorted(edges[:-1]), len(self._risks))
        kept = _far_enough_apart(self._all.weight_of_first(cuts))
        starts = cuts.searchsorted(cuts[kept[:-1]], side="right") - 1  # past any empty bins
        ends = cuts.searchsorted(cuts[kept[1:]])
        return [
            RiskBin(low=low, high=high, events=events, others=max(rows - events, 0))
            for low, high, rows, events in zip(
                edges[starts].tolist(),
                edges[ends].tolist(),
                *whole(self._between(cuts[kept])),
                strict=True,
            )
        ]


def _far_enough_apart(cuts: Floats) -> list[int]:
    """The places of the first cut, the last, and those between that leave no group too small."""
    kept, counts = [0], cuts.tolist()
    for place, cut in enumerate(counts):
        if min(cut - counts[kept[-1]], counts[-1] - cut) >= SMALLEST_GROUP:
            kept.append(place)
    return [*kept, len(counts) - 1]


def _roc(groups: Floats) -> list[list[float]]:
    rows, events, _ = groups[:, ::-1]
    flagged = np.cumsum([np.append(0, rows - events), np.append(0, events)], axis=1).T
    return (flagged / flagged[-1]).round(_DIGITS).tolist() if flagged[-1].all() else []


def _smooth(groups: Floats) -> list[ObservedRisk]:
    """Local straight lines with tricube weights, as in loess."""
    rows, events, risks = groups
    if len(rows) < 6 or risks[-1] - risks[0] < 1e-4:
        return []
    grid = np.linspace(risks[0], risks[-1], _SMOOTH_POINTS)
    offsets = risks - grid[:, None]
    # The share of the groups that each point draws on. More rows can afford less smoothing.
    span = np.clip(2 * rows.sum() ** -0.2, 0.25, 0.75)
    reach = 1.05 * np.sort(np.abs(offsets))[:, max(int(span * len(rows)), 4), None] + 1e-9
    weights = rows * np.maximum(1 - np.abs(offsets / reach) ** 3, 0) ** 3
    weights /= weights.sum(axis=1, keepdims=True)
    lean = np.vecdot(weights, offsets)[:, None]
    spread = np.vecdot(weights, (offsets - lean) ** 2)[:, None] + 1e-18
    shares = weights * (1 - lean * (offsets - lean) / spread)  # of each group, in each point
    fitted = np.clip(shares @ (events / rows), 0, 1)
    near = np.clip(np.interp(risks, grid, fitted), 1 / rows.sum(), 1 - 1 / rows.sum())
    margins = Z_95 * np.sqrt(shares**2 @ (near * (1 - near) / rows))
    return [_observed(*point) for point in np.c_[grid, fitted, fitted - margins, fitted + margins]]


def _observed(*shares: float) -> ObservedRisk:
    predicted, observed, low, high = (round(min(max(float(s), 0), 1), _DIGITS) for s in shares)
    return ObservedRisk(predicted=predicted, observed=observed, low=low, high=high)
