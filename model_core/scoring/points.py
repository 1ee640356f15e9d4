"""A bedside score: whole points in proportion to the coefficients (Sullivan et al., 2004)."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from model_core.arrays import Floats, Ints
from model_core.errors import InvalidInput
from model_core.links import sigmoid
from model_core.model.expressions import Constant, Expression, Operation
from model_core.model.inputs import Input
from model_core.model.model import Model
from model_core.model.points import Band, PointsScore, TotalRisk
from model_core.scoring.rules import stated_training_range
from model_core.terms.encoder import Encoder
from model_core.values.names import listing

MAX_INPUTS = 30
_MOST_POINTS = 10  # for one input
_MOST_BANDS = 10
_BEYOND_DECILES = 0.4  # of their span: about the 1st and 99th percentiles of a normal variable


class _Effect(NamedTuple):
    cuts: Floats  # where each band after the first begins
    log_odds: Floats  # of each band or level


def obstacle(model: Model) -> InvalidInput | None:
    """Why the model has no points score."""
    joint = [term.name for term in model.terms if len(term.inputs()) > 1]
    if model.kind != "binary":
        code, reason = "not_binary", "a binary model. Train one for each class, with `positive`"
    elif joint:
        code, reason = "not_additive", f"no interactions. Train one without {listing(joint, 5)}"
    elif len(model.inputs) > MAX_INPUTS:
        code, reason = "too_many_inputs", f"at most {MAX_INPUTS} inputs. Train with `max_inputs`"
    else:
        return None
    return InvalidInput.about("model", code, f"A points score needs {reason}.")


class Points:
    def __init__(self, model: Model) -> None:
        if error := obstacle(model):
            raise error
        self._model = model
        with np.errstate(all="ignore"):
            effects = [_effect(model, spec) for spec in model.inputs]
            widest = max(float(np.ptp(effect.log_odds)) for effect in effects)
            self._base = model.intercepts[0] + sum(effect.log_odds.min() for effect in effects)
        if not math.isfinite(widest + self._base):
            message = "A points score needs terms that are defined over each input's whole range."
            raise InvalidInput.about("model", "undefined_term", message)
        self._per_point = widest / _MOST_POINTS or 1.0
        self._cuts = [effect.cuts for effect in effects]
        self._points: list[Ints] = [
            np.rint((effect.log_odds - effect.log_odds.min()) / self._per_point).astype(np.intp)
            for effect in effects
        ]
        # So that the rounding adds nothing for the typical patient.
        typical = np.array([[spec.typical] for spec in model.inputs])
        for effect, points, band in zip(effects, self._points, self._bands(typical), strict=True):
            exact = effect.log_odds[band[0]] - effect.log_odds.min()
            self._base += exact - self._per_point * points[band[0]]

    def log_odds(self, values: Floats) -> Floats:
        """From a value matrix with no gaps."""
        totals = sum(map(np.take, self._points, self._bands(values)))
        return np.asarray(self._base + self._per_point * totals)

    def score(self) -> PointsScore:
        model, totals = self._model, np.arange(sum(points.max() for points in self._points) + 1)
        risks = sigmoid(self._base + self._per_point * totals)
        return PointsScore(
            event=model.outcome.event(model.kind),
            points={
                spec.name: list(_table(spec, cuts.tolist(), points.tolist()))
                for spec, cuts, points in zip(model.inputs, self._cuts, self._points, strict=True)
            },
            risks=[TotalRisk(total=total, risk=risk) for total, risk in enumerate(risks.tolist())],
            intercept=self._base,
            log_odds_per_point=self._per_point,
            performance=model.evidence.points,
        )

    def _bands(self, values: Floats) -> Iterator[Ints]:
        return (cuts.searchsorted(x, "right") for cuts, x in zip(self._cuts, values, strict=True))


def _effect(model: Model, spec: Input) -> _Effect:
    own = [i for i, term in enumerate(model.terms) if term.inputs() == [spec.name]]
    encoder, slopes = (
        Encoder([spec], [model.terms[i] for i in own]),
        np.array(model.weights[0])[own],
    )

    def at(values: Floats) -> Floats:
        return np.asarray(slopes @ encoder.encode(values[None]))

    if spec.levels:
        positions = np.arange(len(spec.levels), dtype=np.float64)
        return _Effect(positions[1:], at(positions))
    low, high = _usual_range(spec)
    is_whole = bool(spec.observed and spec.observed.whole)
    step = max(_round_step((high - low) / _MOST_BANDS), float(is_whole))
    multiples = np.arange(math.floor(low / step) + 1, math.floor(high / step) + 1)
    cuts = {float(f"{multiple * step:.12g}") for multiple in multiples}
    for jump in (x for term in encoder.terms for x in _jumps(term.expression) if low <= x <= high):
        before, there, after = at(jump + step * np.array([-1e-9, 0, 1e-9]))
        cuts.add(jump + 1 if is_whole and abs(after - there) > abs(there - before) else jump)
    ordered = np.array(sorted(cuts))
    starts, ends = np.append(low, ordered), np.append(ordered - is_whole, high)
    return _Effect(ordered, at((starts + np.maximum(ends, starts)) / 2))


def _usual_range(spec: Input) -> tuple[float, float]:
    low, high = stated_training_range(spec) or (spec.min or 0.0, spec.max or 0.0)
    if spec.observed and spec.observed.min > 0:
        low = max(low, spec.observed.min / 2)  # a logarithm stays defined
    if len(deciles := spec.distribution.edges if spec.distribution else ()) >= 5:
        margin = _BEYOND_DECILES * (deciles[-1] - deciles[0])
        inner = max(low, deciles[0] - margin), min(high, deciles[-1] + margin)
        return inner if inner[0] < inner[1] else (low, high)
    return low, high


def _round_step(least: float) -> float:
    if not 1e-300 < least < 1e300:
        return max(min(least, 1e300), 1.0)
    power = 10.0 ** math.floor(math.log10(least))
    return next(size * power for size in (1, 2, 5, 10) if size * power >= least)


def _jumps(expression: Expression, in_step: bool = False) -> Iterator[float]:
    """The constants that comparisons are made with."""
    if isinstance(expression, Operation):
        is_step = expression.operator == "step"
        for argument in expression.arguments[: 1 if is_step else None]:
            yield from _jumps(argument, in_step or is_step)
    elif in_step and isinstance(expression, Constant):
        yield expression.value


def _table(spec: Input, cuts: list[float], points: list[int]) -> Iterator[Band]:
    if spec.levels:
        for level, own in zip(spec.levels, points, strict=True):
            yield Band(label=level, level=level, points=own)
        return
    changes = [0, *(i for i in range(1, len(points)) if points[i] != points[i - 1]), len(points)]
    edges, is_whole = [None, *cuts, None], bool(spec.observed and spec.observed.whole)
    for first, after in pairwise(changes):
        low, high = edges[first], edges[after]
        yield Band(label=_label(low, high, is_whole), min=low, below=high, points=points[first])


def _label(low: float | None, high: float | None, is_whole: bool) -> str:
    if low is None:
        return "any" if high is None else f"under {high:.10g}"
    if high is None:
        return f"{low:.10g} or more"
    if not is_whole:
        return f"{low:.10g} to under {high:.10g}"
    return f"{low:.10g}" if high - low == 1 else f"{low:.10g} to {high - 1:.10g}"


def points_score(model: Model) -> PointsScore:
    """The model as a bedside score."""
    return Points(model).score()
