"""ROC, calibration, the decision curve, the spread and stability of risks, and the loss curve."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from model_core.model.evidence import (
    Curves,
    Evaluation,
    NetBenefit,
    ObservedRisk,
    RiskBin,
    RiskRange,
    Validation,
)
from model_core.model.model import FitSummary, Model
from service.report.chart import Axis, Chart, Point, colour, risk_axis

_DIAGONAL = ((0, 0), (1, 1))
_MAX_SPREADS = 6
_LOSS_POINTS = 400


class _Series(NamedTuple):
    curves: Curves
    style: str
    name: str
    corrected: Sequence[ObservedRisk] = ()


def performance_charts(
    model: Model,
    curves: Mapping[str, Curves],
    net_benefit: Sequence[NetBenefit],
    validation: Validation | None = None,
) -> list[Chart]:
    several, corrected = model.kind != "binary", validation and validation.corrected
    # Each class keeps its colour in every chart.
    series = [
        _Series(
            curves[name],
            colour(position * several),
            f"Class {name}" if several else "",
            corrected.per_class.get(name, corrected).calibration if corrected else (),
        )
        for position, name in enumerate(model.outcome.names())
        if name in curves
    ]
    charts = [_roc(series), _calibration(series, several), _decision([("Model", net_benefit)])]
    charts += [_spread(one.curves.risks, one.style, one.name) for one in series[:_MAX_SPREADS]]
    charts += (
        [_stability(validation.stability.ranges)] if validation and validation.stability else []
    )
    return [chart for chart in charts if chart]


def overlaid_charts(names: Sequence[str], evaluations: Sequence[Evaluation]) -> list[Chart]:
    """Each model keeps its colour. With several classes, each class has its own charts."""
    charts, classes = [], list(evaluations[0].curves)[:_MAX_SPREADS]
    for place, label in enumerate(classes):
        series = [
            _Series(list(one.curves.values())[place], colour(position), name)
            for position, (name, one) in enumerate(zip(names, evaluations, strict=True))
        ]
        for chart in filter(None, [_roc(series), _calibration(series, True)]):
            chart.title += f": class {label}" if evaluations[0].per_class else ""
            charts.append(chart)
    benefits = [(name, one.net_benefit) for name, one in zip(names, evaluations, strict=True)]
    return [*charts, *filter(None, [_decision(benefits)])]


def _roc(series: list[_Series]) -> Chart | None:
    if not any(one.curves.roc for one in series):
        return None
    chart = Chart(
        "Discrimination (ROC curve)",
        "The nearer the top left corner, the better the outcomes are told apart.",
        Axis("False positives (1 - specificity)", percent=True),
        Axis("Sensitivity", percent=True),
    )
    chart.line(_DIAGONAL, "guide dashed", "Chance")
    for curves, style, name, _ in series:
        chart.line(curves.roc, style, name or "Model")
    return chart


def _calibration(series: list[_Series], several: bool) -> Chart | None:
    points = [p for one in series for p in one.curves.calibration + one.curves.calibration_groups]
    if not points:
        return None
    highest = max(max(point.predicted, point.observed) for point in points)
    # Corrected and apparent curves are never mixed under one name.
    smoothed = [one for one in series if one.curves.calibration]
    is_corrected = bool(smoothed) and all(one.corrected for one in smoothed)
    chart = Chart(
        "Calibration, corrected" if is_corrected else "Calibration",
        "On the diagonal, risks come true. Above it they are too low; below it, too high.",
        risk_axis("Predicted risk", highest),
        risk_axis("Observed share", highest),
    )
    chart.line(_DIAGONAL, "guide dashed", "Ideal")
    for curves, style, name, corrected in series:
        smooth, groups = (
            corrected if is_corrected else curves.calibration,
            curves.calibration_groups,
        )
        chart.line(_observed(smooth), style, name or ("Corrected" if is_corrected else "Smoothed"))
        if not several:
            chart.band([(p.predicted, p.low, p.high) for p in smooth], style, "95% interval")
            chart.lines(([(p.predicted, p.low), (p.predicted, p.high)] for p in groups), "thin ink")
        if not (several and smooth):
            label = (name or "Groups of patients") + (", apparent" if is_corrected else "")
            chart.dots(_observed(groups), style if several else "ink", label)
    return chart


def _observed(points: Sequence[ObservedRisk]) -> list[Point]:
    return [(point.predicted, point.observed) for point in points]


def _decision(models: Sequence[tuple[str, Sequence[NetBenefit]]]) -> Chart | None:
    if not (points := [point for _, own in models for point in own]):
        return None
    top = 1.1 * max(0.001, *(max(point.model, point.treat_all) for point in points))
    useful = [point.threshold for point in points if point.model > top / 50]
    chart = Chart(
        "Decision curve",
        "A model helps at the thresholds where its net benefit is above both other policies.",
        risk_axis("Risk at which you would act", max(0.2, *useful) if useful else 1),
        Axis("Net benefit", -top / 6, top),
    )
    for position, (name, own) in enumerate(models):
        chart.line([(point.threshold, point.model) for point in own], colour(position), name)
    treat_all = [(point.threshold, point.treat_all) for point in models[0][1]]
    chart.line(treat_all, colour(1) if len(models) == 1 else "guide", "Treat all")
    chart.line([(0, 0), (1, 0)], "guide dashed", "Treat none")
    return chart


def _stability(ranges: Sequence[RiskRange]) -> Chart | None:
    if len(ranges) < 2:
        return None
    highest = max(one.high for one in ranges)
    chart = Chart(
        "Stability of risks",
        "The narrower the band, the less a patient's risk depends on who happened to be studied.",
        risk_axis("Risk in this model", highest),
        risk_axis("Risk in a model of another sample", highest),
    )
    chart.line(_DIAGONAL, "guide dashed", "Unchanged")
    chart.band([(one.predicted, one.low, one.high) for one in ranges], colour(0), "95% of refits")
    return chart


def _spread(bins: Sequence[RiskBin], style: str, name: str) -> Chart | None:
    bins = [one for one in bins if one.high > one.low]
    if not bins:
        return None
    narrowest = min(one.high - one.low for one in bins)

    def bars(counts: list[int]) -> list[list[Point]]:
        """A bin that was widened to hold enough patients is lower in proportion."""
        scale = narrowest / (sum(counts) or 1)
        tops = [n * scale / (one.high - one.low) for n, one in zip(counts, bins, strict=True)]
        return [
            [(one.low, 0), (one.low, top), (one.high, top), (one.high, 0)]
            for one, top in zip(bins, tops, strict=True)
        ]

    others, events = bars([one.others for one in bins]), bars([one.events for one in bins])
    chart = Chart(
        f"{name}: risk distribution" if name else "Risk distribution by outcome",
        "The less the two groups overlap, the better.",
        risk_axis("Predicted risk", max(one.high for one in bins)),
        Axis(
            "Share of the group",
            high=1.05 * max(bar[1][1] for bar in others + events),
            percent=True,
        ),
    )
    chart.areas(others, "guide", "Other classes" if name else "Without the outcome")
    chart.areas(events, style, name or "With the outcome")
    return chart


def loss_chart(fit: FitSummary | None) -> Chart | None:
    if not fit or len(losses := fit.loss_curve or ()) < 2:
        return None
    chart = Chart(
        "Loss curve",
        "The mean log loss while the solver ran. It flattens as the fit nears the optimum.",
        Axis("Iteration", high=fit.iterations),
        Axis("Loss", min(losses), max(losses)),
    )
    points = np.c_[np.linspace(0, fit.iterations, len(losses)), losses]
    shown = np.linspace(0, len(losses) - 1, min(len(losses), _LOSS_POINTS)).astype(np.intp)
    chart.line(points[shown].tolist(), colour(0))
    return chart
