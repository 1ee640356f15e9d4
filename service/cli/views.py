"""Replies as a person reads them."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from service.cli.evidence_views import flow, notices, validation
from service.cli.figures import interval, number, section
from service.cli.terminal import printable, say, show_table

if TYPE_CHECKING:
    from service.client import ScoredFile
    from service.schemas.models import ModelView, VersionSummary
    from service.schemas.predictions import Prediction


def model(view: ModelView) -> None:
    state = "live" if view.live else f"not live (riskserve promote {view.name} {view.version})"
    say(f"{view.name} version {view.version}: {state}")
    if view.positive is None:
        say(f"Predicts {view.target}: {', '.join(map(str, view.classes))} ({view.kind})")
    else:
        end = view.data and view.data.design.follow_up
        say(
            f"Predicts {view.target} = {view.positive}"
            if not end
            else f"Predicts that {view.event}"
        )
    if view.data:
        flow(view.data)
    _coefficients(view)
    if several := {name: test for name, test in (view.joint_tests or {}).items() if test.df > 1}:
        tests = [
            (name, number(t.chi2), str(t.df), number(t.p_value)) for name, t in several.items()
        ]
        section(("Input, all terms", "Chi-squared", "df", "p"), tests)
    if view.validation:
        validation(view.validation)
    if (size := view.sample_size) and not size.enough:
        say(f"Too few patients: this model needs {size.required:,} and has {size.available:,}.")
    notices(view.notices)


def prediction(answer: Prediction) -> None:
    say(f"Probability {number(answer.probability)}, label {answer.label}")
    rule = "" if answer.probabilities else f", threshold {answer.threshold:g}"
    if answer.probability_ci95:
        say(f"95% interval {interval(answer.probability_ci95)}")
    say(f"{answer.model} version {answer.version}{rule}, prediction {answer.id}")
    if answer.probabilities:
        rows = [(name, number(risk)) for name, risk in answer.probabilities.items()]
        section(("Class", "Probability"), rows)
    if answer.contributions:
        for name, shares in _by_class(answer.contributions).items():
            ordered = sorted(shares.items(), key=lambda pair: -abs(pair[1]))
            rows = [(column, f"{share:+.3f}") for column, share in ordered]
            section((_titled("Input", name), "Log odds against a typical patient"), rows)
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
            number(one.corrected_auc),
        )
        for one in found
    ]
    headers = ("Model", "Version", "Outcome", "Origin", "Created", "Rows", "Corrected AUC")
    return show_table(headers, rows, left=5)


def _coefficients(view: ModelView) -> None:
    inference = view.inference or {}
    for name, coefficients in _by_class(view.coefficients).items():
        estimates: Any = inference.get(name, {}) if name else inference
        headers = [_titled("Term", name), "Coefficient"]
        rows = [[term, number(value)] for term, value in coefficients.items()]
        if estimates:
            headers += ["Odds ratio", "95% interval", "p"]
            for row in rows:
                if found := estimates.get(row[0]):
                    odds, limits = number(found.odds_ratio), interval(found.odds_ratio_ci95)
                    row += [odds, limits, number(found.p_value)]
        section(headers, rows)


def _by_class(values: dict[str, Any]) -> dict[str, dict[str, float]]:
    """A binary model's one set of values goes under the name ""."""
    return values if isinstance(next(iter(values.values())), dict) else {"": values}


def _titled(header: str, class_name: str) -> str:
    return f"{header}, for class {class_name}" if class_name else header
