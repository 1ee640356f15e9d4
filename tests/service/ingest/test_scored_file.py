import csv

import pytest

from model_core.data.table import Table
from model_core.data.training_data import prepare_training
from model_core.errors import InvalidInput
from model_core.options import TrainOptions
from model_core.scoring.predictor import Predictor
from model_core.training.pipeline import train_dataset
from service.ingest.format_options import FormatOptions
from service.ingest.scored_file import score_file


@pytest.fixture
def score(tmp_path):
    def run(text, y=(1, 0, 0, 0, 1, 1, 1, 0), more=None, **options):
        table = Table.of({"x": [0] * 4 + [1] * 4, "y": y} | (more or {}))
        options = TrainOptions(target="y", validation="none", **options)
        predictor = Predictor(train_dataset(prepare_training(table, options), options))
        (tmp_path / "in").write_text(text)
        score_file(tmp_path / "in", FormatOptions(), predictor, tmp_path / "out")
        with (tmp_path / "out").open(newline="") as file:
            return list(csv.reader(file))

    return run


def test_rows_and_cells_are_kept(score):
    header, good, bad, empty = score("mrn;X;label\n007;1,0;a\n008;maybe;b\n009;;c\n")
    assert header == ["mrn", "X", "label_original", "probability", "label", "error", "warnings"]
    assert good[:3] + good[4:] == ["007", "1,0", "a", "1", "", ""]
    assert float(good[3]) == pytest.approx(0.75)
    assert bad[:5] == ["008", "maybe", "b", "", ""]
    assert "`x` must be" in bad[5]
    assert "`x` is missing" in empty[5]


def test_no_text_can_run_as_a_formula(score):
    cells = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "-2.5", "-1e3", "plain"]
    rows = score("=cmd,x\n" + "".join(f"{cell},1\n" for cell in cells))
    assert [row[0] for row in rows] == ["'=cmd", *("'" + cell for cell in cells[:5]), *cells[5:]]


def test_several_classes_and_imputation(score):
    header, row = score(
        "id,x,z\n1,NA,3\n", list("aabcabcc"), {"z": [3] * 8}, missing="impute", kind="softmax"
    )
    result = dict(zip(header, row, strict=True))
    assert [float(result[f"probability_{c}"]) for c in "abc"] == pytest.approx([0.5, 0.25, 0.25])
    assert (result["label"], result["warnings"]) == ("a", "`x` was missing, and was imputed.")


def test_every_row_comes_back(score):
    header, *rows = score("id,x,id\nP1,1,a\nP2\nP3,1,b,c\n\nP4,,\nTotal,2,\n")
    assert header[:3] == ["id", "x", "id"]
    assert [row[:3] for row in rows] == [
        ["P1", "1", "a"],
        ["P2", "", ""],
        ["P3", "1", "b,c"],
        ["P4", "", ""],
        ["Total", "2", ""],
    ]
    causes = ["", "has 1 cell,", "has 4 cells", "`x` is missing", "a total"]
    assert all(cause in row[5] for cause, row in zip(causes, rows, strict=True))
    assert [bool(row[3]) for row in rows] == [True, False, False, False, False]


def test_a_bad_json_line_spoils_no_other(score):
    lines = ['{"x": 1, "tags": ["a"]}', '{"x": 1, "tags', '{"x": [1]}', '{"x": 0}']
    _, *rows = score("\n".join(lines))
    assert [bool(row[2]) for row in rows] == [True, False, False, True]
    assert rows[0][1] == '["a"]'
    assert "valid JSON" in rows[1][4]
    assert "not a list" in rows[2][4]


def test_an_input_under_two_headers_is_ambiguous(score):
    with pytest.raises(InvalidInput, match="Columns 1 and 2 are named `x`"):
        score("x,x\n1,0\n")


def test_an_open_quote_swallows_no_row(score):
    _, *rows = score('who,x\n"Al,1\nBo,0\n"Cy" jr,1\n"Di\nEd",1\n')
    assert [(row[0], "quote" in row[4]) for row in rows] == [
        ('"Al', True),
        ("Bo", False),
        ('"Cy" jr', True),
        ("Di\nEd", False),
    ]
