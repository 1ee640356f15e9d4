"""A training range in round numbers. Its exact ends are the values of single patients."""

import math

from model_core.model.inputs import Observed

_LEAST_STEPS = 5  # in the range


def rounded_outward(seen: Observed) -> Observed:
    return _rounded(seen, 0)


def rounded_inward(seen: Observed) -> Observed:
    """One step inside `rounded_outward`, so that it tells nothing more."""
    return _rounded(seen, 1)


def _rounded(seen: Observed, steps_inward: int) -> Observed:
    def upper(end: float) -> float:
        # A step of at most half the end keeps its sign, and its order of magnitude.
        most = min((seen.max - seen.min) / _LEAST_STEPS, abs(end) / 2)
        if not 1e-300 < most < math.inf or (seen.whole and most < 2):
            return end  # zero, a constant, or a short scale whose every value many patients have
        power = 10.0 ** math.floor(math.log10(most))
        step = max(size * power for size in (0.5, 1, 2, 5) if size * power <= most)
        return float(f"{(math.ceil(round(end / step, 9)) - steps_inward) * step:.15g}")

    return seen.model_copy(update={"min": 0.0 - upper(-seen.min), "max": upper(seen.max)})
