"""How good a model is, as a person reads it."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from service.cli.figures import interval, number, section
from service.cli.terminal import say
from service.error_text import remedy_lines

if TYPE_CHECKING:
    from model_core.model.comparison import Comparison
    from model_core.model.evidence import (
        Evaluation,
        LeftOutLevel,
        Pooled,
        RowFlow,
        Subgroups,
        ThresholdChoice,
        Validation,
        ValidationBy,
    )
    from model_core.model.points import PointsScore
    from model_core.model.record import Notice

_MEASURES = {
    "auc": "AUC",
    "brier": "Brier score",
    "log_loss": "Log loss",
    "calibration_intercept": "Calibration intercept",
    "calibration_slope": "Calibration slope",
    "observed_expected_ratio": "Observed / expected",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
}


def evaluation(found: Evaluation) -> None:
    flow(found.data)
    rows = [
        (title, number(value), interval(getattr(found, f"{name}_ci95", None)))
        for name, title in _MEASURES.items()
        if (value := getattr(found, name)) is not None
    ]
    section(("Measure", "Value", "95% interval"), rows)
    _thresholds("Threshold", found.thresholds)
    _subgroups({"Class": found.per_class, **found.subgroups})
    notices(found.notices)


def comparison(found: Comparison) -> None:
    flow(found.models[0].data)
    names = [f"{one.name}:{one.version}" for one in found.models]
    rows = [
        (title, *(number(getattr(one, name)) for one in found.models))
        for name, title in _MEASURES.items()
        if any(getattr(one, name) is not None for one in found.models)
    ]
    section(("Measure", *names), rows)
    gains = [
        (name, number(gain.auc), interval(gain.auc_ci95), number(gain.p_value), number(gain.brier))
        for name, gain in zip(names[1:], found.differences, strict=True)
    ]
    section((f"Less {names[0]}", "AUC", "95% interval", "p", "Brier score"), gains)
    notices({n.message: n for one in found.models for n in one.notices}.values())


def points(score: PointsScore) -> None:
    say(f"Add the points for the chance that {score.event}.")
    for name, bands in score.points.items():
        section((name, "Points"), [(band.label, str(band.points)) for band in bands])
    section(("Total", "Risk"), [(str(one.total), number(one.risk)) for one in score.risks])
    if found := score.performance:
        print()
        say(f"Apparent AUC {number(found.auc)}, against {number(found.model_auc)} for the model.")
        say(f"Its risks differ from the model's by {number(found.mean_risk_change)} on average.")


def flow(found: RowFlow) -> None:
    events = "" if found.events is None else f", with {found.events:,} events"
    say(f"Used {found.rows_used:,} of {found.rows_read:,} rows{events}")
    if found.patients not in (None, found.rows_used):
        say(f"They are of {found.patients:,} patients, by {found.design.patient}")
    if found.design.weights or found.design.prevalence:
        say(f"Weighted by {found.design.weights or 'the prevalence given'}")
    if found.censored is not None:
        say(f"Censored by the horizon, and allowed for: {found.censored:,}")


def _thresholds(title: str, choices: Sequence[ThresholdChoice]) -> None:
    rows = [
        (f"{c.threshold:g}", *map(number, (c.flagged, c.sensitivity, c.specificity, c.ppv, c.npv)))
        for c in choices
    ]
    if rows:
        section((title, "Flagged", "Sensitivity", "Specificity", "PPV", "NPV"), rows)


def _left_out(by: ValidationBy) -> None:
    parts: list[tuple[str, LeftOutLevel | Pooled]] = [*by.levels.items(), ("Pooled", by.pooled)]
    rows = [
        (
            name,
            number(x.auc),
            interval(x.auc_ci95),
            number(x.calibration_slope),
            number(x.observed_expected_ratio),
        )
        for name, x in parts
    ]
    section((f"{by.column}, left out", "AUC", "95% interval", "Slope", "Observed / expected"), rows)
    for name, level in by.levels.items():
        if level.note:
            say(f"{name}: {level.note}")


def validation(found: Validation) -> None:
    rows = [
        (title, number(apparent), number(getattr(found.corrected, name, None)))
        for name, title in _MEASURES.items()
        if (apparent := getattr(found.apparent, name)) is not None
    ]
    section(("Measure", "Apparent", "Corrected"), rows)
    _subgroups({f"{name} (apparent)": one for name, one in found.apparent_subgroups.items()})
    if found.corrected:
        _thresholds("Threshold (corrected)", found.corrected.thresholds)
    if found.by:
        _left_out(found.by)
    print()
    say(found.note)
    if found.corrected and found.corrected.auc_ci95:
        say(f"The corrected AUC has a 95% interval of {interval(found.corrected.auc_ci95)}.")
    if stable := found.stability:
        say(
            f"In another sample, a risk would move by {number(stable.mean_risk_change)} on "
            f"average, and {stable.label_change_share:.1%} of labels would change."
        )


def _subgroups(subgroups: Subgroups) -> None:
    for column, levels in subgroups.items():
        rows = [
            (level, f"{one.n:,}", number(one.auc), number(one.observed_expected_ratio))
            for level, one in levels.items()
        ]
        if rows:
            section((column, "Rows", "AUC", "Observed / expected"), rows)


def notices(notices: Iterable[Notice]) -> None:
    for notice in notices:
        say(f"Notice: {notice.message}")
        for line in remedy_lines(notice.remedies):
            say(line)
