"""How far patients' risks move between refits (Riley and Collins, 2023)."""

import math

import numpy as np

from model_core.arrays import Floats
from model_core.intervals import Z_95
from model_core.links import sigmoid
from model_core.metrics.risk_changes import risk_changes, some_rows
from model_core.metrics.scored import Scored
from model_core.model.evidence import SMALLEST_GROUP, RiskRange, Stability
from model_core.sample.ranked import Ranked
from model_core.sample.resampling import Plan

_MOST_REFITS = 200
_MOST_SCORES = 2_000  # of each refit
_GROUPS = 10


class Moves:
    """Keeps the first refits' log odds, for rows spread evenly through the sample."""

    def __init__(self, scored: Scored, plan: Plan) -> None:
        self._rows = some_rows(scored, max(_MOST_SCORES // len(scored.log_odds), 200))
        self._scored, self._refits = scored.take(self._rows), list[Floats]()
        # Folds share most of their rows, so they move less than new samples would: the jackknife.
        self._stretch = math.sqrt(plan.resamples - 1) if plan.method == "cross_validation" else 1.0

    def add(self, log_odds: Floats) -> None:
        if len(self._refits) < _MOST_REFITS:
            self._refits.append(log_odds[:, self._rows])

    def stability(self) -> Stability | None:
        scored = self._scored
        if scored.sample.patients() < SMALLEST_GROUP:
            return None
        moves = (np.array(self._refits) - scored.log_odds) * self._stretch
        ranges = self._ranges(np.square(moves[:, 0]).mean(axis=0)) if scored.binary else []
        return Stability(**risk_changes(scored, scored.log_odds + moves), ranges=ranges)

    def _ranges(self, squares: Floats) -> list[RiskRange]:
        log_odds, sample = self._scored.log_odds[0], self._scored.sample
        edges = Ranked(log_odds, sample.heads).quantiles(np.arange(1, _GROUPS) / _GROUPS)
        groups = edges.searchsorted(log_odds)
        heads = np.ones(len(groups)) if sample.heads is None else sample.heads
        sums = np.array([np.bincount(groups, heads * x) for x in (1, log_odds, squares)])
        patients, centres, spreads = sums[:, sums[0] >= SMALLEST_GROUP]
        centres, margins = centres / patients, Z_95 * np.sqrt(spreads / patients)
        risks = sigmoid(np.c_[centres, centres - margins, centres + margins]).tolist()
        return [RiskRange(predicted=risk, low=low, high=high) for risk, low, high in risks]
