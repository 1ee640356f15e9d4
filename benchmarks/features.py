"""The time of each remaining feature, small and large, on a warm server. These have no peer."""

import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from openpyxl import Workbook

from benchmarks.common import best_seconds, measurements, report, riskserve
from service import demo
from service.client import Client
from tests.calls import ok, send_file
from tests.harness import ADMIN_KEY


def timed(work, call, repeats=3):
    def checked():
        result = call()
        assert getattr(result, "is_success", True), result.text
        assert not getattr(result, "returncode", 0), result.stderr

    report(work, best_seconds(checked, repeats) * 1e3, "ms")


def clinic_table(rows):
    rng = np.random.default_rng(rows)
    sites = pl.Series(rng.choice([f"site {letter}" for letter in "ABCDEFGH"], rows))
    return measurements(rows, 10).with_columns(site=sites, sex=rng.choice(["F", "M"], rows))


def tables(api, rows, folder):
    table, size = clinic_table(rows), f"{rows:,} x 12"
    csv = table.write_csv().encode()
    train = partial(send_file, api, "/train", target="y", name="t", promote=True, wait=600)
    table.write_parquet(folder / "table.parquet")
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in (table.columns, *table.iter_rows()):
        sheet.append(row)
    book.save(folder / "table.xlsx")
    as_json = json.dumps({"target": "y", "validation": "none", "rows": table.to_dicts()})

    timed(f"`/preview`, {size}", partial(send_file, api, "/preview", csv, target="y"))
    for form, content in [
        ("CSV", csv),
        ("Parquet", folder / "table.parquet"),
        ("xlsx", folder / "table.xlsx"),
    ]:
        timed(
            f"`/train`, {form}, no validation, {size}", partial(train, content, validation="none")
        )
    timed(f"`/train`, JSON, no validation, {size}", partial(api.post, "/train", content=as_json))
    for label, options in [
        ("degree 2", {"degree": 2}),
        ("`lambda: auto`", {"lambda": "auto"}),
        ("Firth", {"firth": True}),
        ("two splines", {"splines": {"x0": 4, "x1": 4}}),
        ("defaults", {}),
    ]:
        timed(f"`/train`, {label}, {size}", partial(train, csv, **options), 2)
    timed(f"Points score, {size}", partial(api.get, "/models/t/points"))
    models = [{"name": "t"}, {"name": "t", "version": 1}]
    timed(f"Comparison, {size}", partial(send_file, api, "/compare", csv, models=models))
    timed(f"Report, {size}", partial(api.get, "/models/t/report"))
    timed(f"Evaluation, {size}", partial(send_file, api, "/models/t/evaluate", csv))
    timed(f"Recalibration, {size}", partial(send_file, api, "/models/t/recalibrate", csv))
    timed(f"`/predict/file`, {size}", partial(send_file, api, "/predict/file", csv, model="t"))


def studies(api, rows):
    rng, table = np.random.default_rng(rows), clinic_table(rows)
    gaps = {x: table[x].set(pl.Series(rng.random(rows) < 0.1), None) for x in ("x0", "x1", "sex")}
    train = partial(send_file, api, "/train", target="y", name="s", promote=True, wait=600)
    for label, columns, options in [
        ("repeated patients", {"patient_id": rng.integers(rows // 4, size=rows)}, {}),
        ("weights", {"w": rng.lognormal(size=rows)}, {"weights": "w"}),
        ("follow-up", {"t": rng.exponential(9, rows)}, {"follow_up": {"time": "t", "horizon": 5}}),
        ("8 sites left out", {}, {"validate_by": "site"}),
        ("lasso", {}, {"l1_ratio": 1}),
        ("multiple imputation", gaps, {"missing": "multiple"}),
    ]:
        csv = table.with_columns(**columns).write_csv().encode()
        timed(f"`/train`, {label}, {rows:,} x 12", partial(train, csv, **options), 2)
    score = partial(send_file, api, "/predict/file", csv, model="s")
    timed(f"`/predict/file`, estimating gaps, {rows:,} x 12", score)


def example(server):
    api, body = server.api, {"model": "heart", "features": demo.PATIENT}
    timed(
        "`/train`, the heart example",
        partial(send_file, api, "/train", demo.TABLE, **demo.OPTIONS),
        5,
    )
    predict = partial(api.post, "/predict")
    timed("`/predict` round trip", partial(predict, json=body), 200)
    timed("With `explain`", partial(predict, json=body | {"explain": True}), 200)
    fhir = {"Accept": "application/fhir+json"}
    timed("As FHIR", partial(predict, json=body | {"subject": "Patient/1"}, headers=fhir), 200)
    with Client(server.url, ADMIN_KEY) as client:
        timed("Through the Python client", partial(client.predict, "heart", demo.PATIENT), 200)
        frame = pl.DataFrame([demo.PATIENT] * 100_000)
        timed("Python client, 100,000-row frame", partial(client.predict_batch, "heart", frame))
    timed("The console's page", partial(api.get, "/"), 20)
    server.env["RISKSERVE_URL"] = server.url
    pairs = [f"{name}={value}" for name, value in demo.PATIENT.items()]
    for arguments in (
        ["--help"],
        ["models"],
        ["predict", "--model", "heart", *pairs],
        ["train", demo.TABLE, "--target", "disease"],
    ):
        timed(f"`riskserve {arguments[0]}`", partial(server.run, *arguments))


def monitoring(api):
    body = {"model": "heart", "columns": {k: [v] * 10_000 for k, v in demo.PATIENT.items()}}
    rng = np.random.default_rng(0)
    for _ in range(100):
        body["columns"]["max_hr"] = rng.integers(80, 200, 10_000).tolist()
        answer = ok(api.post("/predict/batch", json=body))
        events = (rng.random(10_000) < answer["probability"]).astype(int).tolist()
        outcomes = [{"id": answer["id"], "index": i, "outcome": y} for i, y in enumerate(events)]
        attach = partial(api.post, "/outcomes", content=json.dumps({"outcomes": outcomes}))
        ok(attach())
    timed("`/outcomes`, 10,000 at once", attach)
    timed("Monitoring, 1,000,000 outcomes", partial(api.get, "/models/heart/monitoring"))


def main():
    with tempfile.TemporaryDirectory() as folder, riskserve("--demo") as server:
        example(server.start())
        for rows in (1_000, 100_000):
            tables(server.api, rows, Path(folder))
            studies(server.api, rows)
        monitoring(server.api)


if __name__ == "__main__":
    main()
