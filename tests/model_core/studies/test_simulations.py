"""Coverage and noise, on fewer studies than `benchmarks.coverage` runs."""

import numpy as np
import pytest

from benchmarks import coverage


@pytest.mark.parametrize(
    "design", ["repeated_patients", "weights", "prevalence", "censoring", "imputation"]
)
def test_intervals_cover_the_truth(design):
    covered = [coverage.training_coverage(getattr(coverage, design), seed) for seed in range(120)]
    assert 0.92 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize("design", ["repeated_patients", "weights", "prevalence", "censoring"])
def test_an_evaluations_intervals_cover_the_truth(design):
    covered = [coverage.evaluation_coverage(getattr(coverage, design), seed) for seed in range(80)]
    assert 0.92 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize(
    ("design", "studies"), [("repeated", 30), ("imputation", 16), ("selection", 16)]
)
def test_noise_is_not_flattered(design, studies):
    aucs = [coverage.noise_auc(design, seed) for seed in range(studies)]
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.03)
