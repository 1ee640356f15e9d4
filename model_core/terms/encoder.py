"""The one encoder, for training and prediction: a value matrix in, a design matrix out."""

from collections.abc import Iterator, Sequence

import numpy as np

from model_core.arrays import Floats, Ints
from model_core.limits import LARGEST_VALUE
from model_core.model.expressions import Indicator, Term, Value, compile_expression
from model_core.model.inputs import Input

_BLOCK_CELLS = 1 << 18


class Encoder:
    def __init__(self, inputs: Sequence[Input], terms: Sequence[Term]) -> None:
        self.terms = terms
        rows = {spec.name: row for row, spec in enumerate(inputs)}
        expressions = [term.expression for term in terms]
        self._is_identity = expressions == [Value(input=name) for name in rows]
        # Values and indicators, which are most terms, are gathered in one step.
        self._sources = np.array([rows[term.inputs()[0]] for term in terms], dtype=np.intp)
        levels = {i: e.position for i, e in enumerate(expressions) if isinstance(e, Indicator)}
        self._indicators = np.array(list(levels), dtype=np.intp)
        self._positions = np.array(list(levels.values()), dtype=np.float64)[:, None]
        self._computed = {
            i: compile_expression(expression, rows)
            for i, expression in enumerate(expressions)
            if not isinstance(expression, Value | Indicator)
        }

    def encode(self, values: Floats) -> Floats:
        """Shape (terms, rows). Where the terms are just the inputs, it is `values` itself."""
        if self._is_identity:
            return values
        design = np.empty((len(self.terms), values.shape[1]))
        with np.errstate(all="ignore"):  # `undefined` reports these
            for rows in self.blocks(values.shape[1]):
                part, block = values[:, rows], design[:, rows]
                block[:] = part[self._sources]
                block[self._indicators] = block[self._indicators] == self._positions
                for position, compute in self._computed.items():
                    block[position] = compute(part)
        return design

    def blocks(self, rows: int) -> Iterator[slice]:
        """Runs of rows whose design matrix stays in the processor's cache."""
        step = max(_BLOCK_CELLS // max(len(self.terms), 1), 1024)
        return (slice(start, start + step) for start in range(0, rows, step))

    def undefined(self, design: Floats) -> Iterator[tuple[Term, Ints]]:
        """The terms that have no usable value in some rows, such as the logarithm of 0."""
        for position in self._computed:
            usable = np.abs(design[position]) <= LARGEST_VALUE
            if not usable.all():
                yield self.terms[position], np.flatnonzero(~usable)
