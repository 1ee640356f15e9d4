import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model_core.data.table import Table
from model_core.data.training_data import prepare_training
from model_core.errors import InvalidInput
from model_core.options import TrainOptions
from model_core.training.preview import preview

MARKER = "Zebulon Quixote"
NAMES = [MARKER, *(f"{a}ina {b}berg" for a in "ABCDEF" for b in "GHKLM")]
MEASURED = [round(100 + 1.37 * i, 2) for i in range(60)]


def notices(dataset, code):
    return [name for notice in dataset.notices if notice.code == code for name in notice.columns]


@pytest.mark.parametrize(
    ("cells", "kind", "levels"),
    [
        ([0, 1.0], "boolean", ("0", "1")),
        ([True, False, None], "boolean", ("false", "true")),
        (["Yes", "No", "yes ", "Yes", "NO", "No", "NA"], "boolean", ("No", "Yes")),
        ([True, 0, "yes", False], "boolean", ("false", "true")),
        (["yes", "no", "unknown"], "category", ("no", "unknown", "yes")),
        ([0], "number", ()),
        (["1", 2.5, "?", 7], "number", ()),
        (["b", " B", "a", "b", "?"], "category", ("a", "b")),
        (["None", "Light", "Heavy"], "category", ("Heavy", "Light", "None")),
        (["NA", *["EU", "AS"] * 9], "category", ("AS", "EU", "NA")),
        (["NA", *["M", "F"] * 9], "category", ("F", "M")),
        (["-", "+", "++"], "category", ("+", "++", "-")),
        (["1", "2a", "2b", "3"], "category", ("1", "3", "2a", "2b")),
        (["40-49", "50-59"], "category", ("40-49", "50-59")),
    ],
)
def test_types(table, prepare, cells, kind, levels):
    spec = prepare(table(x=cells)).inputs[1]
    assert (spec.type, spec.levels) == (kind, levels)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "2,000", "\N{MINUS SIGN}3"], [1234.5, 2000, -3]),
        (["1.234,5", "2.000", "5,20"], [1234.5, 2000, 5.2]),
        (["1\N{NO-BREAK SPACE}234,5", "1'000", " 7 "], [1234.5, 1000, 7]),
        ([1.234, "7", "8"], [1.234, 7, 8]),
    ],
)
def test_number_spellings(table, prepare, cells, numbers):
    assert prepare(table(x=cells)).values[1, :3].tolist() == numbers


@pytest.mark.parametrize("stray", ["<0.01", "120/80", "5 mg", MARKER, True, float("inf"), 1e308])
def test_stray_cell_among_numbers_is_refused_by_row(table, prepare, stray):
    with pytest.raises(InvalidInput, match="missing_values") as caught:
        prepare(table(x=[*MEASURED, stray]))
    assert [(p.field, p.index) for p in caught.value.problems] == [("x", 60)]
    assert MARKER not in repr(caught.value)


@pytest.mark.parametrize(
    "cells",
    [[f"{100 + i}/80" for i in range(40)], ["<0.01"] * 90 + MEASURED[:30], ["<0.01"] * 9 + [0.5]],
)
def test_measurements_never_become_categories(table, prepare, cells):
    with pytest.raises(InvalidInput, match="plain number"):
        prepare(table(x=cells))


@pytest.mark.parametrize(
    ("name", "cells", "rows"),
    [
        ("id", range(1000), 120),
        ("PatientID", range(100, 130), 120),
        ("MRN", [f"A{i}" for i in range(9)], 9),
        ("row.names", range(1, 200), 8),
        ("", range(200), 120),
        ("visit_number", range(9000, 9030), 120),
        ("no", range(1, 200), 8),
        ("ref_a", range(1, 200), 120),
        ("acct", [7_000_003 + 7919 * i for i in range(200)], 120),
        ("who", NAMES, 120),
        ("who", NAMES, 6),
        ("who", ["John Smith", "Mary Jones", MARKER], 120),
        ("Patient name", NAMES[:2], 120),
        ("code_a", [f"P{i:04}" for i in range(30)], 120),
        ("seen", ["2024-01-31", "2024-02-01"], 120),
        ("seen", ["31/01/2024 10:15", "3 Feb 2024"], 120),
        ("seen", [f"{day}.01.2024" for day in range(1, 30)], 120),
        ("seen", [45300, 45312, 45400], 120),
        ("seen", [20240131, 20231201], 120),
        ("notes", [f"{MARKER} rang", None, "fine"], 120),
        ("dem_last_name", ["Alton", "Barson", "Kinley"], 120),
        ("v7", [f"{a}{b}son" for a in "ABCDEF" for b in "aeiou"], 120),
        ("story", [f"{MARKER} came in for visit {i}" for i in range(200)], 120),
    ],
)
def test_left_out(table, prepare, name, cells, rows):
    data = table(rows, **{name: cells})
    dataset = prepare(data)
    assert [spec.name for spec in dataset.inputs] == ["age"]
    assert notices(dataset, "column_left_out") == [name or "column_3"]
    assert MARKER not in preview(data, TrainOptions(target="y")).model_dump_json()


@pytest.mark.parametrize(
    ("name", "cells", "rows"),
    [
        ("chol", range(150, 400), 120),
        ("marker", [0.1 * i for i in range(200)], 120),
        ("thrombocytes", [150_000 + 1000 * i for i in range(200)], 120),
        ("ID", [0, 1], 120),
        ("PT", [11, 12, 14], 120),
        ("drug_name", ["aspirin", "statin", "placebo"], 120),
        ("site", [f"{letter}ton Hospital" for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"], 260),
        ("icd", [f"I{i}" for i in range(10, 50)], 400),
        ("pain", ["Typical Angina", "Atypical Angina", "No Pain"], 6),
        ("sex", ["F", "M"], 4),
        ("visit_number", [1, 2, 3, 4], 120),
        ("lesion_number", [2, 5, 3, 7, 9, 4], 6),
        ("patient", ["inpatient", "outpatient", "day case"], 120),
        ("study_code", ["A", "B", "C"], 120),
        ("address", ["urban", "rural"], 120),
        ("hours", range(200), 120),
    ],
)
def test_kept(table, prepare, name, cells, rows):
    assert prepare(table(rows, **{name: cells})).inputs[1].name == name


@pytest.mark.parametrize("option", ["features", "categorical", "subgroups"])
def test_names_are_refused_when_asked_for(table, prepare, option):
    with pytest.raises(InvalidInput) as caught:
        prepare(table(who=NAMES), **{option: ["who"]})
    assert caught.value.code == "identifying_column"
    assert MARKER not in repr(caught.value)


PAIN = ["Typical Angina", "Atypical Angina", "No Pain"]
RACE = ["White", "Black", "Asian"]


@pytest.mark.parametrize(
    ("usual", "stray"),
    [
        (["F", "M"], MARKER),
        (["F", "M"], MARKER.lower()),
        (["yes", "no"], "Quixote"),
        (["男", "女"], "王小明"),
        (PAIN, MARKER),
        (PAIN, "QUIXOTE, Z."),
        (RACE, "john smith"),
        (RACE, "Ana Petrovic"),
        (RACE, "Xavier van der Berg"),
        (RACE, f"ask {MARKER}"),
        (RACE, "MRN 4471902"),
        (RACE, "zq@example.org"),
        (RACE, "1961-03-04"),
        (RACE, "would not say, ring the daughter on monday"),
    ],
)
@pytest.mark.parametrize("column", ["x", "y"])
def test_stray_cell_in_a_category_is_refused_by_row(table, prepare, column, usual, stray):
    data = table(**{column: [*(usual * 60)[:100], stray]})
    with pytest.raises(InvalidInput) as caught:
        prepare(data)
    assert caught.value.code == "stray_cell"
    assert [(p.field, p.index) for p in caught.value.problems] == [(column, 100)]
    shown = preview(data, TrainOptions(target="y")).model_dump_json()
    assert stray not in repr(caught.value) + shown


@pytest.mark.parametrize(
    ("usual", "rare"),
    [
        (["F", "M"], ["X", "Other", "Non-binary", "Prefer not to say", "Not Stated"]),
        (["yes", "no"], ["sometimes", "Borderline", "Don't Know", "Invalid"]),
        (["I", "II", "III"], ["IV", "Metastatic", "Occult", "Site Z"]),
        (PAIN, ["Asymptomatic", "Chest Wall Pain"]),
        (RACE, ["Pacific Islander", "American Indian or Alaska Native", "Maori"]),
        (["asthma", "copd"], ["Cystic Fibrosis", "ANA positive", "alpha-1 deficiency"]),
        (["Leeds", "York"], ["St Mary's Hospital", "New Malden"]),
        (["Hong Kong", "Sri Lanka"], ["Costa Rica"]),
        (["under 10000", "10000-50000"], ["over 50000"]),
    ],
)
def test_honest_rare_levels_are_kept(table, prepare, usual, rare):
    for level in rare:
        dataset = prepare(table(x=[*(usual * 60)[:100], level]))
        assert level in dataset.inputs[1].levels
        assert notices(dataset, "rare_level") == ["x"]


def test_options_name_columns(table, prepare):
    dataset = prepare(table(id=range(200), x=[0, 1]), features=["ID", "x"], categorical=["x"])
    assert [(s.name, s.type) for s in dataset.inputs] == [("id", "number"), ("x", "category")]
    assert table(**{"Chest Pain": [0, 1]}).names.find("chest_pain") == "Chest Pain"
    with pytest.raises(InvalidInput, match="Did you mean `age`"):
        prepare(table(), exclude=["agee"])
    with pytest.raises(InvalidInput) as caught:
        prepare(table(), inputs={MARKER: {}})
    assert MARKER not in repr(caught.value)


def test_each_dropped_row_counts_once(table, prepare):
    data = table(10, y=[None, 1, 0, 1, 0, 1, 0, 1, 0, 1], x=[None, 999, 70, 2, 3, 4, 5, 6, 7, 8])
    declared = {"x": {"max": 50, "missing_values": [999]}}
    dataset = prepare(data, inputs=declared, subgroups=["y"])
    assert dataset.flow.dropped == {"missing_outcome": 1, "missing_input": 1, "out_of_range": 1}
    assert dataset.values[1].tolist() == [2, 3, 4, 5, 6, 7, 8]
    assert dataset.rows.tolist() == list(range(3, 10))
    assert dataset.subgroups["y"].positions.tolist() == dataset.sample.y.tolist()
    imputing = prepare(data, inputs=declared, missing="impute")
    assert np.isnan(imputing.values[1, 0])
    assert imputing.inputs[1].fill == 5


def test_losing_over_half_is_refused(table, prepare):
    with pytest.raises(InvalidInput, match=r"`x`.*impute"):
        prepare(table(x=[None, None, 2.5]))


def test_notices(table, prepare):
    y = [0, 1, 1]
    dataset = prepare(
        table(
            y=y,
            died=["alive", "dead", "dead"],
            stay=[i + 500.5 * y[i % 3] for i in range(120)],
            chol=[0, *MEASURED],
            sbp=[*MEASURED, 999],
            cigarettes=[0] * 9 + list(range(1, 30)),
            blood=["A", "B"] * 59 + ["AB"],
        )
    )
    assert notices(dataset, "outcome_leak") == ["died", "stay"]
    assert notices(dataset, "suspected_missing_code") == ["chol"]
    assert notices(dataset, "mended") == ["sbp"]
    assert notices(dataset, "rare_level") == ["blood"]
    twice = prepare(table(61, age=MEASURED, x=MEASURED, y=y))
    assert "duplicate_rows" in [notice.code for notice in twice.notices]
    assert not prepare(table(age=[0, 1, 1, 0, 1])).notices


def test_json_rows(prepare):
    table = Table.of([{"a": 1, "b": "x"}, {"b": "y"}, {"a": 10**30}])
    assert table.frame.null_count().row(0) == (1, 1)
    nested = Table.of([{"a": 1, "b": 2, "y": 0}, {"a": {"name": MARKER}, "b": 3, "y": 1}])
    with pytest.raises(InvalidInput) as caught:
        prepare(nested)
    assert [(p.field, p.index) for p in caught.value.problems] == [("a", 1)]
    assert MARKER not in repr(caught.value)
    assert prepare(nested, exclude=["a"]).flow.rows_used == 2


CELLS = st.one_of(
    st.sampled_from([None, 0, 1, True, "yes", "no", "NA", "1,234", "-", "", "a", "1e999", [1]]),
    st.floats(),
    st.integers(),
    st.text(st.characters(), max_size=4),
)


@given(
    st.lists(st.dictionaries(st.sampled_from(["y", "a", "A ", "id", ""]), CELLS), max_size=8),
    st.sampled_from([{}, {"positive": 1}, {"categorical": ["a"]}, {"missing": "impute"}]),
)
def test_any_rows_train_or_are_refused_as_the_preview_says(rows, options):
    options = TrainOptions(target="y", **options)
    try:
        table = Table.of([*rows, {"y": 0, "a": 2}, {"y": 1, "a": 3}])
    except InvalidInput:
        return
    shown = preview(table, options)
    try:
        flow = prepare_training(table, options).flow
    except InvalidInput:
        assert shown.problems
    else:
        assert flow == shown.data
        assert flow.rows_used + sum(flow.dropped.values()) == len(rows) + 2


def test_thin_levels_are_used_when_asked_for(table, prepare):
    data = table(200, icd=[f"I{i}" for i in range(10, 50)])
    (remedy,) = prepare(data).notices[0].remedies
    for options in (remedy.options, {"features": ["age", "icd"]}, {"categorical": ["icd"]}):
        assert len(prepare(data, **options).inputs[1].levels) == 40
    assert len(prepare(data, accept=True).inputs) == 1


@pytest.mark.parametrize(
    "notation",
    [
        "({:.1f})",
        "{:.1f}-",
        "${:,.2f}",
        "{:.2f} €",
        "CHF {:.2f}",
        "{:.0f}%",
        "{:.1f} mg/dL",
        "{:.1f} kg/m2",
        "{:.0f} 1/2",
        "{:.2f} x 10^9/L",
        "5'{:.0f}\"",
        "{:.1f} ± 0.3",
        "{:.1f}*",
    ],
)
@pytest.mark.parametrize("share", [1, 0.6])
def test_numbers_in_another_notation_are_refused_as_such(table, prepare, notation, share):
    cut = int(share * len(MEASURED))
    with pytest.raises(InvalidInput) as caught:
        prepare(table(60, x=[*map(notation.format, MEASURED[:cut]), *map(str, MEASURED[cut:])]))
    assert (caught.value.code, caught.value.problems[0].field) == ("mixed_column", "x")


def test_a_declared_unit_may_follow_the_number(table, prepare):
    data = table(x=[f"{value}%" for value in MEASURED])
    with pytest.raises(InvalidInput, match="percentage") as caught:
        prepare(data)
    dataset = prepare(data, **caught.value.problems[0].remedies[0].options)
    assert dataset.values[1, :60].tolist() == MEASURED
