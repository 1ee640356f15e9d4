"""From rows to a fit, as the user's options ask: imputing, encoding, and the separation fallback.

Validation repeats all of it on each resample.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from model_core.arrays import Floats, Ints
from model_core.data.dataset import Dataset
from model_core.errors import MAX_PROBLEMS, FitFailed, InvalidInput, Problem
from model_core.fitting import Fit, fit
from model_core.links import Kind
from model_core.model.expressions import Term
from model_core.options import TrainOptions
from model_core.terms.encoder import Encoder
from model_core.values.names import listing

# On a small table one more step is free, and turns an odds ratio of 8.999995 into 9.
_SMALL_DESIGN = 100_000
_FINE_TOLERANCE = 1e-11


@dataclass(frozen=True)
class Run:
    """A fit to all the rows. Its terms, weights and design leave out the redundant terms."""

    procedure: "Procedure"
    dataset: Dataset
    fit: Fit
    separating: list[str]
    terms: Sequence[Term]
    weights: Floats  # (score vectors, terms)
    design: Floats  # (terms, rows)

    @cached_property
    def scores(self) -> Floats:
        """(score vectors, rows)."""
        return np.asarray(self.weights @ self.design + np.reshape(self.fit.intercept, (-1, 1)))


class Procedure:
    def __init__(
        self, dataset: Dataset, options: TrainOptions, kind: Kind, terms: Sequence[Term]
    ) -> None:
        self.options, self.kind, self.terms = options, kind, terms
        self._dataset = dataset
        self._encoder = Encoder(dataset.inputs, terms)
        self.incomplete = [
            row
            for row, spec in enumerate(dataset.inputs)
            if spec.distribution and spec.distribution.missing
        ]
        self._design = self._encode({row: dataset.inputs[row].fill for row in self.incomplete})

    def run(self) -> Run:
        design = self._design
        options, tolerance = self.options, self.options.tolerance
        plain = options.solver == "auto" and not options.l2
        if tolerance is None and plain and design.size <= _SMALL_DESIGN:
            tolerance = _FINE_TOLERANCE
        fitted, separating = self._fit(design, self._dataset.y, tolerance)
        if not fitted.converged and options.solver == "auto" and not options.max_iterations:
            message = (
                "The fit has no clear optimum: the terms are nearly redundant, or nearly separate "
                'the classes. Use `lambda: "auto"`, or fewer terms.'
            )
            raise FitFailed.about("lambda", "not_converged", message)
        kept = sorted(set(range(len(self.terms))).difference(fitted.redundant))
        return Run(
            self,
            self._dataset,
            fitted,
            separating,
            [self.terms[position] for position in kept],
            np.atleast_2d(fitted.coefficients)[:, kept],
            design[kept] if fitted.redundant else design,
        )

    def repeat(self, rows: Ints, start: Fit) -> tuple[Floats, bool]:
        """Learn from these rows alone. The scores of all rows, and whether these were separated."""
        design = self._design
        if self.incomplete:
            design = self._encode({row: self._fill(row, rows) for row in self.incomplete})
        # Copies of one patient must not sit on both sides of the search for a penalty.
        fitted, separating = self._fit(
            design.take(rows, axis=1), self._dataset.y[rows], self.options.tolerance, rows, start
        )
        return np.atleast_2d(fitted.scores(design.T)), bool(separating)

    def unnoticed_separation(self) -> list[str]:
        """The inputs that separate the outcome, where a descent solver would not have seen it."""
        if self.options.solver == "auto" or self.options.l2:
            return []
        return self._separating(fit(self._design.T, self._dataset.y, self.kind))

    def _separating(self, fitted: Fit) -> list[str]:
        return list(dict.fromkeys(n for i in fitted.separated for n in self.terms[i].inputs()))

    def _fill(self, row: int, rows: Ints) -> float | None:
        spec, column = self._dataset.inputs[row], self._dataset.values[row, rows]
        if not len(known := column[~np.isnan(column)]):
            return spec.fill  # the input is then constant, and its value makes no difference
        return float(
            np.bincount(known.astype(np.intp)).argmax() if spec.levels else np.median(known)
        )

    def _encode(self, fills: dict[int, float | None]) -> Floats:
        dataset = self._dataset
        values = dataset.values.copy() if fills else dataset.values
        for row, fill in fills.items():
            values[row, np.isnan(values[row])] = fill
        design = self._encoder.encode(values)
        if found := next(self._encoder.undefined(design), None):
            message = f"{found.message} Change the term, or declare the value in `missing_values`."
            problems = (dataset.problem(i, found.field, message) for i in found.rows[:MAX_PROBLEMS])
            raise InvalidInput("undefined_term", message, problems)
        return design

    def _fit(
        self,
        design: Floats,
        y: Ints,
        tolerance: float | None,
        groups: Ints | None = None,
        start: Fit | None = None,
    ) -> tuple[Fit, list[str]]:
        """The fit, and the inputs whose separation forced a fallback."""
        options = self.options
        fit_with = partial(
            fit,
            design.T,
            y,
            self.kind,
            standardize=options.standardize,
            seed=options.seed,
            groups=groups,
            start=start,
        )
        first = fit_with(
            options.l2 or 0.0,
            firth=options.firth,
            solver=options.solver,
            learning_rate=options.learning_rate,
            max_iterations=options.max_iterations,
            tolerance=tolerance,
        )
        if not first.separated:
            return first, []
        names = self._separating(first)
        if options.l2 is not None:
            message = (
                f"The outcome is separated by {listing(names)}, so an unpenalised fit has no "
                "finite answer. Leave `lambda` out, give it a value above 0, or exclude them."
            )
            raise FitFailed("separation", message, (Problem(name, message) for name in names))
        return (fit_with(firth="flic") if self.kind == "binary" else fit_with("auto")), names


def choose_kind(options: TrainOptions, classes: int) -> Kind:
    kind = options.kind or ("binary" if classes == 2 else "one_vs_all")
    if options.firth and (kind != "binary" or options.l2 or options.solver != "auto"):
        message = "`firth` needs a binary model and the default solver, with no `lambda`."
        raise InvalidInput.about("firth", "invalid_option", message)
    return kind
