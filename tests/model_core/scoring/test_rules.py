import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model_core.data.summaries import describe_input
from model_core.model.inputs import Declaration
from model_core.scoring.drift import BinCounter, input_drift
from model_core.scoring.rules import Rules


def number(column):
    column = np.array(column, dtype=float)
    return describe_input("x", "number", column, (), Declaration())


def verdict(column, value):
    findings = Rules([number(column)]).check(np.array([[value]], dtype=float))
    return "refused" if findings.errors else "warned" if findings.warnings else "plain"


@pytest.mark.parametrize(
    ("column", "value", "want"),
    [
        ([29, 55, 77], 80, "warned"),
        ([29, 55, 77], 630, "refused"),
        ([29, 55, 77], -5, "refused"),
        ([0, 40, 90], -1, "refused"),
        ([126, 241, 564], 85, "warned"),
        ([126, 241, 564], 5.2, "refused"),
        ([3.1, 5.2, 9.4], 200, "refused"),
        ([35.5, 37, 41.2], 98.6, "refused"),
        ([0, 0.8, 6.2], -2.6, "warned"),
        ([0.002, 0.5, 0.99], 0, "warned"),
        ([0.2, 2.7, 107.8], -9, "refused"),
        ([0.5, 48, 95], -5, "refused"),
    ],
)
def test_range(column, value, want):
    assert verdict(column, value) == want


@given(st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=30))
def test_every_training_value_passes(column):
    assert {verdict(column, value) for value in column} == {"plain"}


@pytest.mark.parametrize("rows", [40, 2_000])
def test_drift_is_a_shift_and_not_chance(rows):
    rng = np.random.default_rng(rows)
    inputs = [number(rng.normal(size=300))]

    def share_drifted(shift):
        samples = rng.normal(shift, size=(200, 1, rows))
        found = [next(input_drift(inputs, rows, BinCounter(inputs).count(s))) for s in samples]
        return np.mean([drift.status == "drifted" for drift in found])

    assert share_drifted(0) <= 0.02
    assert share_drifted(1.5) >= 0.98
