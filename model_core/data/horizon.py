"""From outcomes at the end of follow-up to outcomes by a horizon, some of them censored."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from model_core.arrays import Floats, Ints, Mask
from model_core.data.cells import read_cells
from model_core.data.table import Table
from model_core.errors import InvalidInput, Remedy
from model_core.model.design import FollowUp
from model_core.model.inputs import Input
from model_core.model.merges import with_merged
from model_core.model.outcome import Outcome
from model_core.model.record import Notice
from model_core.sample.censoring import Censoring
from model_core.sample.sample import Sample
from model_core.sample.variance import variance
from model_core.values.levels import ANSWERS, level_key, level_text
from model_core.values.names import listing
from model_core.values.vocabulary import Vocabulary

_FEW_FOLLOWED = 0.1  # the chance of being followed to the horizon
_CLEAR_Z, _NOTABLE_CORRELATION = 3.5, 0.1
_MOST_LEVELS = 20


def censored_values(outcome: Outcome, follow_up: FollowUp) -> tuple[int, list[str]]:
    """The class of no event, and its other values, which are competing events."""
    positions, is_binary = outcome.positions(), len(outcome.classes) == 2
    candidates = [value for value, place in positions.items() if not (is_binary and place)]
    given = set(map(level_key, follow_up.censored))
    chosen = [value for value in candidates if level_key(value) in given]
    if not given:
        plain_no = [value for value in candidates if ANSWERS.get(level_key(value)) == 0]
        chosen = candidates if len(candidates) == 1 else plain_no
    if len({positions[value] for value in chosen}) != 1 or len(chosen) < len(given):
        message = (
            f"Set `follow_up.censored` to the value of `{outcome.target}` that means no event was "
            f"seen: one of {listing(candidates)}. Any other is a competing event."
        )
        choices = (
            Remedy(f"{value} means no event was seen", {"follow_up": {"censored": [value]}})
            for value in ([] if given else candidates[:10])
        )
        raise InvalidInput.about("follow_up.censored", "invalid_option", message, *choices)
    none = positions[chosen[0]]
    return none, [v for v, place in positions.items() if place == none and v not in chosen]


def competing_rows(table: Table, column: str, outcome: Outcome, values: list[str]) -> Mask:
    if not values:
        return np.zeros(len(table.rows), dtype=bool)
    known = with_merged({level_text(value): 0 for value in values}, outcome.merge)
    return np.isfinite(read_cells(table, column, Vocabulary(known)))


def by_horizon(
    sample: Sample, follow_up: FollowUp, times: Floats, none: int, is_competing: Mask
) -> Sample:
    """`none` is the class of no event, which a later event also becomes."""
    horizon, is_censored = follow_up.horizon, (sample.y == none) & ~is_competing
    is_beyond, ends_there = times > horizon, is_censored & (times == horizon)
    if ends_there.sum() > is_beyond.sum():  # the study followed its patients just so far
        is_beyond |= ends_there
    if not is_beyond.any():
        raise _beyond_follow_up(follow_up, times)
    ranks: Ints = np.unique(np.where(is_beyond, np.inf, times), return_inverse=True)[1]
    prior = np.ones(len(sample)) if sample.weights is None else sample.weights
    at_horizon = replace(sample, y=np.where(is_beyond, none, sample.y))
    return at_horizon.censored(Censoring(ranks, is_censored & ~is_beyond, prior))


def _beyond_follow_up(follow_up: FollowUp, times: Floats) -> InvalidInput:
    message = (
        f"No patient was followed beyond {follow_up.horizon:.10g} in `{follow_up.time}`, so the "
        "risk by then cannot be known. Check that the horizon is in that column's unit, or shorten "
        "it."
    )
    shorter = float(f"{np.median(times):.1g}")  # a round figure, which is no one patient's
    choice = Remedy(f"Use a horizon of {shorter:.10g}", {"follow_up": {"horizon": shorter}})
    choices = [choice] if 0 < shorter < times.max() else []
    return InvalidInput.about("follow_up.horizon", "horizon_too_long", message, *choices)


def follow_up_notices(follow_up: FollowUp, outcome: Outcome, sample: Sample) -> Iterator[Notice]:
    if competing := censored_values(outcome, follow_up)[1]:
        yield Notice(
            code="competing_events",
            message=f"`{outcome.target}` of {listing(competing)} was taken as a competing event, "
            "after which the event cannot happen. If follow-up only ended there, list it in "
            "`follow_up.censored` too.",
            columns=[outcome.target],
        )
    assert sample.censoring
    assert sample.weights is not None
    if (followed := 1 / (sample.weights / sample.censoring.prior).max()) < _FEW_FOLLOWED:
        yield Notice(
            code="few_followed",
            message=f"The chance of being followed to the horizon is only {followed:.1%}, so a few "
            "patients carry much of the weight, and the intervals may be too narrow. A shorter "
            "horizon is safer.",
            columns=[follow_up.time],
        )


def censoring_notices(inputs: Sequence[Input], values: Floats, sample: Sample) -> Iterator[Notice]:
    """The inputs that go with leaving early, by a score test and by enough to matter."""
    if not sample.censoring or not sample.censoring.is_lost.any():
        return
    prior, residuals = sample.censoring.prior, sample.censoring.residuals()
    plain = replace(sample, weights=prior, censoring=None)

    def is_related(x: Floats, is_known: Mask) -> bool:
        x = np.where(is_known, x - np.average(x[is_known], weights=prior[is_known]), 0.0)
        product, scale = prior @ (residuals * x), np.sqrt((prior @ residuals**2) * (prior @ x**2))
        is_clear = product**2 > _CLEAR_Z**2 * variance(plain, prior * residuals * x)
        return bool(is_clear and abs(product) > _NOTABLE_CORRELATION * scale)

    related = []
    for spec, column in zip(inputs, values, strict=True):
        levels = [1.0 * (column == place) for place in range(len(spec.levels))[:_MOST_LEVELS]]
        if (known := ~np.isnan(column)).any() and any(
            is_related(x, known) for x in levels or [column]
        ):
            related.append(spec.name)
    if related:
        message = (
            f"How long patients were followed depends on {listing(related)}, which the allowance "
            "for censoring assumes it does not. Their effects may be distorted. A horizon that "
            "more patients reach is safer."
        )
        yield Notice(code="censoring_depends_on_inputs", message=message, columns=related)
