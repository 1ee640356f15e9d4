import pytest

from model_core.errors import InvalidInput
from model_core.options import TrainOptions
from model_core.training.pipeline import train_dataset
from model_core.training.preview import preview


@pytest.mark.parametrize(
    ("cells", "positive", "classes", "first"),
    [
        ([1.0, 0.0], None, (0, 1), [1, 0]),
        ([1, -1], None, (-1, 1), [1, 0]),
        ([True, False], None, (False, True), [1, 0]),
        (["Yes", "No", "yes ", "Yes", "unknown"], None, ("No", "Yes"), [1, 0]),
        (["present", "absent"], None, ("absent", "present"), [1, 0]),
        (["disease", "healthy"], "Disease", ("healthy", "disease"), [1, 0]),
        ([1, 2], "1", (2, 1), [1, 0]),
        ([0, 1], 0, (1, 0), [1, 0]),
        ([3, 0, 1], [1, 2, 3], (0, 1), [1, 0]),
        (["b", "a", "c"], "b", (0, 1), [1, 0]),
        (["b", "a", "c"], None, ("a", "b", "c"), [1, 0]),
    ],
)
def test_classes(table, prepare, cells, positive, classes, first):
    dataset = prepare(table(y=cells), positive=positive)
    assert repr(dataset.outcome.classes) == repr(classes)
    assert dataset.sample.y[:2].tolist() == first


@pytest.mark.parametrize(
    ("cells", "options", "code"),
    [
        (["disease", "healthy"], {}, "positive_required"),
        ([1, 2], {}, "positive_required"),
        ([0, 1, 2], {"kind": "binary"}, "positive_required"),
        (["none", "mild", "severe"], {"positive": ["mild", "sevre"]}, "invalid_option"),
        ([0, 1], {"positive": [0, 1]}, "one_class"),
        ([1], {}, "one_class"),
        ([0.37 * i for i in range(200)], {}, "invalid_target"),
        ([f"Zebulon {i}" for i in range(200)], {}, "invalid_target"),
        (["yes", "no"] * 50 + ["Zebulon"], {}, "stray_cell"),
        (["yes", "no"] * 50 + ["yse"], {}, "invalid_target"),
        ([0, 1] * 50 + ["Zebulon"], {}, "mixed_column"),
    ],
)
def test_refusals(table, prepare, cells, options, code):
    with pytest.raises(InvalidInput) as caught:
        prepare(table(y=cells), **options)
    assert caught.value.code == code
    assert "Zebulon" not in repr(caught.value)
    problems = preview(table(y=cells), TrainOptions(target="y", **options)).problems
    assert problems[0].code == code


def test_grades_get_a_notice(table, prepare):
    assert "[1, 2, 3, 4]" in prepare(table(y=range(5))).notices[0].message


def test_preview_before_an_outcome_is_chosen(table):
    shown = preview(table(grade=[0, 1, 2, None], id=range(200)), TrainOptions(target=""))
    _, _, grade, identifier = shown.columns
    assert (grade.type, grade.levels, grade.max, grade.missing) == (
        "number",
        ("0", "1", "2"),
        2,
        30,
    )
    assert (identifier.role, identifier.reason, identifier.max) == ("left_out", "identifier", None)
    assert (shown.terms, shown.data.rows_used, shown.problems) == (3, 90, ())


def test_evaluation_accounts_for_every_row(table, prepare, prepare_for):
    options = TrainOptions(target="y", validation="none")
    model = train_dataset(prepare(table(sex=["F", "M"])), options)
    other = table(
        6,
        age=[50, 630, None, 50, 50, 90],
        SEX=[" m", "F", "F", "X", "F", "F"],
        y=["yes", 0, 0, 1, None, False],
    )
    dataset = prepare_for(other, model, ["sex"])
    causes = ["missing_outcome", "missing_input", "out_of_range", "invalid_input"]
    assert dataset.flow.dropped == dict.fromkeys(causes, 1)
    assert (dataset.values.tolist(), dataset.sample.y.tolist()) == ([[50, 90], [1, 0]], [1, 0])
    assert [notice.code for notice in dataset.notices] == ["rows_dropped", "extrapolated"]
    with pytest.raises(InvalidInput, match="must be one of `0`, `1`"):
        prepare_for(table(sex=["F"], y=[0, 2]), model)
    with pytest.raises(InvalidInput, match="no column for `sex`"):
        prepare_for(table(), model)
