"""Random-effects meta-analysis: REML, with the interval of Hartung and Knapp."""

import math
from typing import NamedTuple

import numpy as np

from model_core.arrays import Floats
from model_core.distributions import t_95
from model_core.intervals import Interval


class Pool(NamedTuple):
    mean: float
    ci95: Interval
    tau2: float  # the variance between studies
    prediction_interval: Interval | None  # for one more study (Higgins et al., 2009)


def pool(estimates: Floats, variances: Floats) -> Pool:
    """Of two or more estimates."""
    count, tau2 = len(estimates), _between_variance(estimates, variances)
    weights = 1 / (variances + tau2)
    mean = float(weights @ estimates / weights.sum())
    error2 = weights @ (estimates - mean) ** 2 / ((count - 1) * weights.sum())

    def around(degrees: int, variance: float) -> Interval:
        margin = t_95(degrees) * math.sqrt(variance)
        return mean - margin, mean + margin

    prediction = around(count - 2, tau2 + error2) if count > 2 else None
    return Pool(mean, around(count - 1, error2), tau2, prediction)


def _between_variance(estimates: Floats, variances: Floats) -> float:
    """By bisection on the slope of the restricted likelihood, which ends at 0 if it never rises."""
    low, high = 0.0, 10 * float(np.ptp(estimates)) ** 2
    for _ in range(60):
        weights = 1 / (variances + (middle := (low + high) / 2))
        residuals = weights * (estimates - weights @ estimates / weights.sum())
        rises = residuals @ residuals > weights.sum() - weights @ weights / weights.sum()
        low, high = (middle, high) if rises else (low, middle)
    return low
