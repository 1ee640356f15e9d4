import numpy as np
import pytest
from scipy import stats

from model_core.distributions import chi2_p_value, t_95, t_p_value
from model_core.metrics.pooling import pool


@pytest.mark.parametrize("degrees", [1, 2, 3, 4, 7, 30, 301, 2_500])
def test_tails_are_scipys(degrees):
    for x in (0, 1e-3, 0.7, 4, 60, 900, 2_600):
        assert chi2_p_value(x, degrees) == pytest.approx(
            stats.chi2.sf(x, degrees), rel=1e-9, abs=1e-300
        )
        assert t_p_value(-x, degrees) == pytest.approx(2 * stats.t.sf(x, degrees), abs=1e-12)
    assert t_95(degrees) == pytest.approx(stats.t.ppf(0.975, degrees))


@pytest.mark.parametrize("spread", [0, 1])
def test_equal_variances_pool_as_a_t_test_does(spread):
    estimates = np.random.default_rng(0).normal(size=7) * (0.1 + spread)
    found = pool(estimates, np.full(7, 0.04))
    assert found.ci95 == pytest.approx(tuple(stats.ttest_1samp(estimates, 0).confidence_interval()))
    assert found.tau2 == pytest.approx(max(estimates.var(ddof=1) - 0.04, 0))
