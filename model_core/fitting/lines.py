"""The calibration line, logit P(y) = intercept + slope x score, for many sets of scores at once."""

from typing import NamedTuple

import numpy as np

from model_core.arrays import Floats, Mask
from model_core.fitting.design import add_up
from model_core.fitting.hessians import InverseHessian
from model_core.fitting.losses import SigmoidLoss
from model_core.fitting.newton import Hessian, Stop, minimise
from model_core.fitting.objective import Point
from model_core.parallel import split_rows, sum_blocks

_MAX_ITERATIONS = 100
_SAME_SCORE = 1e-9
_BLOCK_CELLS = 1 << 16  # stays in cache


class Lines(NamedTuple):
    """One entry for each set of scores; NaN where no finite line is best."""

    intercept: Floats
    slope: Floats
    standard_error: Floats  # of the slope if it was fitted, else of the intercept


def fit_lines(
    scores: Floats, y: Mask, weights: Floats | None = None, *, slope: bool, tolerance: float = 1e-10
) -> Lines:
    """`scores` is (sets, rows), and `weights` that or (rows,). Without `slope`, that is 1."""
    results = np.full((3, len(scores)), np.nan)

    def solve(sets: slice | Mask) -> Floats | None:
        counts = weights if weights is None or weights.ndim == 1 else weights[sets]
        return _solve(scores[sets], SigmoidLoss(y[None], counts), slope, tolerance)

    with np.errstate(all="ignore"):
        usable = _has_optimum(scores, y, weights, slope)
        if (
            usable.any()
            and (together := solve(slice(None) if usable.all() else usable)) is not None
        ):
            results[:, usable] = together
        elif usable.sum() > 1:  # one set has no answer, which must not cost the others theirs
            for place in np.flatnonzero(usable):
                if (alone := solve(slice(place, place + 1))) is not None:
                    results[:, place] = alone[:, 0]
    return Lines(*results)


def _has_optimum(scores: Floats, y: Mask, weights: Floats | None, slope: bool) -> Mask:
    """Both outcomes must occur and, for a slope, their scores must overlap."""
    for rows in (slice(0, 200), slice(None)):  # the first few rows usually settle it
        part, counted = scores[:, rows], True if weights is None else weights[..., rows] > 0
        (low, high), (other_low, other_high) = (
            (np.where(own, part, np.inf).min(axis=1), np.where(own, part, -np.inf).max(axis=1))
            for own in (y[rows] & counted, ~y[rows] & counted)
        )
        overlap = np.minimum(high - other_low, other_high - low)
        if (usable := overlap > (_SAME_SCORE if slope else -np.inf)).all():
            break
    return np.asarray(usable)


def _solve(scores: Floats, loss: SigmoidLoss, slope: bool, tolerance: float) -> Floats | None:
    """Theta holds the intercept and any slope on the standardised scores."""
    centre = scores.mean(axis=1, keepdims=True)
    x = scores - centre
    spread = np.sqrt(np.vecdot(x, x) / x.shape[1])[:, None] if slope else np.ones_like(centre)
    if slope:
        x /= spread
    blocks = split_rows(x.shape[1], max(_BLOCK_CELLS // len(x), 4096))

    def sums(values: Floats, rows: slice) -> Floats:
        """Of the values times each term: (sets, terms)."""
        totals = values.sum(axis=1, keepdims=True)
        return np.hstack([totals, np.vecdot(values, x[:, rows])[:, None]]) if slope else totals

    def evaluate(theta: Floats) -> Point:
        fitted = np.empty_like(x)

        def visit(rows: slice) -> tuple[float, Floats]:
            line = theta[:, :1] + (theta[:, 1:] * x[:, rows] if slope else x[:, rows])
            losses, residuals, fitted[:, rows] = loss.evaluate(line, rows)
            return float(losses.sum()), sums(residuals, rows)

        return Point(theta, *add_up(visit, blocks), fitted)

    def invert(point: Point) -> InverseHessian:
        def visit(rows: slice) -> Floats:
            variances = loss.variances(point.fitted, rows)
            by_term = [variances, variances * x[:, rows]] if slope else [variances]
            return np.stack([sums(values, rows) for values in by_term], axis=1)

        return InverseHessian.of(sum_blocks(visit, blocks))

    start = evaluate(np.hstack([centre, spread]) if slope else centre)  # the scores as they are
    if not np.isfinite(start.gradient).all():
        return None
    hessians = [Hessian(lambda point: invert(point).within_trust_region(point.theta))]
    found = minimise(evaluate, start, hessians, Stop(_MAX_ITERATIONS, 0.0, tolerance, tolerance))
    if not found.converged:
        return None
    slopes = found.theta[:, 1:] / spread if slope else spread
    # The roots are lower triangular, so the last entry is the last parameter's standard error.
    errors = invert(found.point).roots[:, -1, -1:] / spread
    return np.hstack([found.theta[:, :1] - slopes * centre, slopes, errors]).T
