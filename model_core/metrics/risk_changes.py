"""How far other sets of risks for the same patients lie from a model's own."""

import numpy as np

from model_core.arrays import Floats, Ints
from model_core.fitting.standardizing import spread_rows
from model_core.links import sigmoid
from model_core.metrics.scored import Scored
from model_core.sample.ranked import Ranked


def some_rows(scored: Scored, most: int) -> Ints:
    rows = len(scored.sample)
    return spread_rows(rows, most) if rows > most else np.arange(rows)


def risk_changes(scored: Scored, others: Floats) -> dict[str, float]:
    """`others` is (sets, 1 or classes, rows), in log odds."""
    weights = scored.sample.population_weights
    changes = np.abs(sigmoid(others) - sigmoid(scored.log_odds)).max(axis=1).mean(axis=0)
    relabelled = (scored.labels(others) != scored.labels(scored.log_odds)).mean(axis=0)
    found = {
        "mean_risk_change": np.average(changes, weights=weights),
        "risk_change_p95": Ranked(changes, weights).quantiles([0.95])[0],
        "label_change_share": np.average(relabelled, weights=weights),
    }
    return {name: min(float(value), 1.0) for name, value in found.items()}
