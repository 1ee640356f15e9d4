"""From rows to a fit, as the user's options ask: imputing, encoding, and the separation fallback.

Validation repeats all of it on each resample.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from model_core.arrays import Floats
from model_core.data.dataset import Dataset
from model_core.errors import MAX_PROBLEMS, FitFailed, InvalidInput, Problem, Remedy
from model_core.fitting import Fit, fit
from model_core.methods import Method
from model_core.model.expressions import Term
from model_core.options import TrainOptions
from model_core.sample.sample import Sample
from model_core.scoring.imputer import Imputer
from model_core.terms.encoder import Encoder
from model_core.values.names import listing

# On a small table a tighter tolerance costs nothing, and an odds ratio of 9 prints as 9.
_SMALL_DESIGN = 100_000
_FINE_TOLERANCE = 1e-11
PENALISE = Remedy("Use a ridge penalty", {"lambda": "auto"})


@dataclass(frozen=True)
class Run:
    """A fit to all the rows. Its terms, slopes and design leave out the redundant terms."""

    procedure: "Procedure"
    dataset: Dataset
    fit: Fit
    separating: list[str]
    terms: Sequence[Term]
    slopes: Floats  # (score vectors, terms)
    design: Floats  # (terms, rows)

    @cached_property
    def scores(self) -> Floats:
        """(score vectors, rows)."""
        return np.asarray(self.slopes @ self.design + self.fit.intercepts[:, None])


class Procedure:
    def __init__(self, dataset: Dataset, options: TrainOptions, terms: Sequence[Term]) -> None:
        self.options, self.terms, self._dataset = options, terms, dataset
        method = options.method(dataset.sample.classes)
        # Without a penalty, the later terms would be dropped as redundant whatever their worth.
        is_plain = options.l2 is None and not method.firth and method.solver == "auto"
        self.is_too_wide = is_plain and len(terms) >= dataset.sample.total()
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

    def run(self) -> Run:
        design, method = self._design, self.method
        is_default = method.solver == "auto" and method.tolerance is None
        if is_default and not method.l2 and design.size <= _SMALL_DESIGN:
            method = replace(method, tolerance=_FINE_TOLERANCE)
        fitted, separating = self._fit_or_fall_back(design, self._dataset.sample, method)
        if not fitted.converged and method.solver == "auto" and not method.max_iterations:
            message = (
                "The fit has no clear optimum: the terms are nearly redundant, or nearly separate "
                'the classes. Use `lambda: "auto"`, or fewer terms.'
            )
            raise FitFailed.about("lambda", "not_converged", message, PENALISE)
        kept = sorted(set(range(len(self.terms))).difference(fitted.redundant))
        terms, slopes = [self.terms[position] for position in kept], fitted.slopes[:, kept]
        design = design[kept] if fitted.redundant else design
        return Run(self, self._dataset, fitted, separating, terms, slopes, design)

    def repeat(self, weights: Floats, start: Fit) -> tuple[Floats, bool]:
        """Learn under these row weights. The scores of all rows, and whether it met separation."""
        dataset, design = self._dataset, self._design
        if self.incomplete:
            imputer = Imputer.fit(dataset.inputs, dataset.values, weights, self.incomplete)
            design = self._encode(imputer)
        rows, sample = dataset.sample.reweighted(weights)
        fitted, separating = self._fit_or_fall_back(
            design.take(rows, axis=1), sample, self.method, start
        )
        return fitted.slopes @ design + fitted.intercepts[:, None], bool(separating)

    def unnoticed_separation(self) -> list[str]:
        """The inputs that separate the outcome, where a descent solver would not have seen it."""
        if self.method.solver == "auto" or self.method.l2:
            return []
        plain = Method(self.method.kind)
        return self._separating(fit_sample(self._design, self._dataset.sample, plain))

    def _separating(self, fitted: Fit) -> list[str]:
        return list(dict.fromkeys(n for i in fitted.separated for n in self.terms[i].inputs()))

    def _encode(self, imputer: Imputer) -> Floats:
        dataset = self._dataset
        design = self._encoder.encode(imputer.apply(dataset.values))
        for term, rows in self._encoder.undefined(design):
            message = (
                f"The term `{term.name}` is undefined or too large at this value. Change the term, "
                "or declare the value in `missing_values`."
            )
            problems = (dataset.problem(i, term.inputs()[0], message) for i in rows[:MAX_PROBLEMS])
            raise InvalidInput("undefined_term", message, problems)
        return design

    def _fit_or_fall_back(
        self, design: Floats, sample: Sample, method: Method, start: Fit | None = None
    ) -> tuple[Fit, list[str]]:
        """The fit, and the inputs whose separation forced the fallback."""
        first = fit_sample(design, sample, method, start)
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


def fit_sample(design: Floats, sample: Sample, method: Method, start: Fit | None = None) -> Fit:
    weights, groups = sample.weights, sample.groups
    return fit(design.T, sample.y, **vars(method), start=start, weights=weights, groups=groups)
