import csv
import gzip
import io
import json
import zipfile

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model_core.data.training_data import prepare_training
from model_core.errors import InvalidInput, LimitExceeded
from model_core.options import TrainOptions
from model_core.training.preview import preview
from tests.service.ingest.writers import frame, saved, text, xls, xlsx


def on_a_page(rows):
    moved = [["", *row[:2], "", *row[2:]] for row in rows]
    return [["Heart clinic"], ["Exported", 2024], [], *moved[:9], [], *moved[9:], [], ["The end"]]


FORMS = {
    "tabs": lambda rows: text(rows, "\t", missing="NA"),
    "semicolons": lambda rows: text(rows, ";", "\r\n", ",", "N/A"),
    "quoted decimal commas": lambda rows: text(rows, decimal=","),
    "sep line": lambda rows: "sep=|\n" + text(rows, "|", missing="."),
    "carriage returns": lambda rows: text(rows, end="\r", quoting=csv.QUOTE_ALL),
    "spaces": lambda rows: text(rows, missing="null").replace(",", " , "),
    "trailing delimiters": lambda rows: text(rows[:1]) + text(rows[1:]).replace("\n", ",\n"),
    "bom": lambda rows: text(rows).encode("utf-8-sig"),
    "utf-16": lambda rows: text(rows, "\t").encode("utf-16"),
    "gzip": lambda rows: gzip.compress(text(rows, missing="?").encode()),
    "page": lambda rows: text(on_a_page(rows)),
    "xlsx": lambda rows: xlsx([["Read me"]], on_a_page(rows)),
    "xls": lambda rows: xls(on_a_page(rows)),
    "parquet": lambda rows: saved(frame(rows).write_parquet),
    "json lines": lambda rows: frame(rows).write_ndjson(),
    "json list": lambda rows: json.dumps(frame(rows).to_dicts(), indent=1),
}


@pytest.fixture(scope="module", params=["made up", "heart_cleveland.csv", "saheart.csv"])
def rows(request):
    if request.param.endswith(".csv"):
        path = request.getfixturevalue("shared") / "data" / request.param
        table = pl.read_csv(path, null_values="?", infer_schema_length=None)
        return [table.columns, *map(list, table.rows())]
    body = [[40 + i % 31, 4 + i % 17 / 4, ["F", "M"][i % 2], int(i % 3 > 0)] for i in range(150)]
    body[120][1] = body[130][2] = None
    return [["age", "chol", "sex", "y"], *body]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_dataset(read, rows, form):
    options = TrainOptions(target=rows[0][-1])
    clean = prepare_training(read(text(rows)), options)
    other = prepare_training(read(FORMS[form](rows)), options)
    np.testing.assert_array_equal(other.values, clean.values)
    np.testing.assert_array_equal(other.sample.y, clean.sample.y)
    for part in ("inputs", "outcome", "flow"):
        assert getattr(other, part) == getattr(clean, part)
    passed_over = {"page": ["rows"], "xls": ["rows"], "xlsx": ["rows"]}.get(form, [])
    of_file = ["file_encoding"] if form == "utf-16" else [f"{what}_skipped" for what in passed_over]
    assert [notice.code for notice in other.notices[: len(of_file)]] == of_file
    assert other.notices[len(of_file) :] == clean.notices


@pytest.mark.parametrize("repeats", [1, 400])
@pytest.mark.parametrize(
    ("encoding", "header", "level"),
    [
        ("cp1252", "Größe", "männlich"),
        ("cp1252", "âge", "fumé"),
        ("cp1252", "µmol", "a"),
        ("cp1252", "temp °C", "a"),
        ("cp1252", "site", "São Paulo"),
        ("gbk", "肌酐(μmol/L)", "a"),
        ("utf-8", "x", "élevé"),
        ("gbk", "收缩压", "男性"),
        ("gbk", "胆固醇", "a"),
        ("utf-8", "возраст", "да"),
        ("utf-8", "âge", "a"),
        ("utf-16", "年龄", "é"),
    ],
)
def test_encodings(read, encoding, header, level, repeats):
    table = read((f"{header},sex,y\n" + f"61,{level},1\n52,b,0\n" * repeats).encode(encoding))
    assert (table.frame.columns[0], table.frame[0, 1]) == (header, level)


@pytest.mark.parametrize(("encoding", "level"), [("cp1252", "Zürich"), ("utf-8", "élevé")])
def test_encoding_shown_by_one_late_cell(read, encoding, level):
    table = read(("x,site\n" + "61,a\n" * 250_000 + f"52,{level}\n7,b").encode(encoding))
    assert table.frame[-2, 1] == level


@pytest.mark.parametrize("level", ["北京", "男"])
def test_an_encoding_that_may_be_misjudged_is_named_and_can_be_set(read, level):
    data = ("x,site,y\n" + f"61,{level},1\n52,b,0\n58,b,1\n" * 400).encode("gbk")
    guessed = read(data)
    notice = prepare_training(guessed, TrainOptions(target="y")).notices[0]
    assert notice.code == "file_encoding"
    assert f"`{guessed.reading.encoding}`" in notice.message
    assert read(data, encoding="gbk").frame[0, 1] == level


@pytest.mark.parametrize("options", [{}, {"encoding": "utf-8"}])
def test_bytes_that_do_not_fit_the_encoding_are_refused(read, options, monkeypatch):
    monkeypatch.setattr("service.ingest.text._EXAMINED_BYTES", 200_000)
    with pytest.raises(InvalidInput, match="`encoding`"):
        read("x,site\n1,é\n".encode() + b"61,a\n" * 50_000 + "2,é\n".encode("cp1252"), **options)


@pytest.mark.parametrize("block_bytes", [1, 50, 700])
def test_blocks_join_up(read, monkeypatch, block_bytes):
    rows = [["a", "b", "note", "y"]]
    rows += [[i / 4, i / 2, "two\nlines" if i % 7 else "one", i % 2] for i in range(140)]
    rows[120][0], rows[130][1] = None, "?"
    monkeypatch.setattr("service.ingest.text._BLOCK_BYTES", block_bytes)
    table = read(text(rows))
    assert table.matrix is not None
    a, b, note, y = zip(*rows[1:], strict=True)
    assert table.frame.fill_nan(None).rows() == list(zip(a, map(str, b), note, y, strict=True))


@pytest.mark.parametrize("features", [None, ["b"], ["c", "a"], ["a", "c"], ["sex", "c", "b"]])
@pytest.mark.parametrize("highest", [None, 7])
def test_training_leaves_the_table_as_it_was(read, features, highest):
    rows = [[i + 0.5, i * i, i % 2, -i / 4, "FM"[i > 3]] for i in range(10)]
    source = frame([["a", "b", "y", "c", "sex"], *rows])
    table = read(source.write_csv())
    options = TrainOptions(target="y", features=features, inputs={"a": {"max": highest}})
    dataset = prepare_training(table, options)
    expected = source.with_columns(pl.col("sex") == "M").select(s.name for s in dataset.inputs)
    np.testing.assert_array_equal(dataset.values.T, expected.to_numpy()[dataset.rows - 2])
    assert table.frame.rows() == source.rows()


@pytest.mark.parametrize(
    ("data", "code", "row"),
    [
        ("age,chol,y\n60,5,2,1\n", "ragged_rows", 2),
        ("Title\n\nage,chol,y\n60,5,1\n\n61,1\n", "ragged_rows", 6),
        ("age,chol,y\n" + "60,5,1\n" * 300 + "60,5,2,\n", "ragged_rows", 302),
        ("age,chol,y\n" + "60,5,1\n" * 300 + "60,5,2,\n60,1\n", "ragged_rows", 302),
        ('a,b,y\n"x,\ny",5,1\n"x,y",1\n', "ragged_rows", 3),
        ('age,who\n60,"Zebulon\n61,b\n', "bad_quote", 2),
        ("age,y,age\n1,0,3\n2,1,4\n", "duplicate_header", None),
        ("Zebulon,63,1\nAnn,52,0\n", "no_header", None),
        ("who,age,y\nZebulon,60,1\nAnn,52,0\nTotal,112,1\n", "total_row", 4),
        ("x;y\n1.234;1\n987;0\n", "ambiguous_number", 2),
        ('x,y\n"1,234",1\n987,0\n', "ambiguous_number", 2),
        ("x,y\n" + "1.5,1\n2.5,0\n" * 200 + "<0.01,1\n", "mixed_column", 402),
        ('{"y": 1}\n{"y": Zebulon}\n', "unreadable_file", 2),
        ("age,y\n", "no_rows", None),
        ("", "no_rows", None),
        (b"PK\x03\x04Zebulon", "unreadable_file", None),
        (b"\x1f\x8bZebulon", "unreadable_file", None),
    ],
)
def test_refusals(read, data, code, row):
    with pytest.raises(InvalidInput) as caught:
        prepare_training(read(data), TrainOptions(target="y"))
    assert (caught.value.code, caught.value.problems[0].row) == (code, row)
    assert "Zebulon" not in repr(caught.value)


@pytest.mark.parametrize(
    ("data", "decimal", "first"),
    [
        ("x;y\n5,20;1\n6;0\n", None, 5.2),
        ("x;y\n1.234;1\n987;0\n", ",", 1234),
        ("x;y\n1.234;1\n987;0\n", ".", 1.234),
        ("x;z;y\n1.234;0,5;1\n987;2;0\n", None, 1234),
        ("x;y\n" + "1,234;1\n987;0\n" * 200 + "0,5;1\n", None, 1.234),
        ('x,z,y\n"1,234",0.5,1\n987,2,0\n', None, 1234),
        ("x,y\n1.234,1\n987,0\n", None, 1.234),
        ('x,y\n"1,234",1\n987,0\n', ",", 1.234),
    ],
)
def test_decimal_marks(read, data, decimal, first):
    dataset = prepare_training(read(data, decimal=decimal), TrainOptions(target="y"))
    assert dataset.values[0, 0] == first


@pytest.mark.parametrize("header", ["a,b,y", "x^2,b,y", "sep=,\r\na,b,y"])
def test_large_files(read, header):
    body = '\r\n1.5,"p,q",1\r\nNA,r,0' * 60_000
    table = read(header + body)
    assert (table.frame.shape, table.frame.row(-2)[1]) == ((120_000, 3), "p,q")
    with pytest.raises(InvalidInput, match=r"has 2 cells.*row 120002"):
        read(header + body + "\r\n1,2")


def test_a_header_may_also_be_a_level(read):
    assert read("smoker,y\n" + "smoker,yes\nnon-smoker,no\n" * 9).frame.columns == ["smoker", "y"]


def test_an_endless_line_is_refused(read):
    with pytest.raises(LimitExceeded):
        read("," * 9_000_000)


def test_zero_cholesterol_is_doubted(read, shared):
    table = read((shared / "data" / "heart_va.csv").read_bytes())
    with pytest.raises(InvalidInput, match="`chol` is 0 in 49 rows") as caught:
        prepare_training(table, TrainOptions(target="num", features=["age", "chol"]))
    assert caught.value.code == "doubtful_data"


def test_two_tables_need_a_choice_of_sheet(read):
    book = xlsx([["a", "y"], [1, 0]], [["b", "y"], [1, 0]])
    with pytest.raises(InvalidInput, match="`sheet`"):
        read(book)
    assert (
        read(book, sheet=2).frame.columns == read(book, sheet="sheet1").frame.columns == ["b", "y"]
    )


def test_files_that_would_swell_are_refused(read, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    with pytest.raises(LimitExceeded):
        read(saved(book.save))

    monkeypatch.setattr("service.ingest.refusals.MAX_FILE_BYTES", 100_000)
    archive = io.BytesIO(xlsx([["a"], [1]]))
    with zipfile.ZipFile(archive, "a", zipfile.ZIP_DEFLATED) as members:
        members.writestr("xl/worksheets/sheet2.xml", " " * 200_000)
    for data in (
        archive.getvalue(),
        xlsx([["x" * 30_000]] * 100),
        gzip.compress(b"1,2\n" * 50_000),
        saved(pl.DataFrame({"a": ["x" * 1000] * 1000}).write_parquet),
        saved(pl.select(a=pl.repeat(True, 10_000_001)).write_parquet),
    ):
        assert len(data) < 100_000
        with pytest.raises(LimitExceeded):
            read(data)


PIECES = [*',,,;\n\n\r"" \t01.', "\r\n", "y", "a", "NA", "é", "\ufeff", "1,234", "{", "sep=;\n"]


@settings(max_examples=400)
@given(st.binary(max_size=60) | st.lists(st.sampled_from(PIECES), min_size=8).map("".join))
def test_any_bytes_are_read_or_refused(read, data):
    try:
        table = read(data)
    except InvalidInput:
        return
    assert preview(table, TrainOptions(target="y")).data.rows_read == table.frame.height


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*',,\n"x 5', '"a,b"', "\n1,2,3\n", "\r\n", "\r"])).map("".join))
def test_accepted_cells_are_those_of_the_csv_module(read, body):
    top = "a,b,c\n" + "1,2,3\n" * 120
    try:
        table = read(top + body, verbatim=True)
    except InvalidInput:
        return
    if any(fault.code == "bad_quote" for fault in table.faults):
        with pytest.raises(csv.Error):
            list(
                csv.reader(io.StringIO(top + body, newline=""), skipinitialspace=True, strict=True)
            )
        return
    expected = list(csv.reader(io.StringIO(top + body, newline=""), skipinitialspace=True))
    faulty = {number for fault in table.faults for number in fault.rows}
    for number, row in zip(table.rows[120:], table.frame[120:].rows(), strict=True):
        if number in faulty:
            assert len(expected[number - 1]) != 3
            continue
        assert [(cell or "").strip() for cell in row] == [c.strip() for c in expected[number - 1]]


@pytest.mark.parametrize("form", ["xlsx", "xls", "parquet", "gzip"])
def test_damaged_files_are_read_or_refused(read, form):
    whole = FORMS[form]([["a", "b", "y"], *([i, "x", i % 2] for i in range(12))])
    rng, refused = np.random.default_rng(0), 0
    for _ in range(40):
        data = bytearray(whole)
        data[rng.integers(len(data))] ^= 0x55
        try:
            read(bytes(data))
        except InvalidInput:
            refused += 1
    assert refused
