"""Discrimination and calibration of risks for one event. Needs numpy alone."""

import math

import numpy as np
from numpy.typing import ArrayLike

from model_core.arrays import Floats, Mask
from model_core.fitting.lines import fit_lines, log_loss
from model_core.links import sigmoid
from model_core.metrics.discrimination import auc_with_error
from model_core.model.evidence import Performance
from model_core.model.intervals import finite, interval, wald, wilson

# Fewer events, or fewer non-events, leave calibration too uncertain to judge.
ENOUGH_EVENTS = 100


def binary_performance(probability: ArrayLike, y: ArrayLike) -> Performance:
    """From probabilities of the event and 0/1 outcomes."""
    # A probability of exactly 0 or 1 has been rounded: take the nearest that has log odds.
    risks = np.clip(np.asarray(probability, dtype=np.float64), 1e-300, 1 - 2.0**-53)
    return score_performance(np.log(risks / (1 - risks)), np.asarray(y, dtype=bool))


def score_performance(scores: Floats, y: Mask) -> Performance:
    """From log odds of the event."""
    n, events = len(y), int(np.count_nonzero(y))
    if not n:
        return Performance(n=0, events=0)
    area, area_error = auc_with_error(scores, y)
    errors = sigmoid(scores)
    expected = float(errors.sum())
    errors -= y
    errors *= errors
    brier = float(errors.mean())
    brier_error = float(errors.std(ddof=1)) / math.sqrt(n) if n > 1 else math.nan
    level = fit_lines(scores[None], y, slope=False)
    line = fit_lines(scores[None], y, slope=True)
    with np.errstate(over="ignore"):
        loss = float(log_loss(scores, y))
    return Performance(
        n=n,
        events=events,
        auc=finite(area),
        auc_se=finite(area_error),
        auc_ci95=wald(area, area_error, 0.0, 1.0),
        brier=brier,
        brier_ci95=wald(brier, brier_error, 0.0, 1.0),
        log_loss=finite(loss),
        calibration_intercept=finite(level.intercept[0]),
        calibration_intercept_se=finite(level.standard_error[0]),
        calibration_intercept_ci95=wald(level.intercept[0], level.standard_error[0]),
        calibration_slope=finite(line.slope[0]),
        calibration_slope_se=finite(line.standard_error[0]),
        calibration_slope_ci95=wald(line.slope[0], line.standard_error[0]),
        observed_expected_ratio=finite(events / expected),
        observed_expected_ratio_ci95=interval(*(n * end / expected for end in wilson(events, n))),
    )
