"""Resampling plans, for validation and for choosing a penalty. A plan knows nothing of models."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from model_core.arrays import Floats, Ints
from model_core.sample.sample import Sample


@dataclass(frozen=True, slots=True)
class Plan:
    """The unit that is drawn or held out is a group of rows, or else one row with its weight."""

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
        """Each resample, as the weight that it gives each row. A row left out has 0."""
        weights = np.ones(len(sample)) if sample.weights is None else sample.weights
        if self.method == "bootstrap":
            random, (first, unit) = np.random.default_rng(self.seed), _units(sample)
            for _ in range(self.resamples):
                drawn = random.integers(len(first), size=len(first))
                yield weights * np.bincount(drawn, minlength=len(first))[unit]
        elif self.method == "cross_validation":
            for repeat in range(self.repeats):
                folds = self.folds(sample, repeat)
                for fold in range(self.resamples):
                    yield weights * (folds != fold)

    def folds(self, sample: Sample, repeat: int = 0) -> Ints:
        """Each row's fold, stratified by class. A group counts under the class of its first row.

        A class with a single unit could not be learnt once held out, so that unit gets fold -1.
        """
        first, unit = _units(sample)
        y = sample.y[first].astype(np.uint8)  # which numpy sorts by radix
        shuffled = np.random.default_rng([self.seed, repeat]).permutation(len(y))
        folds = np.empty(len(y), dtype=np.intp)
        folds[shuffled[np.argsort(y[shuffled], kind="stable")]] = np.arange(len(y)) % self.resamples
        folds[np.bincount(y)[y] == 1] = -1
        return folds[unit]


def units_by_class(sample: Sample) -> Ints:
    return np.bincount(sample.y[_units(sample)[0]], minlength=sample.classes)


def _units(sample: Sample) -> tuple[Ints, Ints]:
    """Each unit's first row, and each row's unit."""
    if sample.groups is None:
        return (rows := np.arange(len(sample))), rows
    _, first, unit = np.unique(sample.groups, return_index=True, return_inverse=True)
    return first, unit
