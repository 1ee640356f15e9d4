"""Charts drawn by asking the model: the shape of each effect, and the decision boundary."""

import math

import numpy as np

from model_core.arrays import Floats
from model_core.links import probabilities
from model_core.model.evidence import MAX_PLOTTED_CLASSES
from model_core.model.expressions import Indicator, Value
from model_core.model.inputs import Input
from model_core.model.model import Model
from model_core.scoring.predictor import Predictor
from model_core.scoring.risk_interval import RiskInterval
from model_core.scoring.rules import stated_training_range
from service.report.chart import Axis, Chart, colour, risk_axis
from service.report.contours import trace_region
from service.report.formats import percent

_MAX_SHAPES = 12
_POINTS = 61
_SHADES = (0.1, 0.3, 0.5, 0.7, 0.9)


def curved_inputs(model: Model) -> set[str]:
    """Those in a spline, a power, a function or an interaction."""
    curved = (term for term in model.terms if not isinstance(term.expression, Value | Indicator))
    return {name for term in curved for name in term.inputs()}


def value_range(spec: Input) -> tuple[float, float] | None:
    low, high = stated_training_range(spec) or (spec.min, spec.max)
    if spec.levels or low is None or high is None or not 0 < high - low < math.inf:
        return None
    return low, high


class Effects:
    """Inputs that are not on an axis are held at those of the typical patient."""

    def __init__(self, model: Model) -> None:
        self._model, self._predictor = model, Predictor(model)
        self._classes = model.outcome.names()
        self._axes = {
            row: Axis(f"{spec.name} ({spec.unit})" if spec.unit else spec.name, *limits)
            for row, spec in enumerate(model.inputs)
            if (limits := value_range(spec)) and len(self._classes) <= MAX_PLOTTED_CLASSES
        }

    def shapes(self) -> list[Chart]:
        curved = curved_inputs(self._model)
        rows = [row for row in self._axes if self._model.inputs[row].name in curved]
        return [self._shape(row) for row in rows[:_MAX_SHAPES]]

    def boundary(self) -> Chart | None:
        if len(self._axes) != 2:
            return None
        model, (first, second) = self._model, self._axes
        xs, ys = self._grid(first), self._grid(second)
        _, scores = self._ask({first: np.tile(xs, _POINTS), second: np.repeat(ys, _POINTS)})
        fields = scores.reshape(-1, _POINTS, _POINTS)
        caption = "The label given at each pair of values"
        caption += ", other inputs being typical." if len(model.inputs) > 2 else "."
        chart = Chart("Decision boundary", caption, self._axes[first], self._axes[second])
        if model.kind == "binary":
            chart.caption += " Shading deepens at risks of 10%, 30%, 50%, 70% and 90%."
            for risk in _SHADES:
                polygons, _ = trace_region(xs, ys, fields[0] - _logit(risk))
                chart.areas(polygons, f"faint {colour(0)}")
            _, edge = trace_region(xs, ys, fields[0] - _logit(model.threshold))
            if not edge:
                chart.caption += " No pair here crosses the threshold, so all get one label."
            chart.lines(edge, "ink", f"Threshold: a risk of {percent(model.threshold)}")
            return chart
        for position, name in enumerate(self._classes):
            lead = fields[position] - np.delete(fields, position, axis=0).max(axis=0)
            polygons, edge = trace_region(xs, ys, lead)
            chart.areas(polygons, colour(position), f"Class {name}")
            chart.lines(edge, "thin ink")
        return chart

    def _shape(self, row: int) -> Chart:
        model, xs = self._model, self._grid(row)
        design, scores = self._ask({row: xs})
        risks = probabilities(model.kind, scores)
        band = []
        if model.kind == "binary" and model.evidence.covariance:
            interval = RiskInterval(model.evidence.covariance)
            found = zip(xs.tolist(), map(interval.at, design.T, scores.T, strict=True), strict=True)
            band = [(x, *limits) for x, limits in found if limits]
        chart = Chart(
            f"Effect of {model.inputs[row].name}",
            "Predicted risk as this input varies in an otherwise typical patient.",
            self._axes[row],
            risk_axis("Predicted risk", 1.1 * float(np.nan_to_num(risks).max())),
        )
        chart.band(band, colour(0), "95% interval")
        for position, line in enumerate(risks):
            label = "" if model.kind == "binary" else f"Class {self._classes[position]}"
            chart.line(np.c_[xs, line].tolist(), colour(position), label)
        return chart

    def _grid(self, row: int) -> Floats:
        return np.linspace(self._axes[row].low, self._axes[row].high, _POINTS)

    def _ask(self, varied: dict[int, Floats]) -> tuple[Floats, Floats]:
        """The design and the scores, which are NaN where a term is undefined."""
        predictor, typical = self._predictor, [[spec.typical] for spec in self._model.inputs]
        values = np.repeat(typical, max(map(len, varied.values())), axis=1)
        for row, column in varied.items():
            values[row] = column
        design = predictor.encoder.encode(values)
        scores = predictor.slopes @ design + predictor.intercepts
        return design, np.where(np.isfinite(scores), scores, np.nan)


def _logit(risk: float) -> float:
    return math.log(risk / (1 - risk))
