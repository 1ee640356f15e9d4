"""From rows to a fit, as the user's options ask: imputing, encoding, and the separation fallback.

Validation repeats all of it on each resample.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from model_core.arrays import Floats, Ints, Mask
from model_core.data.dataset import Dataset
from model_core.errors import MAX_PROBLEMS, FitFailed, InvalidInput, Problem, Remedy
from model_core.fitting import Fit
from model_core.fitting.api import fit_sample
from model_core.fitting.linalg import nonzero_columns
from model_core.methods import Method
from model_core.model.expressions import Term
from model_core.model.imputation import Imputation
from model_core.options import TrainOptions
from model_core.sample.sample import Sample
from model_core.scoring.imputer import Imputer
from model_core.scoring.regression_imputer import imputer_for
from model_core.terms.encoder import Encoder
from model_core.training.multiple_imputation import (
    IN_RESAMPLES,
    MultipleImputation,
    completed_tables,
)
from model_core.values.names import listing

# On a small table a tighter tolerance costs nothing, and an odds ratio of 9 prints as 9.
_SMALL_DESIGN = 100_000
_FINE_TOLERANCE = 1e-11
PENALISE = Remedy("Use a ridge penalty", {"lambda": "auto"})


@dataclass(frozen=True)
class Run:
    """A fit to all the rows. Its terms, slopes and design leave out those that it did not keep."""

    procedure: Procedure
    dataset: Dataset
    fit: Fit
    separating: list[str]
    terms: Sequence[Term]
    slopes: Floats  # (score vectors, terms)
    design: Floats  # (terms, rows), with gaps filled as they will be in use
    imputation: Imputation | None = None
    draws: Sequence[Floats] = ()  # of the gaps, by multiple imputation

    @cached_property
    def scores(self) -> Floats:
        """(score vectors, rows)."""
        return np.asarray(self.slopes @ self.design + self.fit.intercepts[:, None])

    @property
    def candidates(self) -> int:
        """The terms that were fitted, whether or not a lasso kept them."""
        return len(self.procedure.terms) - len(self.fit.redundant)

    def designs(self) -> Iterator[Floats]:
        """One for each imputation; otherwise just its own."""
        if not self.draws:
            return iter([self.design])
        encoder = Encoder(self.dataset.inputs, self.terms)
        return map(encoder.encode, completed_tables(self.dataset.values, self.draws))


class _Learnt(NamedTuple):
    fit: Fit
    separating: list[str]
    design: Floats  # of all rows, with gaps filled without the outcome
    imputation: Imputation | None = None
    draws: Sequence[Floats] = ()


class Procedure:
    def __init__(self, dataset: Dataset, options: TrainOptions, terms: Sequence[Term]) -> None:
        self.options, self.terms, self._dataset = options, terms, dataset
        method = options.method(dataset.sample.classes)
        # Without a penalty, the later terms would be dropped as redundant whatever their worth.
        is_unpenalised = options.l2 is None and not (method.l2 or method.firth)
        is_plain = is_unpenalised and method.solver == "auto"
        self.is_too_wide = is_plain and len(terms) >= dataset.sample.size()
        self.method = method = replace(method, l2="auto") if self.is_too_wide else method
        # For separated data, unless the user has fixed `lambda`.
        self.fallback: Method | None = None
        if options.l2 is None:
            plain = Method(method.kind, standardize=method.standardize, seed=method.seed)
            is_binary = method.kind == "binary"
            self.fallback = replace(plain, firth="flic") if is_binary else replace(plain, l2="auto")
        stored = Imputer.of(dataset.inputs).fills
        needed = {i: fill for i, fill in stored.items() if np.isnan(dataset.values[i]).any()}
        self.incomplete = list(needed)
        self._encoder = Encoder(dataset.inputs, terms)
        self._design = self._encode(Imputer(needed))
        self.multiple = None
        if options.missing == "multiple":
            self.multiple = MultipleImputation(dataset, options, len(terms))

    def run(self) -> Run:
        dataset, method = self._dataset, self.method
        is_default = method.solver == "auto" and method.tolerance is None
        if is_default and not method.l2 and self._design.size <= _SMALL_DESIGN:
            method = replace(method, tolerance=_FINE_TOLERANCE)
        if self.multiple:
            learnt = self._learn_from_imputations(dataset.sample, method, self.multiple.count)
        else:
            learnt = _Learnt(*self._fit(self._design, dataset.sample, method), self._design)
        fitted, separating, design, imputation, draws = learnt
        if not fitted.converged and method.solver == "auto" and not method.max_iterations:
            message = (
                "The fit has no clear optimum: the terms are nearly redundant, or nearly separate "
                'the classes. Use `lambda: "auto"`, or fewer terms.'
            )
            raise FitFailed.about("lambda", "not_converged", message, PENALISE)
        is_kept = nonzero_columns(fitted.slopes) | (not fitted.l1_ratio)
        is_kept[list(fitted.redundant)] = False
        if fitted.l1_ratio and not is_kept.any():
            raise _nothing_left(self.options)
        terms = list(compress(self.terms, is_kept))
        slopes, design = fitted.slopes[:, is_kept], design if is_kept.all() else design[is_kept]
        return Run(self, dataset, fitted, separating, terms, slopes, design, imputation, draws)

    def repeat(self, resample: Sample, start: Fit) -> tuple[Floats, bool]:
        """Learn from a resample. The scores of all rows, and whether it met separation."""
        dataset, design = self._dataset, self._design
        if self.multiple and self.incomplete:
            count = min(self.multiple.count, IN_RESAMPLES)
            fitted, separating, design, *_ = self._learn_from_imputations(
                resample, self.method, count, start
            )
        else:
            if self.incomplete:
                weights = resample.population_weights
                imputer = Imputer.fit(dataset.inputs, dataset.values, weights, self.incomplete)
                design = self._encode(imputer)
            fitted, separating = self._fit(design, resample, self.method, start)
        return fitted.slopes @ design + fitted.intercepts[:, None], bool(separating)

    def _inputs_used(self, has_coefficient: Mask) -> set[str]:
        return {name for term in compress(self.terms, has_coefficient) for name in term.inputs()}

    def _learn_from_imputations(
        self, sample: Sample, method: Method, count: int, start: Fit | None = None
    ) -> _Learnt:
        """One fit to all the imputations, so that they agree on a penalty and on the terms."""
        assert self.multiple
        values, places = self._dataset.values, np.arange(len(sample))
        if (weights := sample.population_weights) is not None and not weights.all():
            places = np.flatnonzero(weights)
            values, sample = values[:, places], sample.take(places)
        completed = self.multiple.complete(values, sample, count)
        stacked = self._checked(self._encoder.encode(completed.values), places[completed.rows])
        fitted, separating = self._fit(stacked, completed.sample, method, start)
        imputation = completed.imputation
        if fitted.l1_ratio:  # an input that it removes will not be sent
            imputation = imputation.among(self._inputs_used(nonzero_columns(fitted.slopes)))
        design = self._encode(imputer_for(self._dataset.inputs, imputation))
        return _Learnt(fitted, separating, design, imputation, completed.draws)

    def unnoticed_separation(self) -> list[str]:
        """The inputs that separate the outcome, where a descent solver would not have seen it."""
        if self.method.solver == "auto" or self.method.l2:
            return []
        return self.plain_separation()

    def plain_separation(self) -> list[str]:
        plain = Method(self.method.kind)
        return self._separating(fit_sample(self._design, self._dataset.sample, plain))

    def _separating(self, fitted: Fit) -> list[str]:
        return list(dict.fromkeys(n for i in fitted.separated for n in self.terms[i].inputs()))

    def _encode(self, imputer: Imputer) -> Floats:
        return self._checked(imputer.encode(self._encoder, self._dataset.values))

    def _checked(self, design: Floats, places: Ints | None = None) -> Floats:
        """`places` are those of its rows in the dataset."""
        for term, rows in self._encoder.undefined(design):
            message = (
                f"The term `{term.name}` is undefined or too large at this value. Change the term, "
                "or declare the value in `missing_values`."
            )
            faulty = (rows if places is None else np.unique(places[rows]))[:MAX_PROBLEMS]
            problems = (self._dataset.problem(i, term.inputs()[0], message) for i in faulty)
            raise InvalidInput("undefined_term", message, problems)
        return design

    def _is_small_enough(self, has_coefficient: Mask) -> bool:
        return len(self._inputs_used(has_coefficient)) <= (self.options.max_inputs or 0)

    def _fit(
        self, design: Floats, sample: Sample, method: Method, start: Fit | None = None
    ) -> tuple[Fit, list[str]]:
        """The fit, and the inputs whose separation forced the fallback."""
        limit = self._is_small_enough if self.options.max_inputs else None
        first = fit_sample(design, sample, method, start, limit)
        if not (names := self._separating(first)):
            return first, []
        if self.fallback is None:
            message = (
                f"The outcome is separated by {listing(names)}, so an unpenalised fit has no "
                "finite answer. Leave `lambda` out, give it a value above 0, or exclude them."
            )
            raise FitFailed(
                "separation",
                message,
                (Problem(name, message, remedies=(PENALISE,)) for name in names),
            )
        return fit_sample(design, sample, self.fallback, start), names


def _nothing_left(options: TrainOptions) -> InvalidInput:
    if options.max_inputs:
        message = "Too many inputs enter the lasso's model at once. Raise `max_inputs`."
        more = Remedy("Allow one more input", {"max_inputs": options.max_inputs + 1})
        return FitFailed.about("max_inputs", "no_predictors", message, more)
    message = 'The lasso removed every term. Use a smaller `lambda`, or "auto".'
    is_given = options.l2 not in (None, "auto")
    choices = [Remedy("Choose the penalty", {"lambda": "auto"})] if is_given else []
    return FitFailed.about("lambda", "no_predictors", message, *choices)
