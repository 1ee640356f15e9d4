"""Against the answers of R: glm, nnet, rms, logistf, pROC, dcurves and pmsampsize."""

import math

import pandas as pd
import pytest

import model_core
from model_core.training.sample_size import rows_by_criterion

SPLINES = {"splines": {"age": 4, "sysBP": 4}}


@pytest.fixture(scope="module")
def read(shared):
    def columns(file):
        frame = pd.read_csv(shared / "data" / file, na_values="?")
        return frame.astype(object).where(frame.notna(), None).to_dict("list")

    return columns


@pytest.fixture(scope="module")
def train(read):
    def for_case(case, **options):
        spec = case["model"]
        categories = spec.get("categorical", {})
        if spec["target"] == "num":
            options["positive"] = [1, 2, 3, 4]
        return model_core.train(
            read(case["data"]),
            spec["target"],
            features=spec["predictors"],
            categorical=list(categories),
            inputs={name: {"reference": one["reference"]} for name, one in categories.items()},
            **{"validation": "none", **options},
        )

    return for_case


def close(want, case):
    tolerance = case["tolerance"]
    return pytest.approx(want, rel=tolerance["relative"], abs=tolerance["absolute"])


def by_term(inference, field):
    return {term: getattr(estimate, field) for term, estimate in inference.items()}


def check_figures(got, want, case):
    assert (got.n, got.events) == (want["n"], want["events"])
    assert got.auc == close(want["auc"], case)
    assert got.auc_se == close(want["auc_se_delong"], case)
    assert list(got.auc_ci95) == close(want["auc_ci95_delong"], case)
    assert got.brier == close(want["brier"], case)


@pytest.mark.parametrize("name", ["cleveland_glm", "saheart_glm", "framingham_glm", "gusto_glm"])
def test_inference_equals_glm(name, reference, train):
    case = reference(name)
    model, want = train(case), case["expected"]
    inference = model.evidence.inference
    assert by_term(inference, "standard_error") == close(want["standard_errors"], case)
    assert by_term(inference, "z") == close(want["z"], case)
    assert by_term(inference, "p_value") == close(want["p_values"], case)
    assert model.fit.aic == close(want["aic"], case)
    check_figures(model.evidence.validation.apparent, want, case)


@pytest.mark.parametrize("name", ["framingham_rcs", "framingham_rcs_age_sysbp"])
def test_splines_equal_rms(name, reference, train):
    case = reference(name)
    model, want = train(case, **SPLINES), case["expected"]
    errors = by_term(model.evidence.inference, "standard_error")
    assert model.coefficients() == close(want["coefficients"], case)
    assert errors == close(want["standard_errors"], case)
    assert model.fit.log_likelihood == close(want["log_likelihood"], case)
    check_figures(model.evidence.validation.apparent, want, case)


def test_softmax_errors_equal_nnet(reference, train):
    case = reference("cardiotocography_softmax")
    inference = train(case, kind="softmax").evidence.inference
    assert inference.keys() == case["expected"]["standard_errors"].keys()
    for name, want in case["expected"]["standard_errors"].items():
        assert by_term(inference[name], "standard_error") == close(want, case)


def test_firth_equals_logistf(reference, train):
    case = reference("endometrial_firth")
    model, want = train(case, firth=True), case["expected"]
    inference = model.evidence.inference
    assert model.coefficients() == close(want["coefficients"], case)
    assert by_term(inference, "standard_error") == close(want["standard_errors"], case)
    assert by_term(inference, "p_value") == close(want["penalised_likelihood_ratio_p"], case)
    for term, estimate in inference.items():
        limits = [want["profile_ci95_lower"][term], want["profile_ci95_upper"][term]]
        assert [math.log(odds) for odds in estimate.odds_ratio_ci95] == close(limits, case)


@pytest.mark.parametrize(
    ("name", "options"), [("saheart_bootstrap", {}), ("framingham_rcs_bootstrap", SPLINES)]
)
def test_bootstrap_equals_rms(name, options, reference, train):
    case = reference(name)
    model = train(case, validation="bootstrap", resamples=1000, **options)
    corrected = model.evidence.validation.corrected
    got = {
        "c_corrected": corrected.auc,
        "slope_corrected": corrected.calibration_slope,
        "brier_corrected": corrected.brier,
    }
    for figure, tolerance in case["tolerance"].items():
        assert got[figure] == pytest.approx(case["expected"][figure], abs=tolerance)


@pytest.mark.parametrize("site", ["hungary", "switzerland", "va"])
def test_external_validation(site, reference, train, read):
    case = reference("heart_external_validation")
    model, want = train(case), case["expected"][site]
    got = model_core.evaluate(model, read(want["data"]))
    check_figures(got, want, case)
    for name in ("calibration_intercept", "calibration_slope"):
        assert getattr(got, name) == close(want[name], case)
        assert getattr(got, f"{name}_se") == close(want[f"{name}_se"], case)
    assert got.observed_expected_ratio == close(want["observed_expected_ratio"], case)
    benefits = {point.threshold: dict(point) for point in got.net_benefit}
    for point in want["net_benefit"]:
        assert benefits[point["threshold"]] == close(point, case)

    update = model_core.recalibrate(model, read(want["data"]), "slope").recalibration
    assert update.intercept == close(want["recalibration_intercept"], case)
    assert update.slope == close(want["calibration_slope"], case)


def test_sample_size_equals_pmsampsize(reference):
    for want in reference("sample_size")["expected"]:
        rows = rows_by_criterion(want["cox_snell_r2"], want["parameters"], want["prevalence"])
        assert list(map(math.ceil, rows)) == pytest.approx(want["n_by_criterion"], abs=1)
