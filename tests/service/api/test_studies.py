"""The study designs through each way in: forms, JSON, the client, the command line and pages."""

import html
import json
import re

import numpy as np
import polars as pl
import pytest

import riskserve
from benchmarks import coverage
from tests.calls import faults, ok, predict, send_file, train
from tests.harness import ADMIN_KEY

FOLLOW_UP = {"time": "years", "horizon": 10}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    """Repeated patients with censoring and gaps, at three sites."""
    table, _ = coverage.all_together(np.random.default_rng(0))
    patient = table.pop("patient_id")
    labels = {
        "mrn": [f"ZQ{i:05}" for i in patient],
        "site": [f"site {'xyz'[i % 3]}" for i in patient],
    }
    path = tmp_path_factory.mktemp("studies") / "visits.csv"
    pl.DataFrame(table | labels, nan_to_null=True).write_csv(path)
    return path


@pytest.fixture(scope="module")
def models(api, file):
    design = {"follow_up": FOLLOW_UP, "validate_by": "site", "missing": "multiple", "resamples": 5}
    return [
        train(api, "study", file, **design, validation="cross_validation", **more)
        for more in ({}, {"max_inputs": 1})
    ]


def words(page):
    return " ".join(html.unescape(re.sub(r"<svg.*?</svg>|<[^>]+>", " ", page, flags=re.S)).split())


def test_the_designs_compose(api, models):
    full, sparse = models
    assert (full["data"]["patients"], full["data"]["design"]["patient"]) == (250, "mrn")
    assert [[spec["name"] for spec in one["inputs"]] for one in models] == [list("abc"), ["a"]]
    assert sparse["coefficients"]["b"] == sparse["coefficients"]["c"] == 0
    for one in models:
        assert list(one["validation"]["by"]["levels"]) == ["site x", "site y", "site z"]
        assert 0.6 < one["validation"]["by"]["pooled"]["auc"] < 0.85
    for part in ("export", "report", "points"):
        assert b"ZQ" not in api.get(f"/models/study/{part}").content


def test_a_missing_input_is_estimated_and_widens_the_interval(api, models):
    low, high = (
        ok(predict(api, "study", {"a": None, "b": b, "c": 0}, explain=True)) for b in (-1, 1)
    )
    fixed = [ok(predict(api, "study", {"a": 0, "b": b, "c": 0}, explain=True)) for b in (-1, 1)]
    assert (
        low["probability"] < fixed[0]["probability"] < fixed[1]["probability"] < high["probability"]
    )
    assert np.ptp(high["probability_ci95"]) > 2 * np.ptp(fixed[1]["probability_ci95"])
    columns = {"a": [None, None], "b": [-1, 1], "c": [0, 0]}
    batch = ok(api.post("/predict/batch", json={"model": "study", "columns": columns}))
    assert batch["probability"] == pytest.approx([low["probability"], high["probability"]])
    assert high["imputed"] == ["a"]


def test_the_report_tells_the_design(api, models):
    text = words(api.get("/models/study/report").text)
    for said in (
        "by the time that years is 10",
        "records of 250 patients",
        "Follow-up ended too early to tell",
        "Leaving out each site",
        "imputations by chained equations",
        "estimated from the others",
        "Calibration, corrected",
        "Stability of risks",
        "Choosing a threshold corrected",
        "Points score",
    ):
        assert said in text
    assert "Lasso penalty" in words(api.get("/models/study/report?version=2").text)


def test_comparing_as_a_form_and_as_a_page(api, models, file):
    chosen = [{"name": "study", "version": 2}, {"name": "study"}]
    form = {"data": {"models": json.dumps(chosen)}, "files": {"file": file.read_bytes()}}
    found = ok(api.post("/compare", **form))
    assert [one["version"] for one in found["models"]] == [2, 1]
    known = pl.read_csv(file).drop_nulls("a")  # the smaller model has no other input
    assert (found["n"], found["models"][1]["patients"]) == (len(known), known["mrn"].n_unique())
    assert (
        found["differences"][0]["auc"] == found["models"][1]["auc"] - found["models"][0]["auc"] > 0
    )
    page = api.post("/compare", **form, headers={"Accept": "text/html"})
    assert "default-src 'none'" in page.headers["content-security-policy"]
    low, high = found["differences"][0]["auc_ci95"]
    assert low < 0 < high
    assert "study version 1 does not clearly rank patients better or worse" in words(page.text)
    assert len(re.findall(r'class="line c[01]" d="M[^"]{200,}', page.text)) == 6  # three charts

    assert "models" in faults(send_file(api, "/compare", file, models=chosen[:1]))
    assert send_file(api, "/compare", file, models=[*chosen, {"name": "absent"}]).status_code == 404


def test_bad_designs_name_the_field_and_row(api, name):
    table = b"x,y,w\n" + b"".join(b"%d,%d,%d\n" % (i, i % 2, 1 - 2 * (i == 5)) for i in range(30))
    options = {"name": name, "target": "y"}
    assert faults(send_file(api, "/train", table, **options, weights="w"))["w"]["row"] == 7
    for option, field in [
        ({"follow_up": {"time": "x"}}, "follow_up.horizon"),
        ({"follow_up": {"time": "when", "horizon": 3}}, "follow_up.time"),
        ({"follow_up": {"time": "x", "horizon": 300}}, "follow_up.horizon"),
        ({"prevalence": 14}, "prevalence"),
        ({"prevalence": 0.1, "weights": "x"}, "prevalence"),
        ({"patient": True}, "patient"),
    ]:
        assert list(faults(send_file(api, "/train", table, **options, **option))) == [field]


def test_a_preview_shows_the_design(api, file):
    found = ok(
        send_file(api, "/preview", file, target="y", follow_up=FOLLOW_UP, validate_by="site")
    )
    reasons = {column["name"]: column["reason"] for column in found["columns"] if column["reason"]}
    assert reasons == {"years": "design", "site": "design", "mrn": "identifier"}
    assert found["data"]["patients"] <= 250 < found["data"]["rows_used"]


def test_the_client_and_the_library_agree(server, models, file, tmp_path):
    with riskserve.Client(server.url, ADMIN_KEY) as client:
        loaded = []
        for version in (1, 2):
            (path := tmp_path / "model.json").write_bytes(client.export_model("study", version))
            loaded.append(riskserve.load(path))
        assert client.points("study") == riskserve.points_score(loaded[0])
        found = client.compare(["study", ("study", 2)], file)
        assert found.differences == riskserve.compare(loaded, pl.read_csv(file)).differences
        assert "Comparison report" in client.comparison_report(["study", "study"], file)


def test_the_command_line(server, models, file, name):
    def run(*arguments, code=0):
        done = server.run(*arguments, "--url", server.url)
        assert done.returncode == code, done.stderr
        return done.stdout + done.stderr

    flags = ["--target", "y", "--name", name, "--follow-up", "years=10", "--validate-by", "site"]
    shown = run("train", file, *flags, "--missing", "impute", "--patient", "mrn")
    for said in ("y is 1 by years = 10", "of 250 patients", "Censored", "site x", "Pooled"):
        assert said in shown
    assert "Less study:1" in run("compare", file, "study", "study:2")
    assert "Total" in run("points", "-m", "study")
    assert "patients, by" not in run("evaluate", file, "-m", "study", "--patient", "false")
    assert "days=3650" in run("train", file, "--target", "y", "--follow-up", "10", code=2)


@pytest.mark.parametrize("spelling", ["91000000000000%04d", "%07d", "%d.0"])
def test_identifiers_in_a_file_keep_their_digits(api, name, spelling):
    lines = [f"{spelling % (i // 3)},{i % 17},{i % 5 % 2}" for i in range(300)]
    assert train(api, name, "\n".join(["patient_id,x,y", *lines]).encode())["patients"] == 100
