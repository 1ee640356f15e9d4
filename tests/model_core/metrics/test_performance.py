import subprocess
import sys

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, ndtr
from sklearn import metrics

from model_core.metrics.assessment import assess, binary_performance
from model_core.metrics.scored import Scored
from model_core.sample.sample import Sample


def score_performance(scores, y):
    return assess(Scored(["0", "1"], 0.5, scores[None], Sample(1 * y, 2)))


@pytest.mark.parametrize(("shift", "stretch"), [(0, 1), (3, 0.2), (-9, 4), (40, 1)])
def test_figures_equal_other_software(shift, stretch):
    random = np.random.default_rng(1)
    truth = random.normal(size=500).round(1)  # with ties
    y, scores = random.logistic(size=500) < truth, shift + stretch * truth
    got = score_performance(scores, y)
    line = sm.Logit(y, sm.add_constant(scores)).fit(disp=0)
    level = sm.GLM(y, np.ones(500), sm.families.Binomial(), offset=scores - shift).fit(tol=1e-13)
    assert got.auc == pytest.approx(metrics.roc_auc_score(y, scores))
    assert got.brier == pytest.approx(metrics.brier_score_loss(y, expit(scores)))
    assert got.calibration_slope == pytest.approx(line.params[1])
    assert got.calibration_slope_ci95 == pytest.approx(line.conf_int()[1])
    assert got.calibration_intercept_ci95 == pytest.approx(level.conf_int()[0] - shift, rel=1e-5)


def test_intervals_cover_the_truth():
    """Scores are normal in each class, so the true AUC and calibration are known."""
    random, covered = np.random.default_rng(0), []
    for _ in range(600):
        y = random.random(300) < 0.5
        got = score_performance(random.normal(y - 0.5), y)
        truths = [
            (got.auc_ci95, ndtr(0.5**0.5)),
            (got.calibration_slope_ci95, 1),
            (got.calibration_intercept_ci95, 0),
            (got.observed_expected_ratio_ci95, 1),
        ]
        covered.append([low < truth < high for (low, high), truth in truths])
    assert np.mean(covered, axis=0) == pytest.approx([0.95] * 4, abs=0.03)


def test_what_is_undefined_is_none():
    one_class = binary_performance([0.2, 0.4, 0.9], [1, 1, 1])
    assert (one_class.auc, one_class.calibration_intercept) == (None, None)
    assert one_class.observed_expected_ratio == pytest.approx(2)
    constant = binary_performance([0.2] * 4, [0, 1, 0, 1])
    assert (constant.auc, constant.calibration_slope) == (0.5, None)
    assert constant.calibration_intercept == pytest.approx(np.log(4))
    split = binary_performance([0.1, 0.2, 0.8, 0.9], [0, 0, 1, 1])
    assert (split.auc, split.calibration_slope) == (1, None)


@given(st.lists(st.tuples(st.floats(0, 1), st.booleans()), max_size=12))
def test_any_probabilities_give_figures(rows):
    got = binary_performance([p for p, _ in rows], [y for _, y in rows])
    assert (got.n, got.events) == (len(rows), sum(y for _, y in rows))
    assert (got.auc is None) == (got.events in (0, got.n))


def test_the_web_process_needs_no_heavy_library():
    code = (
        "import sys, service.app, service.report;"
        "sys.exit(bool({'scipy', 'polars', 'model_core.fitting.api'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
