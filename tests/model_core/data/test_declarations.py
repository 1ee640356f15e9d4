"""`merge`, `linear`, given knots, and codes that keep their digits."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from pandas import DataFrame

import riskserve
from model_core.errors import InvalidInput
from tests.calls import patients

TABLE = DataFrame(patients(400)).assign(race=["white", "black", "asian", "Mixed"] * 100)


def train(table=TABLE, **options):
    return riskserve.train(table, "y", validation="none", **options)


def risks(model, **columns):
    return riskserve.Predictor(model).predict(columns).probability.tolist()


def test_merged_levels_are_one_in_training_and_prediction():
    model = train(features=["race"], inputs={"race": {"merge": {"other": ["asian", "mixed"]}}})
    shares = TABLE.y.groupby(TABLE.race.isin(["asian", "Mixed"])).mean()
    assert model.inputs[0].levels == ("black", "other", "white")
    assert risks(model, race=["ASIAN", "mixed", "other"]) == pytest.approx([shares[True]] * 3)


def test_numbers_merge_into_levels():
    table = TABLE.assign(stage=[1, 2, 3, 4] * 100)
    model = train(table, features=["stage"], inputs={"stage": {"merge": {"late": [3, 4]}}})
    late = table.y[table.stage > 2].mean()
    assert risks(model, stage=np.array([3, 4])) == pytest.approx([late] * 2)


def test_a_column_may_enter_through_terms_alone():
    only_in_terms = {"chol": {"linear": False}, "age": {"linear": False}}
    model = train(features=["age", "chol"], inputs=only_in_terms, terms=["age >= 65", "log(chol)"])
    glm = smf.logit("y ~ I(age >= 65) + np.log(chol)", TABLE).fit(disp=0)
    assert list(model.coefficients().values()) == pytest.approx(glm.params.tolist())


def test_given_knots():
    model = train(features=["age"], splines={"age": [55, 40, 70]})
    spline = "y ~ cr(age, knots=[55], lower_bound=40, upper_bound=70) - 1"
    assert model.knots() == {"age": (40, 55, 70)}
    glm = smf.logit(spline, TABLE).fit(disp=0)
    assert risks(model, age=TABLE.age) == pytest.approx(glm.predict().tolist())


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"inputs": {"race": {"merge": {"a": ["asian"], "b": ["Asian"]}}}}, "inputs.race.merge"),
        ({"inputs": {"age": {"linear": False}}}, "inputs.age.linear"),
        ({"splines": {"age": [40, 40, 70]}}, "splines.age"),
        ({"splines": {"age": [4, 55, 700]}}, "splines.age"),
        ({"splines": {"age": [40, 70]}}, "splines.age"),
        ({"accept": ["agee"]}, "accept"),
    ],
)
def test_faulty_declarations(options, field):
    with pytest.raises(InvalidInput) as caught:
        train(**options)
    assert caught.value.problems[0].field == field


def test_codes_keep_their_digits():
    table = TABLE.assign(code=["0117", "117", "1.0", "1"] * 100)
    model = train(table, features=["code"], categorical=["code"])
    assert model.inputs[0].levels == ("1", "0117", "117")
    padded, plain, as_number, *ones = risks(model, code=["0117", "117", 117, 1, 1.0, "1"])
    assert (padded != plain, plain == as_number, len(set(ones))) == (True, True, 1)
    with pytest.raises(InvalidInput):
        risks(model, code=["00117"])


def test_long_codes_that_have_been_floats_are_refused():
    with pytest.raises(InvalidInput, match="as text"):
        train(TABLE.assign(code=[9e17, 8e17] * 200), categorical=["code"])


def test_without_codes_among_the_levels_a_padded_number_is_its_number():
    table = TABLE.assign(month=[1, 2] * 200, y=TABLE.y + 1)
    options = {"categorical": ["month"], "inputs": {"month": {"reference": "02"}}}
    model = train(table, features=["month"], positive="02", **options)
    assert ([term.name for term in model.terms], model.outcome.classes) == (["month=1"], (1, 2))
    assert risks(model, month=["01"]) == risks(model, month=[1])


def test_a_unit_that_is_a_number_takes_no_digit_away():
    table = TABLE.assign(age=TABLE.age.astype(str))
    assert train(table, inputs={"age": {"unit": "1"}}).weights == train().weights


@pytest.mark.parametrize("beside", [{}, {"y": 1, "age": 60}])
def test_keys_that_are_patients_are_not_repeated(beside):
    with pytest.raises(InvalidInput) as caught:
        train([{"Zebulon Quixote": {"age": 60, "y": 1}} | beside])
    assert "Zebulon" not in repr(caught.value)
