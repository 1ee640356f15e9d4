"""Several completions of a table, and what a model keeps of them."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from model_core.arrays import Floats, Ints
from model_core.data.dataset import Dataset
from model_core.errors import LimitExceeded, Remedy
from model_core.fitting.linalg import weighted_grams
from model_core.fitting.standardizing import moments
from model_core.limits import MAX_CELLS, MAX_IMPUTATION_VARIABLES
from model_core.model.evidence import SMALLEST_GROUP
from model_core.model.expressions import Indicator, Value
from model_core.model.imputation import Imputation, Variable
from model_core.options import TrainOptions
from model_core.parallel import map_columns, single_threaded_blas
from model_core.sample.sample import Sample
from model_core.scoring.regression_imputer import Variables
from model_core.training.chained_equations import SWEEPS, ChainedEquations

_FEWEST = 20
IN_RESAMPLES = 5  # these need only the coefficients, not their variance


class Completed(NamedTuple):
    """All the imputations as one table, in which each incomplete row is shared among its copies."""

    values: Floats
    sample: Sample
    rows: Ints  # each one's place among the rows that were completed
    draws: list[Floats]  # for each imputation, the values of the gaps
    imputation: Imputation


class MultipleImputation:
    def __init__(self, dataset: Dataset, options: TrainOptions, terms: int) -> None:
        self._inputs, self._seed = dataset.inputs, options.seed
        self._stored = list(_variables(dataset))
        if len(self._stored) > MAX_IMPUTATION_VARIABLES:
            message = (
                f"Multiple imputation takes at most {MAX_IMPUTATION_VARIABLES} numbers and levels. "
                'Use fewer predictors, or set `missing` to "impute".'
            )
            simpler = Remedy("Fill gaps with medians", {"missing": "impute"})
            raise LimitExceeded.about("missing", "too_many_terms", message, simpler)
        self._variables = Variables(dataset.inputs, self._stored)
        incomplete, rows = int(np.isnan(dataset.values).any(axis=0).sum()), len(dataset.sample)
        usual = max(math.ceil(100 * incomplete / rows), _FEWEST)
        self.count = options.imputations or usual if incomplete else 0
        room = MAX_CELLS // max(terms, len(self._stored), len(dataset.inputs)) - rows
        if self.count * incomplete > max(room, 0):
            message = (
                f"{self.count} imputations of {incomplete:,} incomplete rows would pass the limit "
                f"of {MAX_CELLS:,} cells. Lower `imputations`, or use fewer terms."
            )
            most = room // incomplete
            fewer = [Remedy(f"Use {most} imputations", {"imputations": most})] * (most >= 2)
            raise LimitExceeded.about("imputations", "too_many_cells", message, *fewer)

    def complete(self, values: Floats, sample: Sample, count: int) -> Completed:
        """Every row has some weight, before censoring."""
        is_gap = np.isnan(values)
        has_gap = is_gap.any(axis=0)
        count = count if has_gap.any() else 0
        with single_threaded_blas:
            chains = ChainedEquations(self._inputs, self._variables, values, sample)
            seeds = [[self._seed, number] for number in range(count)]
            draws = map_columns(chains.draw, seeds, SWEEPS * len(sample))
        whole, incomplete = np.flatnonzero(~has_gap), np.flatnonzero(has_gap)
        rows = np.append(whole, np.tile(incomplete, count))
        stacked, gaps = values.take(rows, axis=1), is_gap[:, incomplete]
        for number, drawn in enumerate(draws):
            start = len(whole) + number * len(incomplete)
            stacked[:, start : start + len(incomplete)][gaps] = drawn

        def shared(weights: Floats | None) -> Floats:
            shares = np.where(has_gap, 1 / max(count, 1), 1.0)
            return np.asarray((shares if weights is None else shares * weights)[rows])

        pooled = Sample(
            sample.y[rows], sample.classes, shared(sample.weights), sample.units[1][rows]
        )
        imputation = self._summarise(stacked, shared(sample.population_weights), count)
        return Completed(stacked, pooled, rows, draws, imputation)

    def _summarise(self, values: Floats, weights: Floats, count: int) -> Imputation:
        table = self._variables.encode(values)
        means, sds = moments(table, weights)
        kept = np.flatnonzero(sds > 1e-9 * np.abs(means))  # a resample can leave one constant
        table -= means[:, None]
        (covariances,) = weighted_grams(table, weights[None] / weights.sum())
        products = covariances[np.ix_(kept, kept)] / np.outer(sds[kept], sds[kept])
        return Imputation(
            imputations=count,
            variables=[self._stored[i] for i in kept],
            means=means[kept].tolist(),
            sds=sds[kept].tolist(),
            correlations=((products + products.T) / 2).clip(-1, 1).tolist(),
        )


def completed_tables(values: Floats, draws: Sequence[Floats]) -> Iterator[Floats]:
    is_gap = np.isnan(values)
    for drawn in draws:
        completed = values.copy()
        completed[is_gap] = drawn
        yield completed


def _variables(dataset: Dataset) -> Iterator[Variable]:
    """None that sets under five patients apart: its correlations would give away their values."""
    unit = dataset.sample.units[1]

    def is_common(rows: Floats) -> bool:
        return bool(np.count_nonzero(np.bincount(unit, rows)) >= SMALLEST_GROUP)

    for spec, column in zip(dataset.inputs, dataset.values, strict=True):
        if not spec.levels:
            usual = column == spec.fill
            if is_common(~(usual | np.isnan(column))):
                yield Value(input=spec.name)
        elif is_common(column == spec.fill):
            for position in range(len(spec.levels)):
                if position != spec.fill and is_common(column == position):
                    yield Indicator(input=spec.name, position=position)
