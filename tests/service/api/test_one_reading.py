"""A cell means the same, whichever way it reaches the model."""

import csv
import io
import json
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import riskserve
from model_core.files import model_file
from tests.calls import ok, predict, send_file, train

GAPS = [None, "", "NA", "n/a", "?", "-", "#N/A", "none", "Unknown", "refused"]
CELLS = {
    "dose": [5, 2.5, 9.75, 12, 0, -4, 630, 1e200, 999, 999.0, 1e-5, True, "high", "<5"],
    "smoker": [True, False, 1, 0, 1.0, 2, "yes", " NO ", "True", "1", "maybe"],
    "pain": ["mild", "severe", " Mild", "SEVERE", "moderate", 1, True],
    "stage": [1, 2, 3.0, "2", "3.0", 4, 9, 1.5, True, "II"],
    "care": ["none", "None", "home", "ward", "not known", 0],
}
DECLARED = {
    "dose": {"missing_values": [999, "refused", 1e-5]},
    "stage": {"missing_values": [9]},
    "care": {"missing_values": ["not known"]},
}
USUAL = {"dose": 5, "smoker": True, "pain": "mild", "stage": 1, "care": "home"}
FAULT = re.compile(r"`(\w+)` (is missing|is out of range|must be)")

# One or two odd cells at a time, so that many rows are scored and many refused.
odd_cells = st.sampled_from([(name, cell) for name in CELLS for cell in CELLS[name] + GAPS])
patients = st.lists(odd_cells, min_size=1, max_size=2).map(lambda odd: USUAL | dict(odd))


def clinic(count=240):
    random = np.random.default_rng(3)
    columns = {
        "dose": random.uniform(2, 10, count).round(2),
        "smoker": random.choice(["no", "yes"], count),
        "pain": random.choice(["mild", "severe"], count, p=[0.3, 0.7]),
        "stage": random.integers(1, 4, count),
        "care": random.choice(["none", "home", "ward"], count),
    }
    columns["y"] = 1 * (random.logistic(size=count) < 0.3 * columns["dose"] - 2)
    return pl.DataFrame(columns).to_dicts()


@pytest.fixture(scope="module")
def models(api):
    """By their `missing` option: the name on the server, and the same model in this process."""
    found = {}
    for missing in ("drop", "impute"):
        name = f"one-reading-{missing}"
        train(api, name, clinic(), missing=missing, categorical=["stage"], inputs=DECLARED)
        found[missing] = name, model_file.loads(api.get(f"/models/{name}/export").content)
    return found


def as_csv(rows):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def as_tensor(name, cell):
    datatype = {str: "BYTES", bool: "BOOL"}.get(type(cell), "FP64")
    return {"name": name, "shape": [1], "datatype": datatype, "data": [cell]}


def refusal(text):
    found = set(FAULT.findall(text))
    assert found, text
    return found


def from_reply(reply, risk):
    if reply.status_code == 422:
        return refusal(reply.text)
    return risk(ok(reply))


def from_file(api, name, content):
    reply = send_file(api, "/predict/file", content, model=name)
    assert reply.status_code == 200, reply.text
    row = list(csv.DictReader(io.StringIO(reply.text)))[-1]
    return refusal(row["error"]) if row["error"] else float(row["probability"])


def from_library(model, data):
    try:
        return riskserve.predict(model, data).probability[-1]
    except riskserve.InvalidInput as error:
        return refusal(" ".join(problem.message for problem in error.problems))


def answers(api, name, model, row):
    """By route: the risk, or the set of faults."""
    columns = {key: [cell] for key, cell in row.items()}
    tensors = [as_tensor(*pair) for pair in row.items()]
    pl.DataFrame(columns).write_parquet(parquet := io.BytesIO())

    def batch(**table):
        reply = api.post("/predict/batch", json={"model": name, **table})
        return from_reply(reply, lambda body: body["probability"][-1])

    return {
        "single": from_reply(predict(api, name, row), lambda body: body["probability"]),
        "rows": batch(rows=[row]),
        "columns": batch(columns=columns),
        "columns, after a usual row": batch(columns={k: [USUAL[k], row[k]] for k in row}),
        "tensors": from_reply(
            api.post(f"/v2/models/{name}/infer", json={"inputs": tensors}),
            lambda body: body["outputs"][0]["data"][0],
        ),
        "csv": from_file(api, name, as_csv([USUAL, row])),
        "json lines": from_file(api, name, json.dumps(row).encode()),
        "parquet": from_file(api, name, parquet.getvalue()),
        "library rows": from_library(model, [row]),
        "library arrays": from_library(model, {k: np.array(v) for k, v in columns.items()}),
        "polars": from_library(model, pl.DataFrame(columns)),
        "pandas": from_library(model, pd.DataFrame(columns)),
    }


def evaluated_risks(api, name, row):
    """Without the event, the Brier score of one row is its risk squared. None if it is left out."""
    path, rows = f"/models/{name}/evaluate", [USUAL | {"y": None}, row | {"y": 0}]
    for reply in (api.post(path, json={"rows": rows}), send_file(api, path, as_csv(rows))):
        left_out = reply.status_code == 422 and reply.json()["code"] == "no_rows"
        yield None if left_out else ok(reply)["brier"] ** 0.5


def check_every_route(api, name, model, row):
    found = answers(api, name, model, row)
    want = found["single"]
    is_refused = isinstance(want, set)
    same = want if is_refused else pytest.approx(want, rel=1e-12)
    assert found == dict.fromkeys(found, same), row
    assert list(evaluated_risks(api, name, row)) == [None if is_refused else same] * 2, row
    return want


@pytest.mark.parametrize("missing", ["drop", "impute"])
@settings(max_examples=80)
@given(row=patients)
def test_every_route_gives_the_same_risk_or_the_same_refusal(api, models, missing, row):
    check_every_route(api, *models[missing], row)


def test_a_word_that_is_no_level_is_never_imputed(api, models):
    found = check_every_route(api, *models["impute"], USUAL | {"pain": "none"})
    assert found == {("pain", "must be")}


@pytest.mark.parametrize("code", ["refused", 1e-5, 999])
def test_a_declared_code_is_missing(api, models, code):
    row, imputing = USUAL | {"dose": code}, models["impute"]
    assert check_every_route(api, *models["drop"], row) == {("dose", "is missing")}
    assert check_every_route(api, *imputing, row) == pytest.approx(
        from_library(imputing[1], [USUAL | {"dose": None}])
    )


def test_a_model_is_evaluated_on_its_own_table_with_a_missing_outcome_code(api, name):
    rows = [row | {"y": 9} if i % 10 == 0 else row for i, row in enumerate(clinic())]
    model = train(api, name, as_csv(rows), inputs={"y": {"missing_values": [9]}})
    found = ok(send_file(api, f"/models/{name}/evaluate", as_csv(rows)))
    assert found["data"]["dropped"] == {"missing_outcome": 24}
    assert found["auc"] == pytest.approx(model["validation"]["apparent"]["auc"])


@pytest.mark.parametrize("labels", [("no", "yes"), (-1, 1), (0, 1), (False, True), ("a", "b")])
def test_evaluation_and_outcomes_take_the_same_spellings(api, name, labels):
    rows = [row | {"y": labels[row["y"]]} for row in clinic()]
    train(api, name, rows, features=["dose"], positive=labels[1])
    prediction = ok(predict(api, name, {"dose": 5}))["id"]

    def evaluated(value):
        reply = api.post(f"/models/{name}/evaluate", json={"rows": [{"dose": 5, "y": value}]})
        return labels[reply.json()["events"]] if reply.is_success else None

    def recorded(value):
        reply = api.post("/outcomes", json={"outcomes": [{"id": prediction, "outcome": value}]})
        return ok(api.get(f"/predictions/{prediction}"))["outcome"] if reply.is_success else None

    values = [0, 1, -1, 2, 1.0, "1", True, False, "Yes", "no", "TRUE", "B", "maybe"]
    assert list(map(evaluated, values)) == list(map(recorded, values))
    words = [None, None] if labels == ("a", "b") else list(labels)
    assert [recorded(False), recorded(True)] == words
    assert recorded(0) == (None if labels == (-1, 1) else words[0])


def test_every_option_finds_a_column_by_the_same_rule():
    rows = [{key.replace("dose", "daily_dose"): v for key, v in row.items()} for row in clinic()]

    def fitted(dose, stage, target):
        options = {
            "features": [dose, stage],
            "categorical": [stage],
            "subgroups": [stage],
            "inputs": {dose: {"unit": "mg"}},
            "splines": {dose: 3},
            "terms": [f"log({dose})"],
        }
        model = riskserve.train(rows, target, validation="none", **options)
        return model.inputs, [term.expression for term in model.terms], model.weights

    assert fitted("Daily Dose", "STAGE", "Y") == fitted("daily_dose", "stage", "y")


@pytest.mark.parametrize("count", [1, 500])
def test_the_last_of_a_repeated_key_counts(api, models, count):
    name, model = models["drop"]
    row = json.dumps(USUAL)[:-1] + ', "dose": 9}'
    columns = json.dumps({key: [cell] * count for key, cell in USUAL.items()})
    tables = {
        "rows": f"[{', '.join([row] * count)}]",
        "columns": f'{columns[:-1]}, "dose": {[9] * count}}}',
    }
    want = pytest.approx(from_library(model, [USUAL | {"dose": 9}]))
    for field, table in tables.items():
        reply = api.post("/predict/batch", content=f'{{"model": "{name}", "{field}": {table}}}')
        assert ok(reply)["probability"] == [want] * count
    reply = api.post("/predict", content=f'{{"model": "{name}", "features": {row}}}')
    assert ok(reply)["probability"] == from_file(api, name, row.encode()) == want


def test_the_library_takes_numpy_scalars_and_frames(models):
    model = models["drop"][1]
    row = {"dose": np.int64(5), "smoker": np.True_, "pain": np.str_("mild"), "stage": np.uint8(1)}
    assert from_library(model, [USUAL | row]) == from_library(model, [USUAL])
    options = {"resamples": np.int64(5), "threshold": np.float32(0.3)}
    want = riskserve.train(clinic(), "y", resamples=5, threshold=0.3)
    for frame in (pl.DataFrame(clinic()), pd.DataFrame(clinic())):
        assert riskserve.train(frame, "y", **options) == want
        assert riskserve.evaluate(want, frame) == riskserve.evaluate(want, clinic())


@pytest.mark.parametrize("data", [None, 5, "dose", [1, 2], {"dose": 5}, np.zeros((2, 5))])
def test_the_library_explains_a_table_of_the_wrong_shape(models, data):
    with pytest.raises(riskserve.InvalidInput):
        riskserve.predict(models["drop"][1], data)
    with pytest.raises(riskserve.InvalidInput):
        riskserve.train(data, "y")


def test_scoring_changes_no_argument(models):
    predictor = riskserve.Predictor(models["impute"][1])
    known = [key for key in USUAL if key != "dose"][:2]
    columns = {key: [cell, None, cell] for key, cell in USUAL.items()}
    columns |= {key: [USUAL[key]] * 3 for key in known}
    columns["dose"] = np.array([5, np.nan, 999])
    values = predictor.predict(columns).values
    np.testing.assert_array_equal(columns["dose"], [5, np.nan, 999])
    values.flags.writeable = False
    assert np.isfinite(predictor.score(values).probability).all()
    assert np.isnan(values[:, 1]).sum() == len(USUAL) - len(known)
