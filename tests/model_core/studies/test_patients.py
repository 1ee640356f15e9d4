import numpy as np
import pytest
import statsmodels.api as sm

import riskserve
from model_core.files import model_file
from model_core.sample.resampling import Plan
from model_core.sample.sample import Sample
from tests.calls import flattened, nearly


def train(table, **options):
    return riskserve.train(table, "y", **{"validation": "none"} | options)


def renamed(table, name, ids):
    return {key: column for key, column in table.items() if key != "patient_id"} | {name: ids}


@pytest.mark.parametrize("kind", ["softmax", "one_vs_all"])
def test_several_classes_have_statsmodels_cluster_errors(study, kind):
    table, _ = study("repeated_patients")
    table["y"] = table["y"] + table["y"] * (table["patient_id"] % 2)
    inference = train(table, kind=kind).evidence.inference
    X = sm.add_constant(np.column_stack([table[name] for name in "abc"]))
    robust = {"groups": table["patient_id"], "use_correction": False}
    settings = {"disp": 0, "tol": 1e-12, "cov_type": "cluster", "cov_kwds": robust}
    if kind == "softmax":
        want = sm.MNLogit(table["y"], X).fit(**settings).bse.T
    else:
        want = [sm.Logit(1 * (table["y"] == y), X).fit(**settings).bse for y in range(3)]
    got = [[one.standard_error for one in terms.values()] for terms in inference.values()]
    np.testing.assert_allclose(got, np.multiply(want, np.sqrt(250 / 249)), rtol=1e-6)


def test_copies_of_a_patient_add_no_certainty(study):
    table, _ = study("independent")
    copies = {name: np.repeat(x, 4) for name, x in (table | {"mrn": np.arange(600)}).items()}
    model = train(table)
    once, often = (riskserve.evaluate(model, one) for one in (table, copies))
    assert (often.n, often.patients, often.data.patients_with_event) == (2400, 600, once.events)
    for name in ("auc", "brier", "sensitivity", "ppv", "calibration_slope"):
        assert getattr(often, f"{name}_ci95") == pytest.approx(
            getattr(once, f"{name}_ci95"), rel=0.03
        )
    assert train(copies).evidence.sample_size.required == model.evidence.sample_size.required
    assert train(copies).fit.aic is None


@pytest.mark.parametrize(
    ("header", "spell"),
    [
        ("Patient ID", lambda i, row: f"ZQ{i:04}"),
        ("MRN", lambda i, row: f" zq{i}" if row % 2 else f"ZQ{i}"),
        ("record_id", lambda i, row: float(i)),
        ("USUBJID", lambda i, row: 910_000_000_000_000_000 + int(i)),
        ("id", lambda i, row: str(i)),
    ],
)
def test_an_identifier_is_inferred_and_never_stored(study, header, spell):
    table, _ = study("repeated_patients")
    model = train(
        renamed(table, header, list(map(spell, table["patient_id"], range(10**4), strict=False)))
    )
    assert (model.data.patients, model.data.design.patient) == (250, header)
    assert model.evidence.inference == train(table).evidence.inference
    assert not any(part in model_file.dumps(model).lower() for part in (b"zq", b"9100000"))


@pytest.mark.parametrize(
    ("header", "levels"), [("visit_id", 250), ("hospital_id", 250), ("study_id", 8), ("patient", 2)]
)
def test_other_identifiers_are_not_patients(study, header, levels):
    table, _ = study("repeated_patients")
    model = train(renamed(table, header, table["patient_id"] % levels))
    assert model.data.patients == model.data.rows_used


def test_a_named_column_is_used_and_a_blank_is_a_patient_alone(study):
    table, _ = study("repeated_patients")
    ids = [None if patient == 0 else f"cot {patient}" for patient in table["patient_id"]]
    model = train(renamed(table, "cot", ids), patient="Cot")
    assert model.data.patients == 249 + ids.count(None)
    assert [spec.name for spec in model.inputs] == ["a", "b", "c"]


def test_a_word_that_each_patient_has_alone_stays_out_of_the_model():
    patient = np.arange(720) // 12
    rng = np.random.default_rng(0)
    words = [f"zq{chr(97 + p // 26)}{chr(97 + p % 26)}" for p in patient]
    table = {
        "mrn": patient,
        "tag": words,
        "x": rng.normal(size=720),
        "y": rng.integers(2, size=720),
    }
    assert b"zqa" not in model_file.dumps(train(table))


def test_curves_group_at_least_five_patients():
    patient = np.arange(240) // 30
    x = patient + np.random.default_rng(0).random(240) / 10
    model = train({"mrn": patient, "x": x, "y": np.arange(240) % 3 % 2})
    (curves,) = model.evidence.curves.values()
    assert len(curves.risks) == len(curves.calibration_groups) == 1
    assert not any(row.by_class for row in model.evidence.baseline.values())
    assert "few_patients" in [notice.code for notice in model.notices]


def test_folds_share_out_patients_whose_event_comes_late():
    groups = np.arange(300) // 3
    y = 1 * ((groups % 10 == 0) & (np.arange(300) % 3 == 2))
    folds = Plan("cross_validation", 10).folds(Sample(y, 2, groups=groups))
    assert sorted(folds[y == 1]) == list(range(10))


def test_the_order_of_rows_changes_no_apparent_figure(study):
    table, options = study("all_together")
    options["missing"], order = "impute", np.random.default_rng(0).permutation(len(table["y"]))
    shuffled = {name: column[order] for name, column in table.items()}
    got, want = (
        flattened(train(one, **options).evidence.model_dump(exclude={"covariance"}))
        for one in (shuffled, table)
    )
    assert got == nearly(want, 2e-5)
