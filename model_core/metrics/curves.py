"""The aggregates behind the plots: ROC, calibration, the spread of risks and net benefit."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from model_core.arrays import Floats, Ints, Mask
from model_core.intervals import Z_95, wilson
from model_core.links import sigmoid
from model_core.metrics.scored import Scored
from model_core.metrics.smoothing import DIGITS, observed_risk, smoother
from model_core.metrics.thresholds import net_benefit, threshold_table
from model_core.model.evidence import (
    MAX_PLOTTED_CLASSES,
    SMALLEST_GROUP,
    Curves,
    NetBenefit,
    ObservedRisk,
    RiskBin,
    ThresholdChoice,
)
from model_core.sample.ranked import Ranked
from model_core.sample.sample import Sample, whole
from model_core.sample.variance import share_interval, variance

_THRESHOLDS = np.arange(1, 100) / 100
_CHOICES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.075, 0.1, 0.15, *np.arange(2, 10) / 10)
_FINE_GROUPS = 100
_COARSE_GROUPS = 10
_RISK_BINS = 20
_RISK_AXES = (0.05, 0.1, 0.2, 0.5, 1.0)
_SMOOTH_POINTS = 25


def plot_data(scored: Scored) -> dict[str, Any]:
    """The fields `curves`, by class, and for a binary model `net_benefit` and `thresholds`."""
    if len(scored.classes) > MAX_PLOTTED_CLASSES:
        return {}
    found: dict[str, Any] = {"curves": {}}
    by_class = zip(scored.classes[scored.binary :], scored.log_odds, scored.own(), strict=True)
    for name, log_odds, own in by_class:
        ranking = _Ranking(sigmoid(log_odds), own, scored.sample)
        if ranking.patients >= SMALLEST_GROUP:
            found["curves"][name] = ranking.curves()
    if scored.binary:
        found["net_benefit"] = tuple(ranking.net_benefit())
        found["thresholds"] = tuple(ranking.thresholds(scored.threshold))
    return found


class _Ranking:
    """Rows in order of risk. A cut is the number of rows below a boundary."""

    def __init__(self, risks: Floats, y: Mask, sample: Sample) -> None:
        self._sample, self._y, self._by_row = sample, y, risks
        weights, heads = sample.weights, sample.known_heads()
        self._events = Ranked.among(risks, weights, y)
        if sample.is_simple:
            self._all = self._heads = Ranked(risks, weights)
        else:
            counted = np.ones(len(y), dtype=bool) if weights is None else weights > 0
            self._all, self._heads = (Ranked.among(risks, x, counted) for x in (weights, heads))
        self._risks, self.rows, self.patients = self._all.values, self._all.total, self._heads.total

    def curves(self) -> Curves:
        fine, tops = self._groups(_FINE_GROUPS)
        return Curves(
            roc=_roc(fine),
            calibration=self._smooth(fine, tops),
            calibration_groups=list(self._calibration_groups()),
            risks=self._histogram(),
        )

    def thresholds(self, own: float) -> list[ThresholdChoice]:
        """The model's own, and the round ones that each flag a few more patients than the next."""
        round_ones = np.array([threshold for threshold in _CHOICES if threshold != own])
        below = np.r_[0, self._heads.below(round_ones), self.patients]
        kept = np.array(_far_enough_apart(below)[1:-1], dtype=np.intp) - 1
        chosen = np.sort(np.append(round_ones[kept], own))
        events, rows = self._events.total, self.rows
        found, flagged = events - self._events.below(chosen), rows - self._all.below(chosen)
        return threshold_table(chosen, found / rows, (flagged - found) / rows, events / rows)

    def net_benefit(self) -> list[NetBenefit]:
        events = self._events.total
        found = events - self._events.below(_THRESHOLDS)
        flagged = self.rows - self._all.below(_THRESHOLDS)
        model = net_benefit(_THRESHOLDS, found, flagged - found) / self.rows
        treat_all = net_benefit(_THRESHOLDS, events, self.rows - events) / self.rows
        return [
            NetBenefit(threshold=threshold, model=ours, treat_all=everyone)
            for threshold, ours, everyone in np.c_[_THRESHOLDS, model, treat_all].tolist()
        ]

    def _calibration_groups(self) -> Iterator[ObservedRisk]:
        groups, tops = self._groups(min(_COARSE_GROUPS, int(self.patients) // 20 + 1))
        places = None if self._sample.is_simple else tops[:-1].searchsorted(self._by_row)
        for place, (rows, events, risk) in enumerate(groups.T.tolist()):
            limits = wilson(events, rows)
            if places is not None:
                limits = share_interval(self._sample, self._y, places == place)
            yield observed_risk(risk, events / rows, *limits)

    def _smooth(self, groups: Floats, tops: Floats) -> list[ObservedRisk]:
        (rows, events, risks), sample = groups, self._sample
        grid = np.linspace(risks[0], risks[-1], _SMOOTH_POINTS)
        if (shares := smoother(rows, risks, grid, self.patients)) is None:
            return []
        fitted = np.clip(shares @ (events / rows), 0, 1)
        near = np.clip(np.interp(risks, grid, fitted), 1 / self.rows, 1 - 1 / self.rows)
        variances = shares**2 @ (near * (1 - near) / rows)
        if not sample.is_simple:
            places = tops[:-1].searchsorted(self._by_row)
            residuals = (self._y - near[places]) * (1 if sample.weights is None else sample.weights)
            variances = np.array(
                [variance(sample, own[places] * residuals) for own in shares / rows]
            )
        margins = Z_95 * np.sqrt(variances)
        return list(
            map(observed_risk, grid, fitted, fitted - margins, fitted + margins, strict=True)
        )

    def _groups(self, count: int) -> tuple[Floats, Floats]:
        """Near-equal groups that keep ties together.

        Their rows, events and mean risk, (3, groups); and the highest risk in each.
        """
        ends = self._heads.at(np.arange(1, count) * self.patients // count - 1.0)
        cuts = np.r_[0, self._risks.searchsorted(ends, side="right"), len(self._risks)]
        cuts = cuts[_far_enough_apart(self._heads.weight_of_first(cuts))]
        rows, events = self._between(cuts)
        weighted = self._risks if self._all.weights is None else self._risks * self._all.weights
        means = np.add.reduceat(weighted, cuts[:-1]) / rows
        return np.array([rows, events, means]), self._risks[cuts[1:] - 1]

    def _between(self, cuts: Ints) -> Floats:
        """The rows and the events, (2, groups)."""
        rows = np.diff(self._all.weight_of_first(cuts))
        events = np.diff(self._events.below(self._risks[cuts[1:] - 1], "right"), prepend=0)
        return np.array([rows, np.minimum(events, rows)])

    def _histogram(self) -> list[RiskBin]:
        top = next(axis for axis in _RISK_AXES if axis >= self._risks[-1])
        edges = np.linspace(0, top, _RISK_BINS + 1).round(DIGITS)
        cuts = np.append(self._risks.searchsorted(edges[:-1]), len(self._risks))
        kept = _far_enough_apart(self._heads.weight_of_first(cuts))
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
    return (flagged / flagged[-1]).round(DIGITS).tolist() if flagged[-1].all() else []
