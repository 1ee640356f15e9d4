import json
import math
from pathlib import Path

import pytest

import model_core
from model_core import InvalidInput
from model_core.files import model_file

SCORE = json.loads((Path(__file__).parents[3] / "docs/examples/cad-score.json").read_text())
MAN = SCORE["examples"][0]["features"]


def imported(**changes):
    return model_file.loads(json.dumps(SCORE | changes).encode())


def test_the_interaction_applies():
    (risk,) = model_core.predict(imported(), [MAN | {"diabetes": True}]).probability
    log_odds = -7.539 + 0.062 * 30 + 1.332 + 1.998 + 0.828 - 0.402
    assert risk == pytest.approx(1 / (1 + math.exp(-log_odds)))


def test_the_declared_range_holds():
    with pytest.raises(InvalidInput, match="18 to 100 years"):
        model_core.predict(imported(), [MAN | {"age": 630}])


def test_a_mistyped_coefficient_fails_the_example():
    with pytest.raises(InvalidInput) as refusal:
        imported(coefficients=SCORE["coefficients"] | {"sex=male": 1.323})
    assert (refusal.value.code, refusal.value.problems[0].index) == ("example_mismatch", 0)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"examples": []}, "examples"),
        ({"inputs": [{"name": "age"}]}, "needs `min` and `max`"),
        ({"inputs": [{"name": "age", "min": 18, "max": 99, "reference": 5}]}, "between min"),
        ({"live": True}, "export"),
        ({"coefficients": {"age": 1}}, "intercept"),
        ({"coefficients": {"intercept": 0, "age": 1}}, "No coefficient uses `sex`"),
        ({"coefficients": {"intercept": 0, "sex": 1}}, "Name the level"),
    ],
)
def test_an_incomplete_score_is_refused(changes, words):
    with pytest.raises(InvalidInput, match=words):
        imported(**changes)


def test_a_term_typed_twice_is_refused():
    with pytest.raises(InvalidInput, match="twice"):
        model_file.loads(json.dumps(SCORE).replace("pain=atypical", "pain=typical").encode())


def test_a_bad_example_is_one_fault():
    with pytest.raises(InvalidInput) as refusal:
        imported(examples=[{"features": MAN, "probability": 8.7}])
    assert [problem.field for problem in refusal.value.problems] == ["examples.probability"]
