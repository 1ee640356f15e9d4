"""95% intervals and tests in closed form, and the passage from floats to stored figures."""

import math

Interval = tuple[float, float]
Z_95 = 1.959963984540054


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def interval(low: float, high: float) -> Interval | None:
    return (float(low), float(high)) if math.isfinite(low) and math.isfinite(high) else None


def wald(
    estimate: float, standard_error: float, least: float = -math.inf, most: float = math.inf
) -> Interval | None:
    if not math.isfinite(estimate + standard_error):
        return None
    margin = Z_95 * standard_error
    return interval(max(estimate - margin, least), min(estimate + margin, most))


def wilson(successes: float, trials: float) -> Interval:
    """For a proportion. Unlike Wald's, it holds near 0 and 1."""
    centre = successes + Z_95**2 / 2
    margin = Z_95 * math.sqrt(successes * max(trials - successes, 0) / trials + Z_95**2 / 4)
    total = trials + Z_95**2
    return max((centre - margin) / total, 0.0), min((centre + margin) / total, 1.0)


def odds(log_odds: float) -> float:
    return math.exp(log_odds) if log_odds < 709 else math.inf


def normal_p_value(z: float) -> float:
    """Two-sided."""
    return math.erfc(abs(z) / math.sqrt(2))
