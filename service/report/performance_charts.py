"""ROC, calibration, the decision curve, the spread of risks, and the loss curve."""

from collections.abc import Mapping, Sequence

import numpy as np

from model_core.model.evidence import Curves, NetBenefit, RiskBin
from model_core.model.model import FitSummary, Model
from service.report.chart import Axis, Chart, Point, colour, risk_axis

_DIAGONAL = ((0, 0), (1, 1))
_MAX_SPREADS = 6
_LOSS_POINTS = 400


def performance_charts(
    model: Model, curves: Mapping[str, Curves], net_benefit: Sequence[NetBenefit]
) -> list[Chart]:
    several = model.kind != "binary"
    # Each class keeps its colour in every chart.
    series = [
        (curves[name], colour(position * several), f"Class {name}" if several else "")
        for position, name in enumerate(model.outcome.names())
        if name in curves
    ]
    charts = [_roc(series), _calibration(series, several), _decision(net_benefit)]
    charts += [_spread(one.risks, style, name) for one, style, name in series[:_MAX_SPREADS]]
    return [chart for chart in charts if chart]


def _roc(series: list[tuple[Curves, str, str]]) -> Chart | None:
    if not any(curves.roc for curves, _, _ in series):
        return None
    chart = Chart(
        "Discrimination (ROC curve)",
        "The nearer the top left corner, the better the outcomes are told apart.",
        Axis("False positives (1 - specificity)", percent=True),
        Axis("Sensitivity", percent=True),
    )
    chart.line(_DIAGONAL, "guide dashed", "Chance")
    for curves, style, name in series:
        chart.line(curves.roc, style, name or "Model")
    return chart


def _calibration(series: list[tuple[Curves, str, str]], several: bool) -> Chart | None:
    points = [p for curves, _, _ in series for p in curves.calibration + curves.calibration_groups]
    if not points:
        return None
    highest = max(max(point.predicted, point.observed) for point in points)
    chart = Chart(
        "Calibration",
        "On the diagonal, risks come true. Above it they are too low; below it, too high.",
        risk_axis("Predicted risk", highest),
        risk_axis("Observed share", highest),
    )
    chart.line(_DIAGONAL, "guide dashed", "Ideal")
    for curves, style, name in series:
        smooth, groups = curves.calibration, curves.calibration_groups
        chart.line([(p.predicted, p.observed) for p in smooth], style, name or "Smoothed")
        if not several:
            chart.band([(p.predicted, p.low, p.high) for p in smooth], style, "95% interval")
            chart.lines(([(p.predicted, p.low), (p.predicted, p.high)] for p in groups), "thin ink")
        if not (several and smooth):
            dots = [(p.predicted, p.observed) for p in groups]
            chart.dots(dots, style if several else "ink", name or "Groups of patients")
    return chart


def _decision(points: Sequence[NetBenefit]) -> Chart | None:
    if not points:
        return None
    top = 1.1 * max(0.001, *(max(point.model, point.treat_all) for point in points))
    useful = [point.threshold for point in points if point.model > top / 50]
    chart = Chart(
        "Decision curve",
        "The model helps at the thresholds where its net benefit is above both other policies.",
        risk_axis("Risk at which you would act", max(0.2, *useful) if useful else 1),
        Axis("Net benefit", -top / 6, top),
    )
    chart.line([(point.threshold, point.model) for point in points], colour(0), "Model")
    chart.line([(point.threshold, point.treat_all) for point in points], colour(1), "Treat all")
    chart.line([(0, 0), (1, 0)], "guide dashed", "Treat none")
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
