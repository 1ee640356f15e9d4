"""A bedside score: whole points in proportion to the coefficients (Sullivan et al., 2004)."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from model_core.arrays import Floats, Ints
from model_core.errors import InvalidInput
from model_core.links import sigmoid
from model_core.model.inputs import Input
from model_core.model.model import Model
from model_core.model.points import Band, PointsScore, TotalRisk
from model_core.scoring.bands import BandedEffect, has_whole_values, representative_values
from model_core.values.names import listing

_MOST_INPUTS = 30
_USUAL_POINTS = 10  # for the strongest input, over its usual values
_MOST_POINTS = 1_000


def _obstacle(model: Model) -> InvalidInput | None:
    """Why the model has no points score."""
    joint = [term.name for term in model.terms if len(term.inputs()) > 1]
    if model.kind != "binary":
        code, reason = "not_binary", "a binary model. Train one for each class, with `positive`"
    elif joint:
        code, reason = "not_additive", f"no interactions. Train one without {listing(joint, 5)}"
    elif len(model.inputs) > _MOST_INPUTS:
        code, reason = "too_many_inputs", f"at most {_MOST_INPUTS} inputs. Train with `max_inputs`"
    else:
        return None
    return InvalidInput.about("model", code, f"A points score needs {reason}.")


class Points:
    def __init__(self, model: Model) -> None:
        if error := _obstacle(model):
            raise error
        self._model = model
        with np.errstate(all="ignore"):
            self._effects = effects = [BandedEffect(model, spec) for spec in model.inputs]
            self._per_point = max(effect.usual_span for effect in effects) / _USUAL_POINTS or 1.0
            exact = [(e.log_odds - e.log_odds.min()) / self._per_point for e in effects]
            if not np.concatenate(exact).max() <= _MOST_POINTS:
                message = (
                    "A points score needs terms that are defined, and of a modest size, over each "
                    "input's whole range."
                )
                raise InvalidInput.about("model", "undefined_term", message)
            # Evenly spaced bands often fall on a half, which rounding error must not decide.
            self._points: list[Ints] = [(own.round(6) + 0.5).astype(np.intp) for own in exact]
            # So that bands and rounding add nothing to the log odds on average.
            self._base = model.intercepts[0]
            for spec, effect, points in zip(model.inputs, effects, self._points, strict=True):
                values, weights = representative_values(spec)
                rest = effect.at(values) - self._per_point * points[effect.bands(values)]
                self._base += float(np.average(np.nan_to_num(rest), weights=weights))

    def log_odds(self, values: Floats) -> Floats:
        """From a value matrix with no gaps."""
        bands = map(BandedEffect.bands, self._effects, values, strict=True)
        return np.asarray(
            self._base + self._per_point * sum(map(np.take, self._points, bands, strict=True))
        )

    def score(self) -> PointsScore:
        model, totals = self._model, np.arange(sum(points.max() for points in self._points) + 1)
        risks = sigmoid(self._base + self._per_point * totals)
        return PointsScore(
            event=model.outcome.event(model.kind),
            points={
                spec.name: list(_table(spec, effect.cuts.tolist(), own.tolist()))
                for spec, effect, own in zip(model.inputs, self._effects, self._points, strict=True)
            },
            risks=[TotalRisk(total=total, risk=risk) for total, risk in enumerate(risks.tolist())],
            intercept=self._base,
            log_odds_per_point=self._per_point,
            performance=model.evidence.points,
        )


def _table(spec: Input, cuts: list[float], points: list[int]) -> Iterator[Band]:
    if spec.levels:
        for level, own in zip(spec.levels, points, strict=True):
            yield Band(label=level, level=level, points=own)
        return
    changes = [0, *(i for i in range(1, len(points)) if points[i] != points[i - 1]), len(points)]
    edges, is_whole = [None, *cuts, None], has_whole_values(spec)
    for first, after in pairwise(changes):
        low, high = edges[first], edges[after]
        yield Band(label=_label(low, high, is_whole), min=low, below=high, points=points[first])


def _label(low: float | None, high: float | None, is_whole: bool) -> str:
    start, end = (f"{edge or 0:.15g}" for edge in (low, high))
    # A strict comparison cuts just above its round number.
    is_over, is_up_to = float(start) < (low or 0), float(end) < (high or 0)
    if low is None:
        return "any" if high is None else f"{'up to' if is_up_to else 'under'} {end}"
    if high is None:
        return f"over {start}" if is_over else f"{start} or more"
    if is_whole:
        return start if high - low == 1 else f"{start} to {high - 1:.15g}"
    return f"{'over ' * is_over}{start} to {'under ' * (not is_up_to)}{end}"


def points_score(model: Model) -> PointsScore:
    """The model as a bedside score."""
    return Points(model).score()
