"""Each row's part in a figure's error, for study designs and for paired comparisons."""

import numpy as np

from model_core.arrays import Floats, Mask
from model_core.links import sigmoid
from model_core.sample.ranked import Ranked
from model_core.sample.sample import Sample
from model_core.sample.variance import parts_of_mean

# Identical patients must tie, though a matrix product can round their scores differently.
_TIE_GRID = 2.0**34
_LARGEST_SCORE = 1e200


def rank_keys(scores: Floats) -> Floats:
    return np.asarray(np.rint(np.clip(scores, -_LARGEST_SCORE, _LARGEST_SCORE) * _TIE_GRID))


def auc_parts(sample: Sample, scores: Floats, y: Mask) -> Floats:
    """From DeLong's placements: the share of the other class that each row outranks. NaN if few."""
    keys, parts, heads = rank_keys(scores), np.zeros(len(y)), sample.known_heads()
    for own, sign in ((y, 1), (~y, -1)):
        others, placements = Ranked.among(keys, sample.weights, ~own), np.zeros(len(y))
        size = float(own.sum() if heads is None else heads @ own)
        if size < 2 or not others.total:
            return parts + np.nan
        placements[own] = others.midranks(keys[own]) / others.total
        parts += sign * parts_of_mean(sample, placements, own) * np.sqrt(size / (size - 1))
    return parts


def line_parts(sample: Sample, scores: Floats, y: Mask, line: Floats, *, slope: bool) -> Floats:
    """In the slope of the fitted calibration `line`, or else in its intercept."""
    risks, weights = sigmoid(line), 1.0 if sample.weights is None else sample.weights
    variances = weights * risks * (1 - risks)
    x = scores - variances @ scores / variances.sum() if slope else np.ones_like(scores)
    return np.asarray(weights * (y - risks) * x / (variances @ x**2))
