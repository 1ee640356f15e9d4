import csv

import pytest

from model_core.data.table import Table
from model_core.data.training_data import prepare_training
from model_core.options import TrainOptions
from model_core.scoring.predictor import Predictor
from model_core.training.pipeline import train_dataset
from service.ingest.format_options import FormatOptions
from service.ingest.scored_file import score_file


@pytest.fixture
def score(tmp_path):
    def run(text, y=(1, 0, 0, 0, 1, 1, 1, 0), **options):
        table = Table.of({"x": [0] * 4 + [1] * 4, "y": y})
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
    header, row = score("id,x\n1,NA\n", y=list("aabcabcc"), missing="impute", kind="softmax")
    result = dict(zip(header, row, strict=True))
    assert [float(result[f"probability_{c}"]) for c in "abc"] == pytest.approx([0.5, 0.25, 0.25])
    assert (result["label"], result["warnings"]) == ("a", "`x` was missing, and was imputed.")
