"""Multiple imputation by chained equations, with the outcome among the predictors.

Each chain weighs the patients anew (the Bayesian bootstrap), which carries the uncertainty of its
regressions into its draws under any design. Numbers and yes/no answers come from donors, by
predictive mean matching; other levels, from a softmax regression.
"""

from collections.abc import Sequence

import numpy as np

from model_core.arrays import Floats, Ints
from model_core.fitting.api import fit_sample
from model_core.fitting.linalg import weighted_grams
from model_core.fitting.standardizing import moments
from model_core.methods import Method
from model_core.model.inputs import Input
from model_core.sample.sample import Sample
from model_core.scoring.imputer import Imputer
from model_core.scoring.regression_imputer import Variables

SWEEPS = 5
_DONORS = 3  # on each side of a recipient, beyond those who tie with it
_RIDGE = 1e-5
_TIE_DIGITS = 9
_SOFTMAX = Method("softmax", l2=0.1, tolerance=1e-3)  # the penalty is for separated levels


class ChainedEquations:
    def __init__(
        self, inputs: Sequence[Input], variables: Variables, values: Floats, sample: Sample
    ) -> None:
        """Every row has some weight, before censoring."""
        self._variables, self._sample = variables, sample
        self._is_gap = np.isnan(values)
        self._start = Imputer.of(inputs).apply(values)
        self._incomplete = {
            row: (np.flatnonzero(gaps), np.flatnonzero(~gaps))
            for row in variables.by_input
            if (gaps := self._is_gap[row]).any() and not gaps.all()
        }
        # The variables, then the outcome's, standardised; and last a constant.
        table = np.vstack([variables.encode(self._start), *_outcome_variables(sample)])
        self._means, sds = moments(table)
        self._sds = np.where(sds > 0, sds, 1.0)
        standard = (table - self._means[:, None]) / self._sds[:, None]
        self._table = np.vstack([standard, np.ones(len(sample))])

    def draw(self, seed: Sequence[int]) -> Floats:
        """One imputation: the values of the gaps, in the order of a mask."""
        random, (first, unit) = np.random.default_rng(seed), self._sample.units
        weights = random.exponential(size=len(first))[unit]
        if (known := self._sample.population_weights) is not None:
            weights *= known
        values, table = self._start.copy(), self._table.copy()
        (gram,) = weighted_grams(table, weights[None])  # of all rows; `fill` keeps it up to date

        def fill(row: int, drawn: Floats) -> None:
            gaps, own = self._incomplete[row][0], self._variables.by_input[row]
            values[row][gaps] = drawn
            for i, position in zip(own, self._variables.positions[own], strict=True):
                cells = drawn == position if position >= 0 else drawn
                table[i][gaps] = (cells - self._means[i]) / self._sds[i]
                gram[i] = gram[:, i] = table @ (table[i] * weights)

        for row, (gaps, donors) in self._incomplete.items():
            fill(row, values[row, random.choice(donors, len(gaps))])
        for _ in range(SWEEPS if len(self._incomplete) > 1 else 1):
            for row in self._incomplete:
                if len(self._variables.by_input[row]) == 1:
                    fill(row, values[row][self._donors(row, table, gram, weights, random)])
                else:
                    fill(row, self._from_softmax(row, values[row], table, weights, random))
        return values[self._is_gap]

    def _donors(
        self, row: int, table: Floats, gram: Floats, weights: Floats, random: np.random.Generator
    ) -> Ints:
        (own,), (gaps, donors) = self._variables.by_input[row], self._incomplete[row]
        (of_gaps,) = weighted_grams(table.take(gaps, axis=1), weights[None, gaps])
        gram = (gram - of_gaps) / weights[donors].sum() + _RIDGE * np.eye(len(table))
        others, slopes = np.arange(len(table)) != own, np.zeros(len(table))
        slopes[others] = np.linalg.solve(gram[others][:, others], gram[others, own])
        expected = (slopes @ table).round(_TIE_DIGITS)
        return _match(expected, donors, gaps, weights, random)

    def _from_softmax(
        self, row: int, column: Floats, table: Floats, weights: Floats, random: np.random.Generator
    ) -> Floats:
        gaps, donors = self._incomplete[row]
        levels, y = np.unique(column[donors], return_inverse=True)
        if len(levels) == 1:  # as in a resample
            return np.repeat(levels, len(gaps))
        others = np.delete(table[:-1], self._variables.by_input[row], axis=0)
        fitted = fit_sample(others[:, donors], Sample(y, len(levels), weights[donors]), _SOFTMAX)
        chances = fitted.probabilities(others[:, gaps].T)
        drawn = (chances.cumsum(axis=0) < random.random(len(gaps))).sum(axis=0)
        return np.asarray(levels.take(drawn, mode="clip"))


def _outcome_variables(sample: Sample) -> list[Floats]:
    """With follow-up, also who was lost and when (White and Royston, 2009)."""
    found = [*sample.indicators(sample.classes - 1).astype(np.float64)]
    if censoring := sample.censoring:
        found += [censoring.is_lost.astype(np.float64), censoring.ranks.astype(np.float64)]
    return found


def _match(
    expected: Floats, donors: Ints, gaps: Ints, weights: Floats, random: np.random.Generator
) -> Ints:
    """For each gap, a donor whose expected value is among the nearest, drawn by weight."""
    donors = donors[expected[donors].argsort()]
    order = expected[gaps].argsort()  # searches are several times as quick in order
    ranked, wanted = expected[donors], expected[gaps[order]]
    cumulative = np.append(0.0, weights[donors].cumsum())
    first = ranked.searchsorted(wanted)
    after, ties = first.copy(), ranked.take(first, mode="clip") == wanted
    after[ties] = ranked.searchsorted(wanted[ties], "right")
    low = cumulative.take(first - _DONORS, mode="clip")
    high = cumulative.take(after + _DONORS, mode="clip")
    places = cumulative[1:].searchsorted(low + random.random(len(gaps)) * (high - low))
    chosen = np.empty_like(gaps)
    chosen[order] = donors.take(places, mode="clip")
    return chosen
