"""The odds-ratio forest plot: a row for each term whose effect one number can tell."""

import math
from collections.abc import Set
from dataclasses import dataclass

from model_core.intervals import Interval, odds
from model_core.model.evidence import Estimate
from model_core.model.expressions import Expression, Indicator, Term, Value
from model_core.model.inputs import Input
from model_core.model.model import Model
from service.report.chart import Axis
from service.report.coefficients import CoefficientSet
from service.report.effects import curved_inputs, value_range
from service.report.formats import figure

_MAX_ROWS = 40
_MAX_PLOTS = 6
_ENDS = (2, 5, 10, 20, 50, 100)


@dataclass(frozen=True)
class Row:
    name: str
    contrast: str
    log_odds: float
    limits: Interval | None  # of the log odds
    p_value: float | None

    @property
    def odds_ratio(self) -> float:
        return odds(self.log_odds)

    @property
    def odds_ratio_ci95(self) -> Interval | None:
        return self.limits and (odds(self.limits[0]), odds(self.limits[1]))


@dataclass(frozen=True)
class Forest:
    name: str
    rows: list[Row]
    left_out: int
    end: int  # the axis runs from 1 / end to end

    def place(self, log_odds: float) -> str:
        return Axis("", -math.log(self.end), math.log(self.end)).place(log_odds)


def forests(model: Model, sets: list[CoefficientSet]) -> list[Forest]:
    inputs, curved = {spec.name: spec for spec in model.inputs}, curved_inputs(model)
    weighted = {term.expression for term in model.terms}
    contrasts = {
        term.name: _contrast(term, inputs[term.expression.input], weighted)
        for term in model.terms
        if isinstance(term.expression, Value | Indicator) and term.expression.input not in curved
    }
    # Only differences between softmax scores mean anything, and a penalised fit pins none at 0.
    base = sets[0] if model.kind == "softmax" else None
    plots = []
    for one in sets[:_MAX_PLOTS]:
        values = {term: one.values[term] - (base.values[term] if base else 0) for term in contrasts}
        if not any(values.values()):
            continue  # such as the class that the others are measured against
        rows = [
            _row(*contrast, values[term], one.estimates.get(term, Estimate()))
            for term, contrast in contrasts.items()
        ]
        if len(rows) > _MAX_ROWS:
            rows = sorted(rows, key=lambda row: -abs(row.log_odds))[:_MAX_ROWS]
        reach = max(abs(x) for row in rows for x in (row.log_odds, *(row.limits or ())))
        end = next((end for end in _ENDS if math.log(end) >= reach), _ENDS[-1])
        title = one.name and f"{one.name} against {base.name if base else 'the rest'}"
        plots.append(Forest(title, rows, len(contrasts) - len(rows), end))
    return plots


def _row(name: str, contrast: str, step: float, coefficient: float, estimate: Estimate) -> Row:
    limits = estimate.coefficient_ci95
    scaled = limits and (step * limits[0], step * limits[1])
    return Row(name, contrast, step * coefficient, scaled, estimate.p_value)


def _contrast(term: Term, spec: Input, weighted: Set[Expression]) -> tuple[str, str, float]:
    """The name, what is compared, and by how many units of the term."""
    if spec.levels:
        position = term.expression.position if isinstance(term.expression, Indicator) else 1
        # A published score can leave out any level, or none.
        bases = (
            f" vs {spec.levels[other]}"
            for other in (spec.reference_position(), *range(len(spec.levels)))
            if other != position and Indicator(input=spec.name, position=other) not in weighted
        )
        return spec.name, spec.levels[position] + next(bases, ""), 1.0
    step = 1.0
    if (limits := value_range(spec)) and 1e-100 < (width := limits[1] - limits[0]) < 1e100:
        step = 10.0 ** math.floor(math.log10(width / 3))
    if spec.observed and spec.observed.whole:
        step = max(step, 1.0)
    return spec.name, f"per {figure(step)} {spec.unit or ''}".strip(), step
