"""The faulty exports of ../shared/cases, through the server. Coefficients are statsmodels'."""

import csv
import io
import json

import pytest

from tests.calls import faults, merged, notices, ok, patients, predict, send_file, train
from tests.service.ingest.writers import text, xlsx


@pytest.fixture
def case(shared):
    return lambda file: shared / "cases" / file


@pytest.mark.parametrize(
    ("file", "options", "term", "coefficient", "notice"),
    [
        ("one_typo.csv", {}, "age", 0.06305, "mended"),
        ("missing_7_9.csv", {}, "x", 0.7893, "mended"),
        ("missing_minus1_minus3.csv", {}, "x", 0.04077, "mended"),
        ("yes_no_999.csv", {}, "on_statin=Yes", -0.72457, "mended"),
        ("outcome_999.csv", {"positive": 1}, "on_statin=Yes", -0.72457, "mended"),
        ("outcome_999.csv", {}, "on_statin=Yes", -0.72457, "mended"),
        ("stata_missing.csv", {}, "age", 0.06191, "rows_dropped"),
        ("yes_no_initials.csv", {}, "on_statin=Yes", -0.73616, "mended"),
        ("number_codes.csv", {"categorical": ["race"]}, "race=2", 0.894, None),
        ("counts.csv", {"counts": "count"}, "dose", 0.766, None),
        ("names_prefixed.csv", {}, "age", 0.06247, "column_left_out"),
        ("merged_cells.xlsx", {}, "arm=placebo", 1.872, None),
        ("r_write_table_tab.txt", {}, "age", 0.06371, "column_left_out"),
        ("labelled.sav", {}, "stenosis", 0.04301, "rows_dropped"),
    ],
)
def test_coefficients(api, name, case, file, options, term, coefficient, notice):
    model = train(api, name, case(file), "died", **options)
    assert model["coefficients"][term] == pytest.approx(coefficient, rel=6e-4)
    assert notice is None or notice in notices(model)


def test_a_typo_does_not_widen_the_range(api, name, case):
    train(api, name, case("one_typo.csv"), "died")
    assert "age" in faults(predict(api, name, {"age": 630, "sbp": 130}))


@pytest.mark.parametrize("decimals", [8, 2, 0])
def test_age_twice(api, name, case, decimals):
    header, *rows = csv.reader(case("age_twice.csv").read_text().splitlines())
    rows = [[days, round(float(years), decimals), *rest] for days, years, *rest in rows]
    train(api, name, text([header, *rows]), "died")
    answer = ok(predict(api, name, {"age_days": 20_000, "sbp": 130}))
    assert answer["probability"] == pytest.approx(0.3032, abs=1e-4)


def test_zeros_that_hardly_matter_get_a_notice(api, name, case):
    model = train(api, name, case("zeros_and_one_99.csv"), "died")
    said = " ".join(notice["message"] for notice in model["notices"])
    assert ("is 0 in 83 rows" in said, "is 99 in 1 row" in said) == (True, True)
    assert model["data"]["rows_used"] == 300


def test_notices(api, name, case, shared):
    (remedy,) = notices(train(api, name, case("number_codes.csv"), "died"))["number_codes"][
        "remedies"
    ]
    assert remedy["options"] == {"categorical": ["race"]}
    assert (
        "96 rows"
        in notices(train(api, name, case("filtered_rows.xlsx"), "died"))["hidden_rows"]["message"]
    )
    framingham = train(api, name, shared / "data/framingham.csv", "TenYearCHD")
    assert "threshold_misses_events" in notices(framingham)
    rotterdam = train(api, name, shared / "data/rotterdam.csv", "death")
    assert "dtime" not in rotterdam["coefficients"]


def test_no_surname_is_stored(api, name, case):
    train(api, name, case("names_prefixed.csv"), "died")
    for part in ("export", "schema", "report"):
        assert "Haltalton" not in api.get(f"/models/{name}/{part}").text


def test_codes_keep_their_digits(api, name, case):
    model = train(api, name, case("codes_leading_zero.csv"), "died", categorical=["proc"])
    assert model["inputs"][-1]["levels"] == ["0117", "117", "3893", "9604"]

    file = case("codes_18_digits.csv")
    codes = sorted({line.rpartition(",")[2] for line in file.read_text().splitlines()[1:]})
    model = train(api, name := f"{name}2", file, "died", features=["dx"], categorical=["dx"])
    assert model["inputs"][0]["levels"] == codes
    numbers = list(map(int, codes))
    singly = [ok(predict(api, name, {"dx": code}))["probability"] for code in numbers]
    assert len(set(singly)) == 3
    for table in ({"columns": {"dx": numbers}}, {"rows": [{"dx": code} for code in codes]}):
        batch = ok(api.post("/predict/batch", json={"model": name, **table}))
        assert batch["probability"] == pytest.approx(singly)
    tensor = {"name": "dx", "datatype": "INT64", "shape": [3], "data": numbers}
    outputs = ok(api.post(f"/v2/models/{name}/infer", json={"inputs": [tensor]}))["outputs"]
    assert outputs[0]["data"] == pytest.approx(singly)
    assert "dx" in faults(predict(api, name, {"dx": numbers[-1] + 1}))
    assert ok(send_file(api, f"/models/{name}/evaluate", file))["n"] == 300


@pytest.mark.parametrize(
    ("file", "code", "words"),
    [
        ("counts.csv", "doubtful_data", "`count` may say how many patients"),
        ("negatives_in_brackets.csv", "mixed_column", "brackets"),
        ("small.arff", "unreadable_file", "ARFF"),
    ],
)
def test_refusals(api, case, file, code, words):
    reply = ok(send_file(api, "/train", case(file), target="died"), 422)
    assert (reply["code"], words in reply["detail"]) == (code, True)


def scored(api, name, file):
    reply = send_file(api, "/predict/file", file, model=name)
    assert reply.status_code == 200, reply.text
    return list(csv.DictReader(io.StringIO(reply.text)))


def test_repeated_headers_that_are_not_used(api, name, case):
    train(api, name, case("redcap_labels.csv"), "died")
    assert all(row["probability"] for row in scored(api, name, case("redcap_labels.csv")))


def test_scoring(api, name, case):
    train(api, name, case("stenosis.csv"), "died")
    in_percent = b"age,stenosis,on_statin\n60,90%,No\n"
    for file in (case("score_percent_cell.xlsx"), in_percent):
        assert "percentage" in scored(api, name, file)[0]["error"]
    assert (
        "Open the workbook"
        in scored(api, name, case("score_uncalculated_formula.xlsx"))[0]["error"]
    )
    (row,) = scored(api, name, case("score_unused_columns.parquet"))
    assert float(row["probability"]) == pytest.approx(0.853535, abs=1e-6)
    assert row["patient"] == "00000000-0000-0000-0000-000000000007"
    assert row["seen"] == "2023-11-15 03:43:20.000+05:30"
    rows = scored(api, name, case("score_short_row.csv"))
    assert [(row["id"], not row["error"]) for row in rows] == [
        ("1", True),
        ("2", False),
        ("3", True),
        ("4", False),
    ]

    train(api, name, case("stenosis.csv"), "died", inputs={"stenosis": {"unit": "%"}}, promote=True)
    for file in (case("score_percent_cell.xlsx"), in_percent):
        assert float(scored(api, name, file)[0]["probability"]) == pytest.approx(0.853535, abs=1e-6)


def test_scoring_says_what_it_passed_over(api, name):
    train(api, name, patients(), features=["age"])
    book = xlsx(
        [["Ward 3"], [], ["age", "bed"], *[[60, 1]] * 20, [], ["Checked by"]], [["old"], [70]]
    )
    headers = send_file(api, "/predict/file", book, model=name).headers
    assert (headers["X-Sheets-Skipped"], headers["X-Rows-Skipped"]) == ('["Sheet1"]', "[1, 25]")
    assert [n["code"] for n in json.loads(headers["X-Notices"])] == [
        "sheets_skipped",
        "rows_skipped",
    ]


def changed(**columns):
    """A CSV of patients, in which each of these columns is a function of the row and its number."""
    rows = [row | {k: f(row, i) for k, f in columns.items()} for i, row in enumerate(patients(400))]
    return text([list(rows[0]), *(row.values() for row in rows)])


TABLE = list(csv.reader(changed().splitlines()))
REFUSED = [
    ("doubtful_data", changed(age=lambda row, i: row["age"] * (i % 4 > 0)), {}),
    ("doubtful_data", changed(age=lambda row, i: row["age"] * (12 if i % 4 == 0 else 1)), {}),
    ("doubtful_data", "dose,y,n\n1,0,95\n1,1,5\n2,0,80\n2,1,20\n", {}),
    (
        "doubtful_data",
        changed(y=lambda row, i: ["Well", "Ill"][row["y"]] if i % 5 else "Unknown"),
        {"positive": "Ill"},
    ),
    ("mixed_column", changed(grade=lambda _, i: i % 4 if i % 9 else "other"), {}),
    ("mixed_column", changed(chol=lambda row, _: f"{row['chol']}%"), {}),
    ("positive_required", changed(y=lambda row, _: ["Well", "Ill"][row["y"]]), {}),
    ("invalid_target", changed(y=lambda row, i: row["y"] if i else 2), {}),
    ("stray_cell", changed(sex=lambda row, i: row["sex"] if i else "John Smith"), {}),
    ("identifying_column", changed(who=lambda _, i: f"P{i:05}"), {"categorical": ["who"]}),
    ("empty_column", changed(lab=lambda *_: None), {"features": ["age", "lab"]}),
    ("too_many_missing", changed(chol=lambda row, i: None if i % 3 else row["chol"]), {}),
    ("separation", changed(leak=lambda row, _: row["y"]), {"lambda": 0}),
    ("duplicate_header", changed().replace("chol", "age"), {}),
    ("ambiguous_number", "x;y\n" + "1.234;1\n987;0\n987;1\n1.234;0\n", {}),
    ("ambiguous_sheet", xlsx(TABLE, TABLE), {}),
]


@pytest.mark.parametrize(("code", "file", "options"), REFUSED, ids=[one[0] for one in REFUSED])
def test_every_remedy_trains(api, name, code, file, options):
    reply = ok(send_file(api, "/train", file, target="y", **options), 422)
    remedies = reply["errors"][0]["remedies"]
    assert (reply["code"], len(remedies) > 0) == (code, True)
    if code == "doubtful_data":
        (shown,) = ok(send_file(api, "/preview", file, target="y", **options))["problems"]
        assert (shown["code"], shown["remedies"]) == (code, remedies)
    for remedy in remedies:
        settled = merged(options, remedy["options"])
        for notice in train(api, name, file, **settled)["notices"]:
            for further in notice["remedies"]:
                train(api, name, file, **merged(settled, further["options"]))
