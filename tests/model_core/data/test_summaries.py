import numpy as np
import pytest

from model_core.data.summaries import describe_input
from model_core.model.inputs import Declaration
from model_core.scoring.drift import BinCounter
from model_core.scoring.imputer import Imputer


def test_a_long_column_has_an_exact_range_and_close_bins():
    column = np.random.default_rng(0).lognormal(size=300_000)
    column[::12] += 5  # a pattern that sampling every nth row would misjudge
    column[1::100] = np.nan
    spec = describe_input("x", "number", column, (), Declaration())
    assert (spec.observed.min, spec.observed.max) == (np.nanmin(column), np.nanmax(column))
    assert Imputer.fit([spec], column[None], None, [0]).fills == {0: np.nanmedian(column)}
    assert spec.typical == pytest.approx(np.nanmedian(column), rel=0.03)
    bins = spec.distribution
    assert (bins.missing, sum(bins.counts)) == (3_000, 297_000)
    np.testing.assert_allclose(bins.counts, BinCounter([spec]).count(column[None])[0], rtol=0.06)
