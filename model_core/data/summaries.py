"""Summarising a training column as a model input, and counting values into its bins."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import numpy as np

from model_core.arrays import Floats, Ints
from model_core.errors import InvalidInput
from model_core.model.inputs import Distribution, Input, Observed
from model_core.options import Declaration
from model_core.values.levels import level_key, level_number, level_text
from model_core.values.names import listing

_DECILES = np.arange(1, 10) / 10
_MOST_SORTED = 100_000
_SAMPLE = 25_000  # puts each decile within about half a percentile


def describe_input(
    name: str,
    kind: Literal["number", "boolean", "category"],
    column: Floats,
    levels: tuple[str, ...],
    declared: Declaration,
    *,
    impute: bool,
) -> Input:
    """The input for one row of a value matrix, which holds at least one value."""
    missing = int(np.count_nonzero(np.isnan(column)))
    known = column[~np.isnan(column)] if missing else column
    observed = None
    if levels:
        edges = np.arange(len(levels) - 1) + 0.5
        counts = np.bincount(known.astype(np.intp), minlength=len(levels))
    else:
        ordered = np.sort(known if len(known) <= _MOST_SORTED else known[_sample(len(known))])
        observed = _observe(known, ordered, exact=impute)
        edges = np.unique(ordered[(_DECILES * len(ordered)).astype(np.intp)])
        below = ordered.searchsorted(edges, side="right") * len(known) // len(ordered)
        counts = np.diff(below, prepend=0, append=len(known))
    centre = observed.median if observed else float(counts.argmax())
    reference = _checked_reference(name, levels, declared)
    return Input(
        **declared.model_dump(),
        name=name,
        type=kind,
        levels=levels,
        observed=observed,
        distribution=Distribution(edges=edges.tolist(), counts=counts.tolist(), missing=missing),
        typical=centre if reference is None else reference,
        fill=centre if impute else None,
    )


@lru_cache(maxsize=1)
def _sample(rows: int) -> Ints:
    """Random places, since every nth row may be every patient's first visit."""
    return np.sort(np.random.default_rng(0).integers(rows, size=_SAMPLE))


def _observe(known: Floats, ordered: Floats, *, exact: bool) -> Observed:
    """`ordered` may be a sample. It then gives the median, unless that has to be `exact`."""
    if exact and len(ordered) < len(known):
        ordered = np.sort(known)
    few = ordered[:: len(ordered) // 64 + 1]  # spares most measurements the full pass
    return Observed(
        min=known.min(),
        median=ordered[(len(ordered) - 1) // 2] / 2 + ordered[len(ordered) // 2] / 2,
        max=known.max(),
        whole=all(np.array_equal(part, np.rint(part)) for part in (few, known)),
    )


def _checked_reference(name: str, levels: tuple[str, ...], declared: Declaration) -> float | None:
    """A number's declared typical value. A category's reference only has to exist."""
    if declared.reference is None:
        return None
    if levels and level_key(declared.reference) in map(level_key, levels):
        return None
    if not levels and (number := level_number(level_text(declared.reference))) is not None:
        return number
    allowed = f"one of {listing(levels)}" if levels else "a number"
    message = f"The reference of `{name}` must be {allowed}."
    raise InvalidInput.about(f"inputs.{name}.reference", "invalid_option", message)


class BinCounter:
    """Counts rows into the training bins of every input at once. Missing values are in no bin."""

    def __init__(self, inputs: Sequence[Input]) -> None:
        edges = [spec.distribution.edges if spec.distribution else () for spec in inputs]
        self._edges = np.full((len(inputs), max(map(len, edges)) + 2), np.inf)
        for padded, own in zip(self._edges, edges, strict=True):
            padded[: len(own) + 1] = (-np.inf, *own)

    def count(self, values: Floats) -> Ints:
        """Shape (inputs, most bins); an input with fewer bins is padded with zeros."""
        pairs = zip(np.sort(values), self._edges, strict=True)
        return np.diff([ordered.searchsorted(edges, side="right") for ordered, edges in pairs])
