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


def test_an_example_is_held_to_the_decimals_as_written():
    def load(written):  # the coefficients give 0.0141
        score = {
            "inputs": [{"name": "x", "min": 0, "max": 9}],
            "coefficients": {"intercept": -5.247, "x": 1},
            "examples": [{"features": {"x": 1}, "probability": "HERE"}],
        }
        return model_file.loads(json.dumps(score).replace('"HERE"', written).encode())

    for close_enough in ("0.01", "0.014", "0.0141", "1.41e-2", '"0.0141"'):
        assert load(close_enough).kind == "binary"
    for wrong in ("0.0100", "0.010", "0.0140", '"0.0100"'):
        with pytest.raises(InvalidInput, match="does not reproduce"):
            load(wrong)


def test_coefficients_that_no_example_exercises_are_listed():
    (notice,) = imported(examples=SCORE["examples"][:1]).notices
    proved = SCORE["coefficients"].keys() - set(notice.columns)
    assert (notice.code, proved) == (
        "unproved_coefficients",
        {"intercept", "age", "sex=male", "pain=typical"},
    )


def test_a_score_may_declare_the_value_of_an_unknown_input():
    def with_age(value):
        return imported(inputs=[SCORE["inputs"][0] | {"imputed_as": value}, *SCORE["inputs"][1:]])

    risks = model_core.predict(with_age(55), [MAN | {"age": None}, MAN | {"age": 55}]).probability
    assert risks[0] == risks[1]
    with pytest.raises(InvalidInput, match="18 to 100"):
        with_age(630)


def test_a_score_of_several_classes():
    odds = {"benign": 1, "early": math.exp(-1 + 0.5 * 2), "late": math.exp(-3 + 2)}
    shares = {name: round(one / sum(odds.values()), 4) for name, one in odds.items()}
    score = {
        "classes": list(odds),
        "inputs": [{"name": "x", "min": 0, "max": 9}],
        "coefficients": {"early": {"intercept": -1, "x": 0.5}, "late": {"intercept": -3, "x": 1}},
        "examples": [{"features": {"x": 2}, "probabilities": shares}],
    }
    model = model_file.loads(json.dumps(score).encode())
    assert (model.kind, model.notices) == ("softmax", ())
    assert model_core.predict(model, [{"x": 8}]).labels == ["late"]
    for changes, words in [
        ({"examples": [{"features": {"x": 3}, "probabilities": shares}]}, "does not reproduce"),
        ({"examples": [{"features": {"x": 2}, "probability": 0.5}]}, "by class"),
        ({"kind": "one_vs_all"}, "for each class"),
        ({"classes": ["benign", "early", "other"]}, "for each class"),
    ]:
        with pytest.raises(InvalidInput, match=words):
            model_file.loads(json.dumps(score | changes).encode())
