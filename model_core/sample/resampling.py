"""Resampling plans, for validation and for choosing a penalty. A plan knows nothing of models."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from model_core.arrays import Floats, Ints, Mask
from model_core.sample.sample import Sample


@dataclass(frozen=True, slots=True)
class Plan:
    """The unit that is drawn or held out is a patient, with all of their rows and weights."""

    method: Literal["bootstrap", "cross_validation", "none"]
    resamples: int = 0
    seed: int = 0
    reason: str = ""  # for the reader, where the method was not the user's own choice
    repeats: int = 1  # of the split into folds
    auc_by_fold: bool = False  # pooled, it is dragged down by the differences between folds' fits

    @property
    def refits(self) -> int:
        return self.resamples * self.repeats

    def draw(self, sample: Sample) -> Iterator[Floats]:
        """Each resample, as how many times it takes each row. A fold holds out the rest of 1."""
        if self.method == "bootstrap":
            yield from self._bootstraps(sample)
        elif self.method == "cross_validation":
            for repeat in range(self.repeats):
                yield from (np.asarray(1.0 - held) for held in self._held_out(sample, repeat))

    def folds(self, sample: Sample, repeat: int = 0) -> Ints:
        """Each row's fold, stratified by class.

        A class with a single unit could not be learnt once held out, so that unit gets fold -1.
        """
        y = _unit_classes(sample)
        shuffled = np.random.default_rng([self.seed, repeat]).permutation(len(y))
        folds = np.empty(len(y), dtype=np.intp)
        folds[shuffled[np.argsort(y[shuffled], kind="stable")]] = np.arange(len(y)) % self.resamples
        folds[np.bincount(y)[y] == 1] = -1
        return folds[sample.units[1]]

    def _bootstraps(self, sample: Sample) -> Iterator[Floats]:
        random, (first, unit) = np.random.default_rng(self.seed), sample.units
        for _ in range(self.resamples):
            if (counts := sample.counts) is None:
                drawn = random.integers(len(first), size=len(first))
                yield np.bincount(drawn, minlength=len(first)).astype(np.float64)[unit]
            else:
                yield random.multinomial(sample.size(), counts / counts.sum()) / counts

    def _held_out(self, sample: Sample, repeat: int) -> Iterator[Floats | Mask]:
        if sample.counts is None:
            folds = self.folds(sample, repeat)
            yield from (folds == fold for fold in range(self.resamples))
            return
        # A row's patients are dealt among the folds.
        random, left = np.random.default_rng([self.seed, repeat]), sample.counts.astype(np.int64)
        for folds_left in range(self.resamples, 0, -1):
            left -= (held := random.binomial(left, 1 / folds_left))
            yield held / sample.counts


def units_by_class(sample: Sample) -> list[int]:
    if sample.groups is None:
        return sample.class_sizes()
    return list(np.bincount(_unit_classes(sample), minlength=sample.classes).tolist())


def _unit_classes(sample: Sample) -> Ints:
    """A patient counts under the rarest class that any of their rows has."""
    y = sample.y.astype(np.uint8)  # which numpy sorts by radix
    if sample.groups is None:
        return y
    first, unit = sample.units
    classes = y[first]
    for position in np.argsort(sample.class_sizes(), kind="stable")[::-1]:
        classes[unit[y == position]] = position
    return classes
