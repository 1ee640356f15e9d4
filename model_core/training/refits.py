"""Repeating a training run on samples of its rows."""

from dataclasses import dataclass

import numpy as np

from model_core.arrays import Floats, Ints, Mask
from model_core.errors import InvalidInput
from model_core.fitting import bulk
from model_core.fitting.lines import fit_lines
from model_core.metrics.assessment import class_log_odds
from model_core.training.procedure import Run

_RARE = 30  # a level with more rows than this is never lost by chance


@dataclass(frozen=True, slots=True)
class Repeat:
    """What came of one sample."""

    log_odds: Floats | None  # of all rows, (1 or classes, rows); None if it had no fit
    separated: bool
    missing_category: bool


def has_shortcut(run: Run) -> bool:
    """Whether every sample is the same plain fit to one design, which can be done in bulk."""
    options = run.procedure.options
    return (
        run.fit.kind == "binary"
        and run.fit.converged
        and (options.solver, options.tolerance, options.max_iterations) == ("auto", None, None)
        and options.l2 != "auto"
        and not run.procedure.incomplete
        and bulk.suits(*run.design.shape)
    )


class Resampler:
    def __init__(self, run: Run, *, in_bulk: bool) -> None:
        self._run, self._y = run, run.dataset.y
        self._rare_levels = _rare_levels(run)
        self._refitter = None
        if in_bulk:
            standardize = run.procedure.options.standardize
            self._refitter = bulk.Refitter(
                run.design, self._y == 1, run.scores[0], run.fit.l2, standardize
            )

    def repeat(self, samples: Ints) -> list[Repeat]:
        """`samples` is (samples, rows drawn)."""
        weights = np.array([np.bincount(rows, minlength=len(self._y)) for rows in samples], float)
        missing = np.zeros(len(samples), dtype=bool)
        for members in self._rare_levels:
            missing |= ~weights[:, members].any(axis=1)
        found = self._in_bulk(self._refitter, samples, weights) if self._refitter else {}
        return [
            Repeat(*(found.get(place) or self._alone(rows)), bool(missing[place]))
            for place, rows in enumerate(samples)
        ]

    def _alone(self, rows: Ints) -> tuple[Floats | None, bool]:
        run = self._run
        if np.count_nonzero(np.bincount(self._y[rows])) < len(run.fit.classes):
            return None, False
        try:
            scores, separated = run.procedure.repeat(rows, run.fit)
        except InvalidInput as error:
            return None, error.code == "separation"
        if not np.isfinite(scores).all():
            return None, separated
        return class_log_odds(run.fit.kind, scores), separated

    def _in_bulk(
        self, refitter: bulk.Refitter, samples: Ints, weights: Floats
    ) -> dict[int, tuple[Floats | None, bool]]:
        """The same steps as `Procedure.repeat`, for the samples that need nothing more."""
        options = self._run.procedure.options
        fits = refitter.fit(weights, firth=bool(options.firth))
        scores, settled, separated = fits.scores, fits.settled, fits.separated
        if separated.any() and options.l2 is None:
            fallback = refitter.fit(weights[separated], firth=True)
            scores[separated], settled[separated] = fallback.scores, fallback.settled
        if (flic := settled & (separated | (options.firth == "flic"))).any():
            scores[flic] += self._intercept_shifts(scores, samples, flic)[:, None]
        settled &= np.isfinite(scores).all(axis=1)
        return {
            place: (scores[place, None], bool(separated[place]))
            for place in np.flatnonzero(settled).tolist()
        }

    def _intercept_shifts(self, scores: Floats, samples: Ints, chosen: Mask) -> Floats:
        drawn = np.take_along_axis(scores[chosen], samples[chosen], axis=1)
        return fit_lines(
            drawn, self._y[samples[chosen]] == 1, slope=False, tolerance=1e-4
        ).intercept


def _rare_levels(run: Run) -> list[Ints]:
    """The rows of each level that a sample could lose."""
    return [
        np.flatnonzero(column == position)
        for spec, column in zip(run.dataset.inputs, run.dataset.values, strict=True)
        if spec.levels and spec.distribution
        for position, count in enumerate(spec.distribution.counts)
        if 0 < count <= _RARE
    ]
