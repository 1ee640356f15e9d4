"""Many binary fits to one narrow design at once, each under its own row weights.

With the product of every pair of columns at hand, one matrix product gives all the Hessians.
This is a shortcut with few safeguards: what it cannot settle, it leaves for `fit`.
"""

from dataclasses import dataclass

import numpy as np

from model_core.arrays import Floats, Mask
from model_core.links import sigmoid

MAX_TERMS = 50
MAX_PRODUCT_CELLS = 1 << 23
_MAX_STEPS = 40
_SETTLED = 1e-4  # the last move of any score; Newton's method leaves about its square
_SAFE_LOSS = 2.0  # of margin, in one step: beyond it Newton's method can start to swing
_RECEDING = 0.5
_ROUNDING = 1e-5  # of a margin's move, as a share of the largest
_SINGULAR = 1e-8


@dataclass(frozen=True, slots=True)
class Refits:
    scores: Floats  # (fits, rows), also for the rows of weight 0
    settled: Mask
    separated: Mask


def suits(terms: int, rows: int) -> bool:
    return terms <= MAX_TERMS and rows * (terms + 1) * (terms + 2) // 2 <= MAX_PRODUCT_CELLS


class Refitter:
    """For a (terms, rows) design, starting from the scores of the fit to all rows."""

    def __init__(
        self, design: Floats, y: Mask, start: Floats, l2: float = 0.0, standardize: bool = False
    ) -> None:
        spread = design.std(axis=1)
        spread[spread == 0] = 1.0
        standard = (design - design.mean(axis=1, keepdims=True)) / spread[:, None]
        z = np.vstack([np.ones(len(y)), standard])
        if not l2:  # the scores are the same in any basis, so take the best conditioned
            z = np.ascontiguousarray(np.linalg.qr(z.T).Q.T) * np.sqrt(len(y))
        self._start = np.linalg.lstsq(z.T, start)[0]
        self._y, self._signs = y, 2.0 * y - 1
        self._z = z
        self._signed = z * self._signs  # theta @ signed is each row's margin
        self._l2, self._ridge = l2, None if standardize else np.append(0.0, spread**-2)
        self._first, self._second = np.triu_indices(len(z))
        self._products = z[self._first] * z[self._second]
        self._places = np.empty((len(z), len(z)), dtype=np.intp)
        self._places[self._first, self._second] = np.arange(len(self._first))
        self._places[self._second, self._first] = np.arange(len(self._first))

    def fit(self, weights: Floats, *, firth: bool = False) -> Refits:
        """Weights are (fits, rows). Separated fits, and those that lose a term, do not settle."""
        theta = np.tile(self._start, (len(weights), 1))
        settled, separated = np.zeros((2, len(weights)), dtype=bool)
        penalty = self._penalty(weights)
        active = np.flatnonzero(self._is_fittable(weights))
        for _ in range(_MAX_STEPS):
            if not len(active):
                break
            counts, margins = weights[active], theta[active] @ self._signed
            try:
                step = self._step(theta[active], margins, counts, penalty[active], firth)
            except np.linalg.LinAlgError:
                break
            moves = step @ self._signed
            moves *= counts > 0
            gain, loss = moves.max(axis=1), -moves.min(axis=1)
            if (risky := loss > _SAFE_LOSS).any():  # a wide margin can spare more
                allowed = _SAFE_LOSS + np.maximum(margins[risky], 0) / 2
                step[risky] /= np.maximum((-moves[risky] / allowed).max(axis=1), 1)[:, None]
            theta[active] += step
            settled[active] = np.maximum(gain, loss) < _SETTLED
            if not (firth or self._l2):  # a step that widens margins and narrows none is proof
                separated[active] = (gain > _RECEDING) & (loss < _ROUNDING * gain)
            active = active[~(settled | separated)[active] & np.isfinite(gain)]
        return Refits(theta @ self._z, settled, separated)

    def _step(
        self, theta: Floats, margins: Floats, counts: Floats, penalty: Floats, firth: bool
    ) -> Floats:
        wrong = sigmoid(-margins)
        residuals = counts * wrong
        variances = residuals * (1 - wrong)
        if firth:  # each row gains half its leverage as an event, and half as a non-event
            inverse = np.linalg.inv(self._grams(variances))[:, self._first, self._second]
            inverse[:, self._first != self._second] *= 2
            leverages = variances * (inverse @ self._products)
            residuals += leverages * (wrong - 0.5)
            variances += leverages * wrong * (1 - wrong)
        hessians = self._grams(variances)
        diagonal = np.arange(theta.shape[1])
        hessians[:, diagonal, diagonal] += penalty
        gradient = residuals @ self._signed.T - penalty * theta
        return np.asarray(np.linalg.solve(hessians, gradient[..., None])[..., 0])

    def _grams(self, weights: Floats) -> Floats:
        return np.asarray((weights @ self._products.T).take(self._places, axis=1))

    def _penalty(self, weights: Floats) -> Floats:
        """The diagonal that the ridge adds to each Hessian."""
        if not self._l2:
            return np.zeros((len(weights), len(self._z)))
        if self._ridge is not None:
            return np.tile(self._l2 * self._ridge, (len(weights), 1))
        shares = weights / weights.sum(axis=1, keepdims=True)
        variances = shares @ (self._z**2).T - (shares @ self._z.T) ** 2
        variances[variances < _SINGULAR] = 1.0  # any penalty holds a constant term at 0
        variances[:, 0] = 0.0
        return np.asarray(self._l2 * variances)

    def _is_fittable(self, weights: Floats) -> Mask:
        events = weights @ self._y
        fittable: Mask = (events > 0) & (events < weights.sum(axis=1))
        if not self._l2:
            # A lost term leaves a pivot no larger than what is added to the diagonal.
            grams = self._grams(weights) / weights.shape[1] + 1e-12 * np.eye(len(self._z))
            pivots = np.linalg.cholesky(grams).diagonal(axis1=1, axis2=2) ** 2
            fittable &= pivots.min(axis=1) > 10 * _SINGULAR
        return fittable
