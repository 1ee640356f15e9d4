"""The area under the ROC curve, and DeLong's standard error."""

import math

import numpy as np

from model_core.arrays import Floats, Mask

# Like patients must tie, though a matrix product can round their scores differently.
_TIE_GRID = 2.0**34
_LARGEST_SCORE = 1e200


def auc(scores: Floats, y: Mask) -> float:
    """NaN unless both outcomes occur."""
    events, others = _ranked(scores, y)
    return float(_placements(events, others).mean()) if len(events) and len(others) else math.nan


def auc_with_error(scores: Floats, y: Mask) -> tuple[float, float]:
    events, others = _ranked(scores, y)
    if min(len(events), len(others)) < 2:
        return auc(scores, y), math.nan
    of_events, of_others = _placements(events, others), _placements(others, events)
    variance = of_events.var(ddof=1) / len(events) + of_others.var(ddof=1) / len(others)
    return float(of_events.mean()), math.sqrt(variance)


def _ranked(scores: Floats, y: Mask) -> tuple[Floats, Floats]:
    keys = np.clip(scores, -_LARGEST_SCORE, _LARGEST_SCORE)
    keys *= _TIE_GRID
    np.rint(keys, out=keys)
    events, others = keys.compress(y), keys.compress(~y)
    events.sort()
    others.sort()
    return events, others


def _placements(these: Floats, those: Floats) -> Floats:
    """For each of `these`, the share of `those` below it. A tie counts as half."""
    below = those.searchsorted(these)
    twice = 2.0 * below
    tied = np.flatnonzero(those.take(below, mode="clip") == these)
    twice[tied] = below[tied] + those.searchsorted(these[tied], side="right")
    return twice / (2 * len(those))
