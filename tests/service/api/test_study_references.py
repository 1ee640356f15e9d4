"""R's answers for each study design, through HTTP."""

import csv

import pytest

from tests.calls import notices, ok, predict, send_file, train


@pytest.fixture
def case(api, name, shared, reference):
    def trained(title, **more):
        found = reference(title)
        spec = found["model"]
        design = {key: spec[key] for key in spec.keys() - {"predictors", "rows"}}
        options = {"features": spec["predictors"]} | design | more
        return train(api, name, shared / "data" / found["data"], **options), found

    return trained


def near(want, found):
    tolerance = found["tolerance"]
    return pytest.approx(want, rel=tolerance["relative"], abs=tolerance["absolute"])


def errors(model):
    return {term: estimate["standard_error"] for term, estimate in model["inference"].items()}


@pytest.mark.parametrize("patient", ["patient_id", None])
def test_repeated_patients(case, patient):
    model, found = case("pbc_visits_by_patient", patient=patient, validation="auto")
    want = found["expected"]
    assert (model["data"]["rows_used"], model["data"]["patients"]) == (
        want["rows"],
        want["patients"],
    )
    assert model["coefficients"] == near(want["coefficients"], found)
    assert errors(model) == near(want["standard_errors"], found)
    assert model["sample_size"]["available"] == model["patients"] == want["patients"]
    assert model["validation"]["apparent"]["patients"] == want["patients"]
    assert ("repeated_patients" in notices(model)) == (patient is None)


def test_a_repeating_record_id_is_the_patient(api, name, shared):
    file, features = shared / "cases/repeated_patients.csv", ["age", "sbp"]
    model = train(api, name, file, "died", features=features)
    assert (model["data"]["patients"], round(errors(model)["age"], 3)) == (60, 0.025)
    (remedy,) = notices(model)["repeated_patients"]["remedies"]
    model = train(api, name, file, "died", features=features, **remedy["options"])
    assert (model["data"]["patients"], round(errors(model)["age"], 3)) == (240, 0.012)


def test_sampling_weights(case, api, name, shared):
    model, found = case("framingham_weights")
    want, file = found["expected"], shared / "data" / found["data"]
    assert model["coefficients"] == near(want["coefficients"], found)
    assert errors(model) == near(want["standard_errors"], found)
    evaluation = ok(send_file(api, f"/models/{name}/evaluate", file, weights="sampling_weight"))
    for figures in (model["validation"]["apparent"], evaluation):
        got = [figures[key] for key in ("event_share", "auc", "brier")]
        assert got == near([want["weighted_event_share"], want["auc"], want["brier"]], found)
        assert (figures["n"], figures["events"]) == (1363, 644)

    model, _ = case("framingham_weights", weights=None, prevalence=want["weighted_event_share"])
    assert model["coefficients"] == near(want["coefficients"], found)


def test_follow_up(case, api, name, shared):
    model, found = case("rotterdam_follow_up")
    want, file = found["expected"], shared / "data" / found["data"]
    assert model["coefficients"] == near(want["coefficients"], found)
    assert model["data"]["censored"] == want["censored_by_horizon"]
    assert model["event"] == "death is 1 by dtime = 3650"
    evaluation = ok(send_file(api, f"/models/{name}/evaluate", file))  # with the model's horizon
    recalibrated = ok(send_file(api, f"/models/{name}/recalibrate", file, method="slope"), 201)
    assert recalibrated["coefficients"] == near(want["coefficients"], found)
    for figures in (model["validation"]["apparent"], evaluation):
        got = [figures["event_share"], figures["auc"]]
        assert got == near([want["kaplan_meier_risk"], want["auc"]], found)


def test_sites_left_out(case):
    model, found = case("heart_sites_left_out")
    want, by = found["expected"], model["validation"]["by"]
    assert (by["column"], list(by["levels"])) == ("site", list(want["levels"]))
    for site, figures in want["levels"].items():
        assert {key: by["levels"][site][key] for key in figures} == near(figures, found)
    assert by["pooled"]["auc"] == near(want["pooled_auc"], found)
    assert by["pooled"]["auc_ci95"] == near(want["pooled_auc_ci95"], found)
    assert by["pooled"]["auc_tau2"] == pytest.approx(want["tau2"], abs=1e-5)  # metafor's own stop


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_multiple_imputation(case, seed):
    model, found = case("framingham_multiple_imputation", seed=seed)
    want = found["expected"]
    assert model["imputations"] > 50
    for term, error in want["standard_errors"].items():
        assert model["coefficients"][term] == pytest.approx(
            want["coefficients"][term], abs=error / 2
        )
    assert errors(model) == pytest.approx(want["standard_errors"], rel=0.2)


@pytest.mark.parametrize("place", range(3))
def test_elastic_net(case, api, name, reference, place):
    want = reference("framingham_elastic_net")["expected"][place]
    model, found = case("framingham_elastic_net", **{k: want[k] for k in ("lambda", "l1_ratio")})
    assert model["coefficients"] == near(want["coefficients"], found)
    kept = [term for term, value in want["coefficients"].items() if value][1:]
    assert [term for term, value in model["coefficients"].items() if value][1:] == kept
    assert [spec["name"] for spec in model["inputs"]] == kept
    ok(predict(api, name, {spec["name"]: round(spec["max"] or 0) // 3 for spec in model["inputs"]}))


def test_comparison(api, name, shared, reference):
    found = reference("heart_comparison")
    with (shared / "data" / found["data"]).open() as file:
        rows = list(csv.DictReader(file))
    here, there = (
        [row for row in rows if row["site"] == site] for site in ("cleveland", "hungary")
    )
    for which in ("first", "second"):
        train(api, name, here, "disease", features=found["model"][which], positive="1")
    models = [{"name": name}, {"name": name, "version": 2}]
    got, want = ok(api.post("/compare", json={"models": models, "rows": there})), found["expected"]
    (gain,) = got["differences"]
    assert (got["n"], [one["version"] for one in got["models"]]) == (want["n"], [1, 2])
    assert [one["auc"] for one in got["models"]] == near(want["auc"], found)
    assert [gain["auc"], *gain["auc_ci95"], gain["brier"]] == near(
        [want["auc_difference"], *want["auc_difference_ci95"], want["brier_difference"]], found
    )
    assert gain["p_value"] == pytest.approx(want["p_value"], rel=1e-6)
