import json

import numpy as np
import pytest

import model_core
from model_core.errors import InvalidInput
from model_core.files import model_file
from model_core.scoring.rules import allowed_range

SCORE = {
    "target": "y",
    "inputs": [{"name": "x", "min": -10, "max": 10}],
    "coefficients": {"intercept": 0, "x": 1},
    "examples": [{"features": {"x": 0}, "probability": 0.5}],
}


@pytest.fixture(scope="module")
def published():
    return model_file.loads(json.dumps(SCORE).encode())


def patients(intercept, slope, rows=2000, seed=0, centre=0.0):
    random = np.random.default_rng(seed)
    x = random.normal(centre, size=rows)
    y = random.logistic(size=rows) < intercept + slope * x
    return {"x": x.tolist(), "y": (1 * y).tolist()}


@pytest.mark.parametrize(
    ("intercept", "slope", "method"), [(0, 1, "none"), (1, 1, "intercept"), (0.5, 0.4, "slope")]
)
def test_closed_testing_picks_the_simplest_update_that_fits(published, intercept, slope, method):
    update = model_core.recalibrate(published, patients(intercept, slope)).recalibration
    assert update.method == method
    assert (update.intercept, update.slope) == pytest.approx((intercept, slope), abs=0.12)


@pytest.mark.parametrize("method", ["intercept", "slope"])
def test_the_new_model_is_calibrated_and_can_be_saved(published, method):
    local = patients(1, 0.5)
    model = model_core.recalibrate(published, local, method)
    after = model_core.evaluate(model, local)
    assert after.observed_expected_ratio == pytest.approx(1)
    assert (after.calibration_slope == pytest.approx(1)) == (method == "slope")
    assert after.auc == pytest.approx(model_core.evaluate(published, local).auc)
    assert allowed_range(model.inputs[0]) == (-10, 10)
    assert sum(model.inputs[0].distribution.counts) == 2000
    assert model_file.loads(model_file.dumps(model)) == model


def test_old_evidence_goes_and_drift_is_measured_from_the_local_rows():
    old = model_core.train(patients(0, 1), "y")
    new = model_core.recalibrate(old, patients(1, 1, rows=150, seed=1, centre=1.0), "intercept")
    evidence = new.evidence
    assert {evidence.inference, evidence.covariance, evidence.sample_size, new.fit} == {None}
    assert evidence.validation.corrected is None
    assert evidence.validation.apparent.n == new.data.rows_used == 150
    assert allowed_range(new.inputs[0]) == allowed_range(old.inputs[0])
    counts = new.inputs[0].distribution.counts
    assert sum(counts) == 150
    assert counts[-1] > 5 * counts[0]
    assert "few_events" in {notice.code for notice in new.notices}


def test_a_slope_that_would_reverse_the_risks_is_never_used(published):
    backwards = patients(1, -1)
    with pytest.raises(InvalidInput, match="positive slope"):
        model_core.recalibrate(published, backwards, "slope")
    assert model_core.recalibrate(published, backwards).recalibration.method == "intercept"


def test_refusals(published):
    with pytest.raises(InvalidInput, match="rows without it"):
        model_core.recalibrate(published, {"x": [0.1, 0.2], "y": [1, 1]})
    graded = {"x": patients(0, 1, 90)["x"], "y": list("abc") * 30}
    with pytest.raises(InvalidInput, match="binary"):
        model_core.recalibrate(model_core.train(graded, "y", validation="none"), graded)
