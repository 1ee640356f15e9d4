import numpy as np
import pytest
import statsmodels.api as sm

import riskserve
from model_core.errors import InvalidInput
from tests.calls import merged
from tests.model_core.data.slips import HONEST, SLIPS, ordinary

ABOUT_VALUES = {"mended", "suspected_missing_code", "suspected_slip"}


def train(table, **options):
    return riskserve.train(table, "died", **{"validation": "none"} | options)


def refusal(table, **options):
    with pytest.raises(InvalidInput) as caught:
        train(table, **options)
    return caught.value


def said(model):
    return {n.columns[0]: n for n in model.notices if n.code in ABOUT_VALUES}


def cohort(rows=600, seed=0, **overwritten):
    """Each overwritten column gets its listed values in its first rows."""
    rng = np.random.default_rng(seed)
    age, chol = rng.integers(35, 85, rows), rng.normal(240, 40, rows).round()
    statin = rng.random(rows) < 0.4
    score = (age - 62) / 14 + (chol - 240) / 40 - 0.7 * statin
    table = {
        "age": age.tolist(),
        "chol": chol.tolist(),
        "statin": np.where(statin, "Yes", "No").tolist(),
        "died": (score + rng.logistic(size=rows) > 0).astype(int).tolist(),
    }
    for name, values in overwritten.items():
        table[name] = [*values, *table.get(name, [])[len(values) :]]
    return table


@pytest.mark.parametrize("slip", SLIPS, ids=lambda slip: slip.__name__)
def test_a_slip_gives_the_clean_model_or_a_refusal_naming_its_column(slip):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        column, table, cleaned = slip(rng, ordinary(rng))
        clean = train(cleaned, accept=True)
        try:
            model = train(table)
        except InvalidInput as error:
            (doubt,) = error.problems
            assert (error.code, doubt.field) == ("doubtful_data", column)  # noqa: PT017
            likely, _ = (train(table, **remedy.options) for remedy in doubt.remedies)
            assert likely.coefficients() == pytest.approx(clean.coefficients())
            continue
        got, wanted = model.coefficients(), clean.coefficients()
        if said(model)[column].code == "mended":
            assert got == pytest.approx(wanted)
        else:  # left alone, since the model stays within about a standard error of the clean one
            for term in wanted.keys() - {"intercept"}:
                error = clean.evidence.inference[term].standard_error
                assert got[term] == pytest.approx(wanted[term], abs=1.5 * error)


@pytest.mark.parametrize("kind", HONEST)
def test_honest_data_pass_untouched(kind):
    for seed in range(25):
        rng = np.random.default_rng(seed)
        x = HONEST[kind](rng, rng.choice([100, 400, 5000])).astype(float)
        y = (x > np.median(x)) + rng.logistic(size=len(x)) > 1
        model = train({"x": x, "died": y})
        assert model.data.rows_used == len(x)
        if not model.fit.firth:
            glm = sm.GLM(y, sm.add_constant(x), sm.families.Binomial()).fit()
            assert list(model.coefficients().values()) == pytest.approx(glm.params, rel=1e-5)


def test_a_mend_is_counted_and_holds_in_prediction():
    model = train(cohort(chol=[888] * 9 + [999] * 12), missing="impute")
    assert "888 or 999 in 21 rows" in said(model)["chol"].message
    assert (model.data.missing, model.data.imputed) == ({"chol": 21}, {"chol": 21})
    patients = [{"age": 60, "chol": chol, "statin": "No"} for chol in (999, None)]
    first, second = riskserve.Predictor(model).predict(patients).probability
    assert first == second


@pytest.mark.parametrize(("rows", "code"), [(200, "mended"), (60_000, "suspected_slip")])
def test_the_allowed_range_comes_from_the_plausible_values(rows, code):
    model = train(cohort(rows, age=[630], died=[int(rows > 200)]))
    assert (said(model)["age"].code, model.data.rows_used) == (code, rows - (code == "mended"))
    assert "630" not in said(model)["age"].model_dump_json()
    with pytest.raises(InvalidInput, match="out of range"):
        riskserve.Predictor(model).predict([{"age": 630, "chol": 200, "statin": "No"}])


@pytest.mark.parametrize("accept", [True, ["AGE", "chol", "statin"]])
def test_accept_takes_a_table_as_it_is(accept):
    table = cohort(age=[630, 999, 999, 999], chol=[0] * 90, statin=["Y", "N"] * 9)
    model = train(table, accept=accept)
    assert (said(model), model.data.rows_used, len(model.terms)) == ({}, 600, 5)
    assert model.inputs[0].observed.max == 999


def test_every_doubt_is_listed_at_once():
    table = cohort(chol=[0] * 90, age=[999] * 9 + [0] * 70)
    table["died"] = [["Alive", "Dead"][y] for y in table["died"]]
    table["died"][-90:] = ["Unknown"] * 90
    error = refusal(table, positive="Dead")
    assert error.code == "doubtful_data"
    assert [problem.field for problem in error.problems] == ["died", "age", "chol"]
    for choice in (0, 1):
        options = {"positive": "Dead"}
        for problem in error.problems:
            options = merged(options, problem.remedies[choice].options)
        model = train(table, **options)
        assert model.data.rows_used == (420, 591)[choice]
        assert 999 in model.inputs[0].missing_values  # also where its zeros are accepted


def test_a_few_unknown_outcomes_get_a_notice():
    table = cohort()
    table["died"] = ["Unknown"] * 3 + [["Alive", "Dead"][y] for y in table["died"][3:]]
    assert "would count as no event" in said(train(table, positive="Dead"))["died"].message


def test_a_remedy_that_would_lose_most_rows_imputes():
    table = cohort(chol=[0] * 200)
    table["age"] = cohort()["age"][:400] + [None] * 200
    (doubt,) = refusal(table).problems
    assert [train(table, **r.options).data.rows_used for r in doubt.remedies] == [600, 400]


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["Yes", "Y", "No", "n"], ("No", "Yes")),
        (["Y", "N", "1", "0"], ("0", "1")),
        (["Male", "Female", "M"], ("Female", "Male")),
        (["positive", "pos", "negative", "neg"], ("negative", "positive")),
        (
            ["non-smoker", "non-smoker", "Non smoker", "smoker", "smoker", "smoker."],
            ("non-smoker", "smoker"),
        ),
        (["male", "female", "999"], ("female", "male")),
        (["A", "AB", "B"], ("A", "AB", "B")),
        (["I", "II", "III"], ("I", "II", "III")),
        (["no", "normal", "high"], ("high", "no", "normal")),
        (["Y", "N"], ("N", "Y")),
    ],
)
def test_spellings_of_one_level(cells, levels):
    model = train(cohort(x=cells * (600 // len(cells))))
    assert model.inputs[-1].levels == levels
    patients = [{"age": 60, "chol": 200, "statin": "No", "x": x} for x in cells if x != "999"]
    assert len(set(riskserve.Predictor(model).predict(patients).values[-1])) == len(levels)


def test_the_outcome_is_mended_too():
    table = cohort()
    clean = train(table).coefficients()
    words = [[["No", "N"], ["Yes", "Y"]][y][i % 2] for i, y in enumerate(table["died"])]
    model = train(table | {"died": words}, positive="Y")
    assert model.coefficients() == pytest.approx(clean)
    assert riskserve.evaluate(model, table | {"died": words}).n == 600
    assert train(cohort(died=[9] * 20), positive=[1, 9]).data.rows_used == 600
    assert refusal(cohort(died=[9] * 20), kind="softmax").code == "doubtful_data"


def test_counted_rows_are_patients_once_that_is_said():
    table = {"exposed": [0, 0, 1, 1], "died": [0, 1, 0, 1], "freq": [90, 10, 60, 40]}
    (doubt,) = refusal(table).problems
    model = train(table, **doubt.remedies[0].options)
    exposed = model.evidence.inference["exposed"]
    assert exposed.odds_ratio == pytest.approx(6)
    assert exposed.standard_error == pytest.approx(np.sqrt(1 / 90 + 1 / 10 + 1 / 60 + 1 / 40))
    for faulty in (-1, 2.5, None):
        error = refusal(table | {"freq": [90, faulty, 60, 40]}, counts="freq")
        assert (error.code, error.problems[0].index) == ("invalid_count", 1)
    assert refusal(table | {"freq": [1e300] * 4}, counts="freq").code == "too_many_rows"


@pytest.mark.parametrize(
    ("header", "fate"),
    [
        ("time", "out"),
        ("dtime", "out"),
        ("OS_MONTHS", "out"),
        ("Follow-up (days)", "out"),
        ("days to last contact", "out"),
        ("days_on_study", "doubt"),
    ],
)
def test_follow_up_time_stays_out(header, fate):
    table, rng = cohort(), np.random.default_rng(1)
    followed = np.where(table["died"], rng.exponential(500, 600), rng.uniform(900, 3600, 600))
    table[header] = followed.round()
    if fate == "doubt":
        assert refusal(table).problems[0].remedies[0].options == {"exclude": [header]}
    else:
        assert len(train(table, accept=True).inputs) == 3
    assert len(train(table, features=["age", header]).inputs) == 2


@pytest.mark.parametrize("header", ["duration", "years", "downtime", "smoking_years"])
def test_a_time_that_raises_the_risk_is_a_predictor(header):
    table = cohort()
    table[header] = np.random.default_rng(1).exponential(5 + 5 * np.array(table["died"])).round()
    assert len(train(table).inputs) == 4


def test_the_coarser_copy_goes_wherever_it_stands():
    table = cohort()
    days = (np.array(table["age"]) + np.random.default_rng(1).random(600)) * 365.25
    model = train(table | {"days": days.round()})
    assert [spec.name for spec in model.inputs] == ["chol", "statin", "days"]
    alike = np.array(table["age"]) + np.random.default_rng(1).normal(0, 1, 600)
    assert len(train(table | {"bone_age": alike.round()}).inputs) == 4


def test_many_slips_of_every_size_in_a_large_table():
    rng = np.random.default_rng(0)
    sbp = rng.normal(128, 17, 70_000).clip(70, 240).round()
    died = (sbp - 128) / 18 + rng.logistic(size=len(sbp)) > 0
    slips = [309, 401, 701, *sbp[:30] * 10, *sbp[:9] * 100, *sbp[:180] // 10, 1, 7, 0, *-sbp[:7]]
    model = train({"sbp": np.append(slips, sbp[len(slips) :]), "died": died})
    clean = train({"sbp": sbp[len(slips) :], "died": died[len(slips) :]})
    assert model.weights[0] == pytest.approx(clean.weights[0], abs=5e-4)
    assert model.inputs[0].observed.max < 500


def test_a_sign_slip_is_no_missing_code():
    model = train(cohort(200, chol=[-245.5], died=[1]))
    assert (model.data.dropped, model.inputs[1].missing_values) == ({"out_of_range": 1}, ())
