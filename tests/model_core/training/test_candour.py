"""Evidence that does not flatter."""

import numpy as np
import pytest

import riskserve
from benchmarks.validation_bias import errors
from model_core.errors import InvalidInput
from tests.calls import patients


def notices(found):
    return {notice.code: notice for notice in found.notices}


def test_the_default_validation_sees_through_pure_noise():
    default, harrell = np.mean([errors(seed, 1, 20, 0.1, 0.0) for seed in range(30)], axis=0)
    assert abs(default) < 0.04 < 0.07 < harrell


def test_the_default_validation_suits_the_data():
    strong = riskserve.train(patients(1500), "y").evidence.validation
    noise = [row | {"y": i % 2} for i, row in enumerate(patients(1500))]
    weak = riskserve.train(noise, "y").evidence.validation
    assert (strong.method, strong.resamples, strong.repeats) == ("bootstrap", 200, 1)
    assert (weak.method, weak.resamples, weak.repeats) == ("cross_validation", 10, 10)


def test_more_terms_than_rows_keep_the_true_predictor():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 50))
    table = {f"x{i}": column for i, column in enumerate(x)} | {"y": x[-1] > 0}
    model = riskserve.train(table, "y", validation="none")
    assert (len(model.terms), np.argmax(np.abs(model.weights[0]))) == (80, 79)
    assert model.fit.l2 > 0
    assert "ridge" in notices(model)["more_terms_than_rows"].message


def test_dropped_rows_that_differ_in_outcome_are_reported():
    rows = patients(600)
    at_random = [row | {"chol": None} if i % 5 == 0 else row for i, row in enumerate(rows)]
    if_ill = [gap if row["y"] else row for row, gap in zip(rows, at_random, strict=True)]
    model = riskserve.train(at_random, "y", validation="none")
    assert "dropped_rows_differ" not in notices(model)
    for found in (
        riskserve.train(if_ill, "y", validation="none"),
        riskserve.evaluate(model, if_ill),
    ):
        assert "100.0% of them have the event" in notices(found)["dropped_rows_differ"].message


def test_imputed_values_are_counted_and_an_unknown_patient_is_refused():
    rows = patients()
    for row in rows[:7]:
        row |= {"age": None, "sex": None}
    model = riskserve.train(rows, "y", missing="impute", validation="none")
    assert "14 missing values, in 7 of the 300 rows" in notices(model)["imputed"].message
    predictor, nothing = riskserve.Predictor(model), dict.fromkeys(["age", "chol", "smoker", "sex"])
    assert predictor.predict([nothing | {"age": 50, "sex": "F"}]).labels == [0]
    for patient in (nothing, nothing | {"age": 50}):
        with pytest.raises(InvalidInput, match="at least 2 of the model's 4 inputs"):
            predictor.predict([patient])


def test_a_threshold_that_finds_few_events_is_reported():
    rows = patients(1500, shift=-2)
    (remedy,) = notices(riskserve.train(rows, "y", validation="none"))[
        "threshold_misses_events"
    ].remedies
    model = riskserve.train(rows, "y", validation="none", **remedy.options)
    assert "threshold_misses_events" not in notices(model)
    assert model.evidence.validation.apparent.sensitivity > 0.6
