"""Workbooks as they are shown, statistics programs' files, and formats that are only named."""

import gzip
import io
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlwt

import riskserve
from model_core.errors import InvalidInput
from tests.calls import patients
from tests.service.ingest.writers import saved, xlsx

ROWS = [["age", "share", "y"], *([40 + i, i / 50, i % 3 % 2] for i in range(30))]


def train(table, **options):
    return riskserve.train(table, "y", validation="none", **options)


def refusal(table, **options):
    with pytest.raises(InvalidInput) as caught:
        train(table, **options)
    return caught.value


def edited(change):
    book = openpyxl.load_workbook(io.BytesIO(xlsx(ROWS)))
    change(book.active)
    return saved(book.save)


def test_percentages_and_hidden_rows_in_both_kinds_of_workbook(read):
    def show(sheet):
        sheet.row_dimensions[3].hidden = sheet.row_dimensions[4].hidden = True
        sheet.column_dimensions["A"].hidden = True
        for age, share, _ in sheet.iter_rows():
            age.number_format, share.number_format = '0"%"', "0.0%"

    old = xlwt.Workbook()
    sheet = old.add_sheet("data")
    styles = [xlwt.easyxf(num_format_str=code) for code in ('0"%"', "0.0%", "0")]
    for i, row in enumerate(ROWS):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell, styles[j])
    sheet.row(2).hidden = sheet.row(3).hidden = sheet.col(0).hidden = True
    for table in map(read, (edited(show), saved(old.save))):
        assert table.frame.row(7) == (47, "14%", 1)
        assert (table.reading.hidden_rows, table.reading.hidden_columns) == (2, 1)
        assert "percentage" in refusal(table).message


def test_a_formula_with_no_result_matters_only_where_it_is_used(read):
    table = read(edited(lambda sheet: sheet.cell(5, 2, "=A5/100")))
    error = refusal(table, missing="impute")
    assert (error.code, error.problems[0].row) == ("uncalculated_formula", 5)
    assert train(table, exclude=["share"]).data.rows_used == 30


def test_merged_cells_hold_their_value_but_titles_and_notes_do_not(read):
    def merge(sheet):
        sheet.insert_rows(1)
        sheet["A1"], sheet["A34"] = "Heart clinic", "Exported in May"
        for cells in ("A1:C1", "A3:A5", "A34:C34"):
            sheet.merge_cells(cells)

    table = read(edited(merge))
    assert table.frame["age"][:4].cast(int).to_list() == [40, 40, 40, 43]
    assert (table.frame.height, table.reading.skipped_rows) == (30, (1, 34))


def test_other_sheets_are_named_as_passed_over(read):
    table = read(xlsx([["Code book"], ["age in years"]], ROWS, []))
    assert table.reading.skipped_sheets == {1: "Sheet"}
    assert "sheet 1." in train(table).notices[0].message


@pytest.mark.parametrize("kind", ["sav", "zsav", "por", "dta", "old dta", "xport"])
def test_statistics_programs_files(read, tmp_path, kind):
    plain = pd.DataFrame(patients()).assign(smoker=lambda t: t.smoker * 1.0)
    plain.loc[:19, "chol"] = np.nan
    coded = plain.assign(sex=(plain.sex == "M") + 1)
    labels = {"variable_value_labels": {"sex": {1: "F", 2: "M"}, "y": {0: "Well", 1: "Ill"}}}
    path = tmp_path / "file"
    if kind in ("sav", "zsav"):
        missing = {"missing_ranges": {"chol": [{"lo": 200.01, "hi": 200.09}]}}
        coded = coded.fillna(200.05)
        about = {"column_labels": {"age": "Age at entry"}, "compress": kind == "zsav"}
        pyreadstat.write_sav(coded, path, **labels, **missing, **about)
    elif "dta" in kind:
        coded["chol"] = coded.chol.astype(object).fillna("a")
        version = 10 if kind == "old dta" else 15
        pyreadstat.write_dta(
            coded, path, version=version, missing_user_values={"chol": ["a"]}, **labels
        )
    else:
        getattr(pyreadstat, f"write_{kind}")(plain, path)
    model = train(read(path.read_bytes()))
    got = {name.lower(): value for name, value in model.coefficients().items()}
    assert got == pytest.approx({k.lower(): v for k, v in train(plain).coefficients().items()})
    assert model.inputs[0].description == ("Age at entry" if "sav" in kind else None)
    # A model that knows the codes takes the labelled file too.
    if "sav" in kind:
        by_code = train(plain.assign(sex=coded.sex))
        assert riskserve.evaluate(by_code, read(path.read_bytes())).n == 280
    with pytest.raises(InvalidInput, match=r"damaged|no rows"):
        read(path.read_bytes()[:150])


@pytest.mark.parametrize("delimiter", ["\t", " ", ","])
@pytest.mark.parametrize("quote", ['"', ""])
def test_row_names_from_r_are_skipped(read, delimiter, quote):
    lines = [[f"{quote}{name}{quote}" for name in ROWS[0]]]
    lines += [[f"{quote}{i}{quote}", *map(str, row)] for i, row in enumerate(ROWS[1:], 1)]
    table = read("\n".join(map(delimiter.join, lines)))
    assert table.frame.select(ROWS[0]).cast(float).rows() == list(map(tuple, ROWS[1:]))


def test_a_stray_delimiter_in_every_row_is_no_row_name(read):
    with pytest.raises(InvalidInput, match="has 4 cells"):
        read("id,chol,y\n" + "".join(f"{i},5,{i},1\n" for i in range(1, 9)))


def test_a_title_with_spaces_is_no_table(read):
    assert read("Heart clinic\nExported 2024\n\nage,y\n" + "60,1\n" * 9).frame.columns == [
        "age",
        "y",
    ]


def zipped(member):
    def save(out):
        with zipfile.ZipFile(out, "w") as archive:
            archive.writestr(member, "a,y")

    return saved(save)


def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("create table t (a)")
        return connection.serialize()


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (b"%PDF-1.7\n1 0 obj", "PDF"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(40), "picture (PNG"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF\0\x01" + bytes(40), "picture"),
        (bytes(128) + b"DICM\x02\0", "DICOM"),
        (database(), "SQLite"),
        (gzip.compress(b"X\n\0\0\0\x03\0\x04"), "R data"),
        (b"ARROW1\0\0\xff\xff", "Feather"),
        (b"% notes\n@RELATION heart\n@attribute a numeric", "ARFF"),
        (b"MSH|^~\\&|LAB|", "HL7"),
        ("<?xml version='1.0'?><a/>".encode("utf-16"), "XML"),
        (zipped("word/document.xml"), "Word"),
        (zipped("content.xml"), "ods"),
        (zipped("export.csv"), "zip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_named(read, data, name):
    with pytest.raises(InvalidInput) as caught:
        read(data)
    assert (caught.value.code, name in caught.value.message) == ("unreadable_file", True)


@pytest.mark.parametrize("header", ["BMI", "ID", "MZ", "GIF8", "P1"])
def test_a_header_is_no_signature(read, header):
    assert read(f"{header};y\n1;0\n2;1\n").frame.columns == [header, "y"]
