import numpy as np
import pytest

from model_core.data.summaries import BinCounter, describe_input
from model_core.options import Declaration


@pytest.mark.parametrize("impute", [False, True])
def test_a_long_column_has_an_exact_range_and_close_bins(impute):
    column = np.random.default_rng(0).lognormal(size=300_000)
    column[::12] += 5  # a pattern that sampling every nth row would misjudge
    column[1::100] = np.nan
    spec = describe_input("x", "number", column, (), Declaration(), impute=impute)
    assert (spec.observed.min, spec.observed.max) == (np.nanmin(column), np.nanmax(column))
    assert spec.fill == (np.nanmedian(column) if impute else None)
    assert spec.typical == pytest.approx(np.nanmedian(column), rel=0.03)
    bins = spec.distribution
    assert (bins.missing, sum(bins.counts)) == (3_000, 297_000)
    np.testing.assert_allclose(bins.counts, BinCounter([spec]).count(column[None])[0], rtol=0.06)
