"""Many binary refits to one narrow design at once, each under its own row weights.

With the product of every pair of columns at hand, one matrix product gives all the Hessians.
A refit that this cannot settle is left for `fit`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from model_core.arrays import Floats, Mask
from model_core.fitting.design import BlockWeights, Design, StoredDesign
from model_core.fitting.firth import FirthObjective
from model_core.fitting.hessians import InverseHessian, hessian
from model_core.fitting.lines import fit_lines
from model_core.fitting.losses import SigmoidLoss
from model_core.fitting.newton import Hessian, Stop, minimise
from model_core.fitting.objective import Objective, Point
from model_core.fitting.penalty import Ridge
from model_core.fitting.standardizing import moments, standardized
from model_core.methods import Method

_MAX_TERMS = 50
_MAX_PRODUCT_CELLS = 1 << 23
_ROUNDS = 8
_STOP = Stop(max_iterations=5, absolute=1e-5)  # after each round, the refits that are done leave
_SETTLED = 1e-4  # the last move of any score
_RECEDING = 0.5
_ROUNDING = 1e-5  # of a margin's move, as a share of the largest
_SINGULAR = 1e-7


class Refits(NamedTuple):
    scores: Floats  # (refits, rows), also for the rows of weight 0
    settled: Mask
    separated: Mask


def suits(terms: int, rows: int) -> bool:
    return terms <= _MAX_TERMS and rows * (terms + 1) * (terms + 2) // 2 <= _MAX_PRODUCT_CELLS


class _ProductDesign(StoredDesign):
    """One block, with the products of all pairs of its terms."""

    def __init__(self, design: Design, values: Floats) -> None:
        super().__init__(design.coordinates, design.columns, values)
        self.blocks = self.gram_blocks = [slice(0, self.rows)]
        self._pairs = first, second = np.triu_indices(self.size)
        self._products = values[first] * values[second]
        self._places = np.empty((self.size, self.size), dtype=np.intp)
        self._places[first, second] = self._places[second, first] = np.arange(len(first))

    def grams(self, weights: BlockWeights, dtype: DTypeLike = np.float64, count: int = 1) -> Floats:
        return np.asarray((weights(self.blocks[0]) @ self._products.T).take(self._places, axis=1))

    def squared_lengths(self, roots: Floats, block: Floats) -> Floats:
        first, second = self._pairs
        forms = (roots.mT @ roots)[:, first, second] * np.where(first == second, 1.0, 2.0)
        return np.asarray(forms @ self._products)


class Refitter:
    """For (terms, rows) columns, starting from the scores of the fit to all rows."""

    def __init__(self, columns: Floats, y: Mask, start: Floats, is_penalised: bool) -> None:
        design = standardized(columns)
        values = design.block(slice(None))
        if not is_penalised:  # the scores are the same in any basis, so take an orthogonal one
            values = np.linalg.qr(values.T).Q.T * np.sqrt(design.rows)
        self._design = _ProductDesign(design, np.ascontiguousarray(values))
        self._columns, self._y = columns, y
        self._start = np.linalg.lstsq(values.T, start)[0]

    def fit(self, weights: Floats, method: Method) -> Refits:
        """Weights are (refits, rows). A refit that is separated or loses a term never settles."""
        theta = np.tile(self._start, (len(weights), 1))
        settled, separated = np.zeros((2, len(weights)), dtype=bool)
        active = np.flatnonzero(self._is_fittable(weights, method))
        for _ in range(_ROUNDS):
            if not len(active):
                break
            theta[active], settled[active], separated[active] = self._advance(
                theta[active], weights[active], method
            )
            active = active[~(settled | separated)[active]]
        scores = self._design.scores(theta)
        if method.firth == "flic":
            shifts = fit_lines(scores, self._y, weights, slope=False, tolerance=1e-6).intercept
            scores += shifts[:, None]
        return Refits(scores, settled & np.isfinite(scores).all(axis=1), separated)

    def _advance(self, theta: Floats, weights: Floats, method: Method) -> tuple[Floats, Any, Any]:
        """A few iterations. The new theta, and which refits have settled or are separated."""
        loss = SigmoidLoss(self._y[None], weights)
        plain = Objective(self._design, loss, self._penalty(weights, method))
        firth = FirthObjective(plain)

        def invert(point: Point) -> InverseHessian:
            if method.firth:
                return firth.invert(point)
            return InverseHessian.of(hessian(plain, "per_class", point.fitted))

        evaluate = firth.evaluate if method.firth else plain.evaluate
        if not np.isfinite((start := evaluate(theta)).value):
            return theta, False, False
        hessians = [Hessian(lambda point: invert(point).within_trust_region(point.theta))]
        found = minimise(evaluate, start, hessians, _STOP)
        if found.converged:
            return found.theta, True, False
        step = -invert(found.point)(found.point.gradient)
        moves = loss.margins(self._design.scores(step)) * (weights > 0)
        widened, narrowed = moves.max(axis=1), -moves.min(axis=1)
        settled = np.maximum(widened, narrowed) < _SETTLED
        # A step that widens some margins and narrows none proves separation.
        separated = (widened > _RECEDING) & (narrowed < _ROUNDING * widened)
        theta = np.where(settled[:, None], found.theta + step, found.theta)
        return theta, settled, separated & (not (method.firth or method.l2))

    def _penalty(self, weights: Floats, method: Method) -> Ridge | None:
        if not method.l2:
            return None
        at, scales = self._design.coordinates, None
        if method.standardize:
            scales = moments(self._columns, weights)[1]
            # A term that a resample has lost is held at 0 by any penalty.
            usual = self._columns.std(axis=1)
            scales = np.where(scales**2 > _SINGULAR * usual**2, scales, usual)
        return Ridge(float(method.l2), scales, at)

    def _is_fittable(self, weights: Floats, method: Method) -> Mask:
        fittable: Mask = (weights @ self._y > 0) & (weights @ ~self._y > 0)
        if not method.l2:
            # A lost term leaves a pivot no larger than what is added to the diagonal.
            grams = self._design.grams(lambda _: weights / weights.sum(axis=1, keepdims=True))
            factors = np.linalg.cholesky(grams + 1e-12 * np.eye(self._design.size))
            fittable &= factors.diagonal(0, 1, 2).min(axis=1) ** 2 > _SINGULAR
        return fittable
