"""Whether an input is spread in use as it was in training, judged from bin counts alone."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from model_core.arrays import Floats, Ints
from model_core.contingency import chi2_limit
from model_core.model.inputs import Input
from model_core.model.record import Record

FEWEST_ROWS = 30
_LARGE_SHIFT = 0.2  # the customary limit for the population stability index


class Drift(Record):
    input: str
    status: Literal["stable", "drifted", "too_few_rows"]
    psi: float | None
    """The population stability index: 0 where the two spreads are the same."""
    edges: tuple[float, ...] | None
    """A number's bin edges. A category has one bin per level."""
    training: tuple[float, ...]
    """Shares by bin; the last is the share that was missing and imputed."""
    recent: tuple[float, ...]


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


def input_drift(inputs: Sequence[Input], rows: int, counts: Ints) -> Iterator[Drift]:
    """`counts` comes from `BinCounter`, over `rows` rows."""
    for spec, padded in zip(inputs, counts, strict=True):
        if (bins := spec.distribution) is None or not sum(bins.counts):
            continue
        seen = padded[: len(bins.counts)]
        training = np.array([*bins.counts, bins.missing], dtype=np.float64)
        recent = np.array([*seen, rows - seen.sum()], dtype=np.float64)
        status, psi = _judge(training, recent) if rows >= FEWEST_ROWS else ("too_few_rows", None)
        yield Drift(
            input=spec.name,
            status=status,
            psi=psi,
            edges=None if spec.levels else bins.edges,
            training=(training / training.sum()).tolist(),
            recent=(recent / max(rows, 1)).tolist(),
        )


def _judge(training: Floats, recent: Floats) -> tuple[str, float]:
    used = training + recent > 0
    before, after = training[used] + 0.5, recent[used] + 0.5  # so an empty bin stays finite
    p, q = before / before.sum(), after / after.sum()
    psi = float((q - p) @ np.log(q / p))
    # By chance alone the index is chi-squared times (1/n + 1/m).
    critical = chi2_limit(max(len(p) - 1, 1), 0.001)
    by_chance = critical * (1 / training.sum() + 1 / recent.sum())
    return ("drifted" if psi > max(_LARGE_SHIFT, by_chance) else "stable"), psi
