"""Tail areas for whole degrees of freedom, where they are finite sums.

See Abramowitz and Stegun, 26.4.4, 26.4.5, 26.7.3 and 26.7.4.
"""

import math
from functools import cache

import numpy as np

from model_core.intervals import Z_95, normal_p_value

_AS_NORMAL = 10_000  # degrees of freedom


def chi2_p_value(chi2: float, degrees: int) -> float:
    if not (half := chi2 / 2) > 0:
        return 1.0
    powers = (twice / 2 for twice in range(degrees % 2, degrees, 2))
    terms = (math.exp(a * math.log(half) - half - math.lgamma(a + 1)) for a in powers)
    return min(sum(terms) + degrees % 2 * normal_p_value(math.sqrt(chi2)), 1.0)


def t_p_value(t: float, degrees: float) -> float:
    """Two-sided. A fraction of a degree is dropped."""
    if not degrees <= _AS_NORMAL:
        return normal_p_value(t)
    whole = max(int(degrees), 1)
    angle, steps = math.atan(abs(t) / math.sqrt(whole)), np.arange(2 + whole % 2, whole, 2)
    series = math.sin(angle) * (1 + np.cumprod((1 - 1 / steps) * math.cos(angle) ** 2).sum())
    if whole % 2:
        series = (angle + (whole > 1) * math.cos(angle) * series) * 2 / math.pi
    return max(1 - float(series), normal_p_value(t))  # far out, the difference is lost in rounding


def t_95(degrees: float) -> float:
    """The multiple of a standard error that makes a 95% interval."""
    return _t_95(int(degrees)) if degrees <= _AS_NORMAL else Z_95


@cache
def _t_95(degrees: int) -> float:
    low, high = Z_95, 13.0
    while high - low > 1e-10:
        middle = (low + high) / 2
        low, high = (middle, high) if t_p_value(middle, degrees) > 0.05 else (low, middle)
    return low
