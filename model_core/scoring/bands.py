"""Cutting an input into bands at round numbers, from what the model knows of its spread."""

import math
from collections.abc import Iterator

import numpy as np

from model_core.arrays import Floats, Ints
from model_core.limits import LARGEST_VALUE
from model_core.model.expressions import Constant, Expression, Operation
from model_core.model.inputs import Input
from model_core.model.model import Model
from model_core.scoring.rules import stated_range, stated_training_range
from model_core.terms.encoder import Encoder

_MOST_BANDS, _TAIL_BANDS = 10, 5
_POINTS_PER_BIN = 10
_BEYOND_DECILES = 0.4  # of their span: about the 1st and 99th percentiles of a normal variable


class BandedEffect:
    """One input's part of the log odds, in bands."""

    def __init__(self, model: Model, spec: Input) -> None:
        own = [i for i, term in enumerate(model.terms) if term.inputs() == [spec.name]]
        self._encoder = Encoder([spec], [model.terms[i] for i in own])
        self._slopes = np.array(model.weights[0])[own]
        middles = np.arange(len(spec.levels), dtype=np.float64)
        self.cuts, (low, high) = middles[1:], (0.0, math.inf)  # where each later band begins
        if not spec.levels:
            (low, high), is_whole = _usual_range(spec), has_whole_values(spec)
            self.cuts, first, last = self._cut(spec, low, high)
            starts, ends = np.append(first, self.cuts), np.append(self.cuts - is_whole, last)
            middles = (starts + np.maximum(ends, starts)) / 2
        self.log_odds = self.at(middles)
        lowest, highest = self.bands(np.array([low, high]))
        self.usual_span = float(np.ptp(self.log_odds[lowest : highest + 1]))

    def at(self, values: Floats) -> Floats:
        return np.asarray(self._slopes @ self._encoder.encode(values[None]))

    def bands(self, values: Floats) -> Ints:
        return self.cuts.searchsorted(values, "right")

    def _cut(self, spec: Input, low: float, high: float) -> tuple[Floats, float, float]:
        """Round cuts through the usual values and ever wider ones beyond; and the outer ends."""
        (least, most), is_whole = _whole_range(spec), has_whole_values(spec)
        step = max(_round_step((high - low) / _MOST_BANDS), float(is_whole))
        counts = range(math.floor(low / step) + 1, math.floor(high / step) + 1)
        cuts = [count * step for count in counts]
        cuts += [*_tail(high, most, step), *(-x for x in _tail(-low, -least, step))]
        if 0 <= low < step and not is_whole:  # where a logarithm is steep
            cuts += [step / 4, step / 2]
        top = most + (is_whole and step == 1)
        kept = {float(f"{cut:.12g}") for cut in cuts if least < cut < top}
        for term in self._encoder.terms:
            for jump in (x for x in _jumps(term.expression) if least <= x <= most):
                before, there, after = self.at(jump + step * np.array([-1e-9, 0, 1e-9]))
                is_strict = abs(after - there) > abs(there - before)
                cut = math.nextafter(jump, math.inf) if is_strict else jump
                kept.add(math.ceil(cut) if is_whole else cut)
        ordered = np.array(sorted(kept), dtype=np.float64)
        first = max(least, min(low, ordered.min(initial=high) - step))
        return ordered, first, min(most, max(high, ordered.max(initial=low) + step))


def _tail(start: float, end: float, step: float) -> Iterator[float]:
    for _ in range(_TAIL_BANDS):
        step = _round_step(1.5 * step)
        if (start := (math.floor(start / step) + 1) * step) >= end:
            return
        yield start


def has_whole_values(spec: Input) -> bool:
    return bool(spec.observed and spec.observed.whole)


def representative_values(spec: Input) -> tuple[Floats, Floats]:
    """Some values, with weights, that stand for the training patients."""
    if not (bins := spec.distribution) or not sum(bins.counts) or not bins.edges:
        return np.array([spec.typical]), np.ones(1)
    counts = np.array(bins.counts, dtype=np.float64)
    if spec.levels:
        return np.arange(len(counts), dtype=np.float64), counts
    # Evenly through each bin. The outer two have no known width, and stay at their edge.
    starts, ends = np.array([[bins.edges[0], *bins.edges], [*bins.edges, bins.edges[-1]]])
    values = np.linspace(starts, ends, 2 * _POINTS_PER_BIN + 1)[1::2].ravel()
    return np.ceil(values) if has_whole_values(spec) else values, np.tile(counts, _POINTS_PER_BIN)


def _whole_range(spec: Input) -> tuple[float, float]:
    low, high = stated_training_range(spec) or stated_range(spec)
    return max(low, -LARGEST_VALUE), min(high, LARGEST_VALUE)


def _usual_range(spec: Input) -> tuple[float, float]:
    low, high = _whole_range(spec)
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
