"""Replies as a person reads them."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from service.cli.terminal import printable, say, show_table
from service.error_text import remedy_lines

if TYPE_CHECKING:
    from model_core.model.evidence import Evaluation, RowFlow, Subgroups, Validation
    from model_core.model.record import Notice
    from service.client import ScoredFile
    from service.schemas.models import ModelView, VersionSummary
    from service.schemas.predictions import Prediction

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


def model(view: ModelView) -> None:
    state = "live" if view.live else f"not live (riskserve promote {view.name} {view.version})"
    say(f"{view.name} version {view.version}: {state}")
    if view.positive is None:
        say(f"Predicts {view.target}: {', '.join(map(str, view.classes))} ({view.kind})")
    else:
        say(f"Predicts {view.target} = {view.positive}")
    if view.data:
        _rows(view.data)
    _coefficients(view)
    if view.validation:
        _validation(view.validation)
    if (size := view.sample_size) and not size.enough:
        say(f"Too few rows: this model needs {size.required:,} and has {size.available:,}.")
    _notices(view.notices)


def prediction(answer: Prediction) -> None:
    say(f"Probability {_number(answer.probability)}, label {answer.label}")
    rule = "" if answer.probabilities else f", threshold {answer.threshold:g}"
    if answer.probability_ci95:
        say(f"95% interval {_interval(answer.probability_ci95)}")
    say(f"{answer.model} version {answer.version}{rule}, prediction {answer.id}")
    if answer.probabilities:
        rows = [(name, _number(risk)) for name, risk in answer.probabilities.items()]
        _section(("Class", "Probability"), rows)
    if answer.contributions:
        for name, shares in _by_class(answer.contributions).items():
            ordered = sorted(shares.items(), key=lambda pair: -abs(pair[1]))
            rows = [(column, f"{share:+.3f}") for column, share in ordered]
            _section((_titled("Input", name), "Log odds against a typical patient"), rows)
    for warning in answer.warnings:
        say(f"Warning: {warning.message}")
    if answer.imputed:
        say(f"Imputed: {', '.join(answer.imputed)}")


def scored_file(scored: ScoredFile) -> None:
    """On stderr, as stdout may hold the file."""
    summary = f"Scored {scored.rows_scored:,} rows with version {scored.version}"
    print(f"{summary}, as prediction {scored.id}.", file=sys.stderr)
    for notice in scored.notices:
        print(f"Notice: {printable(notice)}", file=sys.stderr)
    if scored.rows_refused:
        print(f"Refused {scored.rows_refused:,}: see the `error` column.", file=sys.stderr)


def evaluation(found: Evaluation) -> None:
    _rows(found.data)
    rows = [
        (title, _number(value), _interval(getattr(found, f"{name}_ci95", None)))
        for name, title in _MEASURES.items()
        if (value := getattr(found, name)) is not None
    ]
    _section(("Measure", "Value", "95% interval"), rows)
    _subgroups({"Class": found.per_class, **found.subgroups})
    _notices(found.notices)


def versions(found: Sequence[VersionSummary]) -> None:
    if not found:
        return say("There are no models yet. See `riskserve train --help`.")
    rows = [
        (
            one.name,
            f"{one.version} (live)" if one.live else str(one.version),
            one.target,
            one.origin,
            f"{one.created_at:%Y-%m-%d}",
            "" if one.rows_used is None else f"{one.rows_used:,}",
            _number(one.corrected_auc),
        )
        for one in found
    ]
    headers = ("Model", "Version", "Outcome", "Origin", "Created", "Rows", "Corrected AUC")
    return show_table(headers, rows, left=5)


def _rows(flow: RowFlow) -> None:
    events = "" if flow.events is None else f", with {flow.events:,} events"
    say(f"Used {flow.rows_used:,} of {flow.rows_read:,} rows{events}")


def _coefficients(view: ModelView) -> None:
    inference = view.inference or {}
    for name, coefficients in _by_class(view.coefficients).items():
        estimates: Any = inference.get(name, {}) if name else inference
        headers = [_titled("Term", name), "Coefficient"]
        rows = [[term, _number(value)] for term, value in coefficients.items()]
        if estimates:
            headers += ["Odds ratio", "95% interval", "p"]
            for row in rows:
                if found := estimates.get(row[0]):
                    odds, interval = _number(found.odds_ratio), _interval(found.odds_ratio_ci95)
                    row += [odds, interval, _number(found.p_value)]
        _section(headers, rows)


def _validation(found: Validation) -> None:
    rows = [
        (title, _number(apparent), _number(getattr(found.corrected, name, None)))
        for name, title in _MEASURES.items()
        if (apparent := getattr(found.apparent, name)) is not None
    ]
    _section(("Measure", "Apparent", "Corrected"), rows)
    _subgroups({f"{name} (apparent)": one for name, one in found.apparent_subgroups.items()})
    print()
    say(found.note)


def _subgroups(subgroups: Subgroups) -> None:
    for column, levels in subgroups.items():
        rows = [
            (level, f"{one.n:,}", _number(one.auc), _number(one.observed_expected_ratio))
            for level, one in levels.items()
        ]
        if rows:
            _section((column, "Rows", "AUC", "Observed / expected"), rows)


def _notices(notices: Iterable[Notice]) -> None:
    for notice in notices:
        say(f"Notice: {notice.message}")
        for line in remedy_lines(notice.remedies):
            say(line)


def _by_class(values: dict[str, Any]) -> dict[str, dict[str, float]]:
    """A binary model's one set of values goes under the name ""."""
    return values if isinstance(next(iter(values.values())), dict) else {"": values}


def _titled(header: str, class_name: str) -> str:
    return f"{header}, for class {class_name}" if class_name else header


def _section(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print()
    show_table(headers, rows)


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:#.4g}".removesuffix(".")


def _interval(ends: tuple[float, float] | None) -> str:
    return " to ".join(map(_number, ends)) if ends else ""
