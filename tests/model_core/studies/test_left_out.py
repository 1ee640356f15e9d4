import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import riskserve
from benchmarks.coverage import only
from model_core.model.small_counts import Concealer


def by(table, column, **options):
    model = riskserve.train(table, "y", **{"validation": "none", "validate_by": column} | options)
    assert column not in [spec.name for spec in model.inputs]
    return model.evidence.validation.by


def held_out(table, trained, tested, **options):
    """By separate calls, with ranges wide enough that no row is refused."""
    limits = {name: {"min": -9, "max": 9} for name in "ab"}
    model = riskserve.train(
        only(table, trained), "y", features=list("abc"), inputs=limits, validation="none", **options
    )
    return riskserve.evaluate(model, only(table, tested))


@pytest.mark.parametrize("design", ["censoring", "repeated_patients"])
def test_a_site_is_scored_by_a_model_of_the_others(study, design):
    table, options = study(design)
    table["site"] = np.arange(len(table["y"])) // 7 % 3
    found = by(table, "site", **options).levels["1"]
    tested = table["site"] == 1
    patients = table.get("patient_id", np.arange(len(tested)))
    want = held_out(table, ~np.isin(patients, patients[tested]), tested, **options)
    for name in ("n", "auc", "auc_se", "calibration_slope", "observed_expected_ratio"):
        assert getattr(found, name) == pytest.approx(getattr(want, name), rel=1e-6)


@pytest.mark.parametrize(
    ("header", "spell"),
    [
        ("seen", lambda day: str(day)),
        ("seen", lambda day: day.item().strftime("%d/%m/%Y 08:30")),
        ("seen", lambda day: day.item()),
        ("seen", lambda day: int(day.item().strftime("%Y%m%d"))),
        ("visit date", lambda day: int((day - np.datetime64("1899-12-30")).astype(int))),
        ("year", lambda day: day.item().year),
    ],
)
def test_each_year_is_tested_on_those_before_it(study, header, spell):
    table, _ = study("independent")
    later = np.random.default_rng(0).integers(4 * 365, size=600).astype("timedelta64[D]")
    days = np.datetime64("2019-01-01") + later
    years = days.astype("M8[Y]").astype(int) + 1970
    found = by(table | {header: list(map(spell, days))}, header)
    assert (found.method, list(found.levels)) == ("by_year", ["2020", "2021", "2022"])
    assert found.levels["2021"].auc == pytest.approx(
        held_out(table, years < 2021, years == 2021).auc
    )


def test_years_can_be_plain_levels_and_short_years_are_refused(study):
    table, _ = study("independent")
    found = by(table | {"year": 2019 + np.arange(600) % 2}, "year", categorical=["year"])
    assert (found.method, found.pooled.auc_prediction_interval) == ("leave_one_out", None)
    assert by(table | {"site": 2001 + np.arange(600) % 3}, "site").method == "leave_one_out"
    with pytest.raises(riskserve.InvalidInput, match="four digits"):
        by(table | {"seen": ["31/01/19", "02/03/21"] * 300}, "seen")
    with pytest.raises(riskserve.InvalidInput, match="2 to 200 levels"):
        by(table | {"site": ["east"] * 600}, "site")


def test_gaps_are_explained_and_left_out_of_the_pool(study):
    table, options = study("censoring")
    site = np.array(["east", "west", "south"])[np.arange(1_000) % 3].astype(object)
    site[np.flatnonzero(table["years"] < 9)[:40]] = "new"
    site[np.flatnonzero(table["years"] > 10)[:40]] = "well"
    site[[997, 998, 999]] = "tiny", "tiny", None
    model = riskserve.train(
        table | {"site": list(site)}, "y", validate_by="site", validation="none", **options
    )
    found = model.evidence.validation.by
    gaps = {name: level.note for name, level in found.levels.items() if level.auc is None}
    assert gaps.keys() == {"new", "well", "tiny"}
    assert (
        "horizon" in gaps["new"],
        "same outcome" in gaps["well"],
        "Under 5" in gaps["tiny"],
    ) == (True,) * 3
    aucs = [level.auc for level in found.levels.values() if level.auc]
    assert min(aucs) < found.pooled.auc < max(aucs)
    assert "never tested" in found.note
    assert Concealer().model(model).evidence.validation.by.levels["tiny"].n is None


def test_several_classes(three_classes):
    table = {name: np.array(x) for name, x in three_classes.items()} | {"site": np.arange(400) % 4}
    found, tested = by(table, "site", kind="softmax"), table["site"] == 2
    X = np.c_[table["x0"], table["x1"]]
    risks = riskserve.fit(X[~tested], table["y"][~tested], "softmax").probabilities(X[tested])
    assert found.levels["2"].auc == pytest.approx(
        roc_auc_score(table["y"][tested], risks.T, multi_class="ovr")
    )
    assert found.pooled.auc_ci95[0] < found.pooled.auc < found.pooled.auc_ci95[1]
    assert found.pooled.calibration_slope is None


def test_identifiers_that_start_afresh_at_each_site_are_pointed_out(study):
    table, _ = study("independent")
    found = by(table | {"id": np.arange(600) // 3, "site": np.arange(600) % 3}, "site")
    assert all(level.auc is None and "afresh" in level.note for level in found.levels.values())
