"""The smooth calibration curve: local straight lines with tricube weights, as in loess."""

import numpy as np

from model_core.arrays import Floats
from model_core.model.evidence import ObservedRisk

DIGITS = 5


def smoother(rows: Floats, risks: Floats, grid: Floats, patients: float) -> Floats | None:
    """Each group's share in each point of the grid, unless the groups are too few or too alike."""
    if len(rows) < 6 or risks[-1] - risks[0] < 1e-4:
        return None
    offsets = risks - grid[:, None]
    # The share of the groups that each point draws on. More patients can afford less smoothing.
    span = np.clip(2 * patients**-0.2, 0.25, 0.75)
    reach = 1.05 * np.sort(np.abs(offsets))[:, max(int(span * len(rows)), 4), None] + 1e-9
    weights = rows * np.maximum(1 - np.abs(offsets / reach) ** 3, 0) ** 3
    weights /= weights.sum(axis=1, keepdims=True)
    lean = np.vecdot(weights, offsets)[:, None]
    spread = np.vecdot(weights, (offsets - lean) ** 2)[:, None] + 1e-18
    return np.asarray(weights * (1 - lean * (offsets - lean) / spread))


def observed_risk(*shares: float) -> ObservedRisk:
    predicted, observed, low, high = (round(min(max(float(s), 0), 1), DIGITS) for s in shares)
    return ObservedRisk(predicted=predicted, observed=observed, low=low, high=high)
