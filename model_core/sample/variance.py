"""The variance of any estimate under the study's design, by linearisation: the sandwich.

An estimate's error is a sum of `parts`, one for each row, which include the row's weight.
"""

import math

import numpy as np

from model_core.arrays import Floats, Mask
from model_core.intervals import Interval, wilson
from model_core.sample.sample import Sample


def independent_parts(sample: Sample, parts: Floats) -> Floats:
    """One for each patient, scaled so that their squares sum to the variance."""
    if sample.censoring:
        parts = parts + sample.censoring.influence(parts)
    if sample.sampling == "by_outcome":  # each class's total weight is known, and does not vary
        assert sample.weights is not None
        means = np.bincount(sample.y, parts, sample.classes) / sample.class_totals()
        parts = parts - sample.weights * means[sample.y]
    if sample.groups is not None:
        parts = np.bincount(sample.units[1], parts).astype(np.float64)
    elif sample.counts is not None:
        parts = parts / np.sqrt(sample.counts)
    if sample.is_simple:
        return parts
    patients = sample.patients()
    return parts * (math.sqrt(patients / (patients - 1)) if patients > 1 else math.nan)


def variance(sample: Sample, parts: Floats) -> float:
    return float(np.square(independent_parts(sample, parts)).sum())


def parts_of_mean(sample: Sample, values: Floats | Mask, among: Mask | bool = True) -> Floats:
    weights = np.ones(len(sample)) * among if sample.weights is None else sample.weights * among
    shares = weights / weights.sum()
    return np.asarray(shares * (values - shares @ values))


def share_interval(sample: Sample, hits: Mask, among: Mask) -> Interval:
    """Wilson's, at the effective sample size."""
    share = float(
        np.average(hits, weights=among if sample.weights is None else sample.weights * among)
    )
    trials = effective_trials(sample, share, parts_of_mean(sample, hits, among), among)
    return wilson(share * trials, trials)


def effective_trials(sample: Sample, share: float, parts: Floats, among: Mask | bool) -> float:
    """The number of independent patients who would give a proportion as precisely."""
    if 1e-12 < share < 1 - 1e-12 and (spread := variance(sample, parts)) > 0:
        return share * (1 - share) / spread
    heads = sample.known_heads()
    return float(np.sum((np.ones(len(sample)) if heads is None else heads) * among))
