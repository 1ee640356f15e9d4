import numpy as np
import pytest

from model_core.library import evaluate, recalibrate, train


@pytest.fixture
def model(table):
    data = table(x=[1.5, 2.5, 4.0, 7.5, 3.0])
    inputs = {"x": {"missing_values": [999]}}
    return train(data, "y", missing="impute", inputs=inputs, terms=["log(x)"], validation="none")


def test_imputed_values_stay_missing_in_the_evidence(table, model, prepare_for):
    local = table(x=[None, 999, 7.0, 6.0])
    assert np.isnan(prepare_for(local, model).values[1]).sum() == 60
    evaluation = evaluate(model, local)
    assert evaluation.n == 120
    assert evaluation.baseline["x"].overall.mean == pytest.approx(6.5)
    bins = recalibrate(model, local, "intercept").inputs[1].distribution
    assert (bins.missing, sum(bins.counts)) == (60, 60)


def test_rows_are_dropped_by_cause(table, model, prepare_for):
    flow = prepare_for(table(x=[2.0, 500, "high", "low", 3.0, 4.0]), model).flow
    assert flow.dropped == {"out_of_range": 20, "invalid_input": 40}
