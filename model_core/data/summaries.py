"""Summarising a training column as a model input."""

from functools import lru_cache

import numpy as np

from model_core.arrays import Floats, Ints
from model_core.errors import InvalidInput
from model_core.model.inputs import Declaration, Distribution, Input, InputType, Observed
from model_core.sample.ranked import Ranked
from model_core.sample.sample import whole
from model_core.values.levels import find_level, level_text
from model_core.values.names import listing
from model_core.values.numbers import plain_number

_DECILES = np.arange(1, 10) / 10
_MOST_SORTED = 100_000
_SAMPLE = 25_000  # puts each decile within about half a percentile


def describe_input(
    name: str,
    kind: InputType,
    column: Floats,
    levels: tuple[str, ...],
    declared: Declaration,
    weights: Floats | None = None,
) -> Input:
    """The input for one row of a value matrix, which holds at least one value."""
    gaps = np.isnan(column)
    missing = np.count_nonzero(gaps) if weights is None else weights @ gaps
    if missing:
        column, weights = column[~gaps], None if weights is None else weights[~gaps]
    if levels:
        observed, edges = None, np.arange(len(levels) - 1) + 0.5
        counts = np.bincount(column.astype(np.intp), weights, len(levels))
    else:
        rows = slice(None) if len(column) <= _MOST_SORTED else _sample(len(column))
        ranked = Ranked(column[rows], None if weights is None else weights[rows])
        observed, edges = _observe(column, ranked), np.unique(ranked.at(_DECILES * ranked.total))
        total = len(column) if weights is None else weights.sum()
        counts = np.diff(np.rint(ranked.counts(edges).cumsum() * total / ranked.total), prepend=0)
    reference = _checked_reference(name, levels, declared)
    centre = observed.median if observed else float(counts.argmax())
    return Input(
        **declared.model_dump(),
        name=name,
        type=kind,
        levels=levels,
        observed=observed,
        distribution=Distribution(
            edges=edges.tolist(), counts=whole(counts), missing=whole(missing)
        ),
        typical=centre if reference is None else reference,
    )


def without_implausible(spec: Input, plausible: Floats) -> Input:
    """The input with the range of these values alone, so that its allowed range is theirs too."""
    known = plausible[~np.isnan(plausible)]
    return (
        spec.model_copy(update={"observed": _observe(known, Ranked(known))}) if known.size else spec
    )


@lru_cache(maxsize=1)
def _sample(rows: int) -> Ints:
    """Random places, since every nth row may be every patient's first visit."""
    return np.sort(np.random.default_rng(0).integers(rows, size=_SAMPLE))


def _observe(known: Floats, ranked: Ranked) -> Observed:
    few = ranked.values[:: len(ranked.values) // 64 + 1]  # a fraction here saves checking every row
    return Observed(
        min=known.min(),
        median=ranked.median(),
        max=known.max(),
        whole=all(np.array_equal(part, np.rint(part)) for part in (few, known)),
    )


def _checked_reference(name: str, levels: tuple[str, ...], declared: Declaration) -> float | None:
    """A number's declared typical value. A category's reference only has to exist."""
    if declared.reference is None:
        return None
    if levels and find_level(declared.reference, levels) is not None:
        return None
    if not levels and (number := plain_number(level_text(declared.reference))) is not None:
        return number
    allowed = f"one of {listing(levels)}" if levels else "a number"
    message = f"The reference of `{name}` must be {allowed}."
    raise InvalidInput.about(f"inputs.{name}.reference", "invalid_option", message)
