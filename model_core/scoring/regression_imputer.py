"""Estimating a patient's missing inputs from their others, by linear regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from model_core.arrays import Floats, Ints, Mask
from model_core.model.expressions import Indicator, Value
from model_core.model.imputation import Imputation, Variable
from model_core.model.inputs import Input
from model_core.scoring.imputer import Imputer
from model_core.scoring.rules import stated_training_range
from model_core.terms.encoder import Encoder

_RIDGE = 1e-6  # lets redundant inputs stand side by side
_BLOCK_CELLS = 1 << 20


class Variables:
    """The inputs as numbers to regress on: each number, and levels other than the commonest."""

    def __init__(self, inputs: Sequence[Input], variables: Sequence[Variable]) -> None:
        rows = {spec.name: row for row, spec in enumerate(inputs)}
        self.owners: Ints = np.array([rows[v.input] for v in variables], dtype=np.intp)
        self.positions: Ints = np.array([getattr(v, "position", -1) for v in variables], np.intp)
        self.by_input = {row: np.flatnonzero(self.owners == row) for row in self.owners.tolist()}

    def encode(self, values: Floats) -> Floats:
        """(variables, rows), with NaN where the input is missing."""
        cells, levels = values[self.owners], self.positions >= 0
        own = cells[levels]
        cells[levels] = np.where(np.isnan(own), np.nan, own == self.positions[levels, None])
        return cells


def imputer_for(inputs: Sequence[Input], imputation: Imputation | None) -> Imputer:
    plain = Imputer.of(inputs)
    return RegressionImputer(plain.fills, inputs, imputation) if imputation else plain


@dataclass(frozen=True)
class RegressionImputer(Imputer):
    """An input with no variable, being nearly constant, is filled as usual."""

    inputs: Sequence[Input]
    imputation: Imputation

    def apply(self, values: Floats) -> Floats:
        return self._estimate(values)[0]

    def encode(self, encoder: Encoder, values: Floats) -> Floats:
        """A missing level's own terms take its chance; its other terms, the likeliest level."""
        filled, chances = self._estimate(values)
        design = encoder.encode(filled)
        for place, term in enumerate(encoder.terms if chances else ()):
            leaf = term.expression
            if isinstance(leaf, Value | Indicator) and leaf.input in chances:
                gaps, by_level = chances[leaf.input]
                design[place, gaps] = by_level[getattr(leaf, "position", 1)]
        return design

    def doubt(self, encoder: Encoder, patient: Floats) -> Floats:
        variables, filled = self._variables, self.apply(patient[:, None])
        unknown = np.flatnonzero(np.isnan(patient[variables.owners]))
        covariance = np.linalg.inv(self._precision[np.ix_(unknown, unknown)])
        sds = np.array(self.imputation.sds)[unknown]
        # Each variable's slope in the terms, over the values that it may well have.
        low, high = np.repeat(filled, len(unknown), axis=1), np.repeat(filled, len(unknown), axis=1)
        runs = np.ones(len(unknown))
        for i, row in enumerate(variables.owners[unknown]):
            if (position := variables.positions[unknown[i]]) >= 0:
                low[row, i], high[row, i] = self.fills[row], position
            else:
                reach = np.array([-1, 1]) * sds[i] * np.sqrt(covariance[i, i])
                low[row, i], high[row, i] = self._in_range(row, filled[row, 0] + reach)
                runs[i] = high[row, i] - low[row, i] or 1.0
        slopes = np.nan_to_num(encoder.encode(high) - encoder.encode(low)) * (sds / runs)
        return np.asarray(slopes @ np.linalg.cholesky(covariance))

    def _estimate(self, values: Floats) -> tuple[Floats, dict[str, tuple[Ints, Floats]]]:
        """The filled values; and by input with levels, its gaps and the chance of each level."""
        filled, chances = super().apply(values), dict[str, tuple[Ints, Floats]]()
        incomplete = np.flatnonzero(np.isnan(values).any(axis=0))
        expected = self._conditional_means(values[:, incomplete])
        for row, own in self._variables.by_input.items():
            spec, is_gap = self.inputs[row], np.isnan(values[row, incomplete])
            if not is_gap.any():
                continue
            gaps, estimates = incomplete[is_gap], expected[own][:, is_gap]
            if not spec.levels:
                filled[row, gaps] = self._in_range(row, estimates[0])
                continue
            by_level = np.zeros((len(spec.levels), len(gaps)))
            by_level[self._variables.positions[own]] = estimates
            by_level[int(self.fills[row])] = 1 - estimates.sum(axis=0)
            by_level = np.maximum(by_level, 0.0)
            chances[spec.name] = gaps, by_level / by_level.sum(axis=0)
            filled[row, gaps] = by_level.argmax(axis=0)
        return filled, chances

    def _conditional_means(self, values: Floats) -> Floats:
        """Of the variables, given those that are known. Rows with as many gaps are one stack."""
        means, sds = (np.array(x)[:, None] for x in (self.imputation.means, self.imputation.sds))
        standard = ((self._variables.encode(values) - means) / sds).T
        is_gap: Mask = np.isnan(standard)
        standard[~np.isfinite(standard)] = 0.0
        pull, sizes = standard @ self._precision, is_gap.sum(axis=1)
        for size in np.unique(sizes[sizes > 0]).tolist():
            alike, step = np.flatnonzero(sizes == size), max(_BLOCK_CELLS // size**2, 1)
            for rows in (alike[start : start + step] for start in range(0, len(alike), step)):
                gaps = is_gap[rows].nonzero()[1].reshape(len(rows), size)
                cells = rows[:, None], gaps
                systems = self._precision[gaps[:, :, None], gaps[:, None]]
                standard[cells] = -np.linalg.solve(systems, pull[cells][..., None])[..., 0]
        return np.asarray(standard.T * sds + means)

    def _in_range(self, row: int, estimates: Floats) -> Floats:
        return estimates.clip(*limits) if (limits := self._ranges[row]) else estimates

    @cached_property
    def _ranges(self) -> list[tuple[float, float] | None]:
        """In round numbers, or an explanation would give away one patient's extreme value."""
        return list(map(stated_training_range, self.inputs))

    @cached_property
    def _variables(self) -> Variables:
        return Variables(self.inputs, self.imputation.variables)

    @cached_property
    def _precision(self) -> Floats:
        size = len(self.imputation.variables)
        correlations = np.reshape(self.imputation.correlations, (size, size))
        return np.asarray(np.linalg.inv(correlations + _RIDGE * np.eye(size)), np.float64)
