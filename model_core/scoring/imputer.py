"""Filling in missing values with each input's median or commonest level."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from model_core.arrays import Floats
from model_core.model.inputs import Input
from model_core.sample.ranked import Ranked
from model_core.terms.encoder import Encoder


@dataclass(frozen=True)
class Imputer:
    fills: dict[int, float]  # by position among the inputs

    @classmethod
    def of(cls, inputs: Sequence[Input]) -> Imputer:
        """The one that a model stores."""
        return cls({i: spec.fill for i, spec in enumerate(inputs) if spec.fill is not None})

    @classmethod
    def fit(
        cls, inputs: Sequence[Input], values: Floats, weights: Floats | None, which: Iterable[int]
    ) -> Imputer:
        """For the inputs at `which`, from the rows that have any weight."""
        fills = {}
        for position in which:
            spec, column = inputs[position], values[position]
            known = Ranked.known(column, weights)
            if not known.total:  # the input is then constant, and its value makes no difference
                fills[position] = spec.typical
            elif spec.levels:
                fills[position] = float(known.counts(np.arange(len(spec.levels) - 1)).argmax())
            else:
                fills[position] = known.median()
        return cls(fills)

    def apply(self, values: Floats) -> Floats:
        """A copy of the value matrix, if there is anything to fill in."""
        filled = values.copy() if self.fills else values
        for position, fill in self.fills.items():
            filled[position, np.isnan(filled[position])] = fill
        return filled

    def encode(self, encoder: Encoder, values: Floats) -> Floats:
        return encoder.encode(self.apply(values))

    def doubt(self, encoder: Encoder, patient: Floats) -> Floats:
        """A root, (terms, any), of the covariance that one patient's gaps leave in their terms."""
        return np.zeros((len(encoder.terms), 0))

    def stored_in(self, inputs: Sequence[Input]) -> tuple[Input, ...]:
        return tuple(s.model_copy(update={"fill": self.fills.get(i)}) for i, s in enumerate(inputs))
