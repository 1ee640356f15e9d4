"""A `predict` key and a report show no patient who stands alone."""

import html
import re

import pytest

from tests.calls import ok, patients, predict, send_file, train

PATIENT = {"age": 60, "ward": "north"}


@pytest.fixture(scope="module")
def rows():
    rows = [
        {"age": row["age"], "ward": ("north", "south", "east")[i % 7 % 3], "y": row["y"]}
        for i, row in enumerate(patients(400))
    ]
    rows[0] |= {"age": 97, "ward": "hospice"}
    rows[1] |= {"age": None}
    return rows


@pytest.fixture(scope="module")
def exact(api, rows):
    return train(api, "disclosed", rows, subgroups=["ward"], missing="impute")


@pytest.fixture(scope="module")
def ward_app(server, api, exact):
    with server.client(ok(api.post("/keys", json={"role": "predict"}), 201)["key"]) as client:
        yield client


def wards(model):
    return {name: g["n"] for name, g in model["validation"]["apparent_subgroups"]["ward"].items()}


def test_whoever_trains_sees_the_exact_figures(exact):
    age = exact["inputs"][0]
    assert (age["training_range"], age["max"], wards(exact)["hospice"]) == ([30, 97], 164, 1)
    assert exact["data"]["imputed"] == {"age": 1}


def test_a_predict_key_sees_no_small_count_and_none_that_gives_one_away(ward_app, exact):
    model = ok(ward_app.get("/models/disclosed"))
    assert wards(model) == wards(exact) | {"hospice": None, "east": None}
    assert model["data"]["imputed"] == model["data"]["missing"] == {"age": None}
    messages = {notice["code"]: notice["message"] for notice in model["notices"]}
    assert not re.search(r"\b1\b", messages["imputed"])
    for same in ("coefficients", "inference", "sample_size"):
        assert model[same] == exact[same]


def test_a_predict_key_is_told_round_ranges_that_are_true(ward_app):
    age = ok(ward_app.get("/models/disclosed"))["inputs"][0]
    field = ok(ward_app.get("/models/disclosed/schema"))["properties"]["age"]
    assert age["training_range"] == field["x-training-range"] == [30, 100]
    assert (age["min"], age["max"]) == (field["minimum"], field["maximum"]) == (10, 140)
    for end in (10, 140):
        [warning] = ok(predict(ward_app, "disclosed", PATIENT | {"age": end}))["warnings"]
        assert "30 to 100" in warning["message"]
    refusal = ok(predict(ward_app, "disclosed", PATIENT | {"age": 630}), 422)
    assert "10 to 140" in refusal["detail"]


def test_reports_show_neither(api, rows, exact):
    table = "age,ward,y\n" + "".join(f"{r['age'] or ''},{r['ward']},{r['y']}\n" for r in rows)
    evaluation = send_file(
        api,
        "/models/disclosed/evaluate",
        table.encode(),
        {"Accept": "text/html"},
        subgroups=["ward"],
    )
    for page in (api.get("/models/disclosed/report"), evaluation):
        text = html.unescape(re.sub(r"<svg.*?</svg>|<[^>]+>", " ", page.text, flags=re.DOTALL))
        counts = re.sub(r"Points score.*?Risk by total", "", text, flags=re.DOTALL)
        assert re.findall(r"hospice\s+(<5|\d+)\s", counts) == ["<5", "<5"]  # baseline, subgroups
        assert re.search(r"Values imputed: age\s+<5", text)
        assert not re.search(r"(?<![\d.])(97|164)(?![\d.%])", text)
