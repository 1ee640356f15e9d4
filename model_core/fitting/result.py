"""What a solver hands back, and what `fit` makes of it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from model_core import links
from model_core.arrays import Floats, Ints
from model_core.fitting.objective import Objective
from model_core.methods import Firth, Kind


class Solution(NamedTuple):
    """Where a solver stopped, in the working coordinates of `objective`."""

    objective: Objective
    theta: Floats
    value: float  # summed over rows, with any penalty
    iterations: int
    converged: bool
    separated: bool = False
    curve: Floats | None = None  # (2, points): iterations, and the mean loss after each
    lasso: float = 0.0  # the part of `value` that is a lasso or elastic-net penalty


@dataclass(frozen=True, slots=True, eq=False)
class Fit:
    """A fitted model, per unit of the columns of X."""

    kind: Kind
    classes: NDArray[Any]  # sorted; if binary, the second is class +1
    intercepts: Floats  # (score vectors,): one if binary, otherwise one for each class
    slopes: Floats  # (score vectors, columns)
    converged: bool
    iterations: int
    solver: str
    loss: float  # mean log loss plus the penalty; one-vs-all sums its classes
    log_likelihood: float  # without the penalty
    l2: float
    firth: Firth = False
    loss_curve: Floats | None = None  # descent solvers only
    loss_curve_iterations: Ints | None = None  # the updates made before each point of the curve
    redundant: tuple[int, ...] = ()  # dropped columns; their coefficients are 0
    separated: tuple[int, ...] = ()  # the columns that leave the fit with no finite optimum
    firth_intercept: float | None = None  # Firth's own intercept, which "flic" then replaces
    l1_ratio: float = 0.0

    @property
    def intercept(self) -> Floats:
        """A scalar if binary, otherwise (classes,)."""
        return self._flattened(self.intercepts)

    @property
    def coefficients(self) -> Floats:
        """(columns,) if binary, otherwise (classes, columns)."""
        return self._flattened(self.slopes)

    def scores(self, X: ArrayLike) -> Floats:
        """Log odds: (rows,) if binary, otherwise (classes, rows)."""
        scores: Floats = self.coefficients @ np.asarray(X, dtype=np.float64).T
        scores += self.intercept if self.kind == "binary" else self.intercepts[:, None]
        return scores

    def probabilities(self, X: ArrayLike) -> Floats:
        """Probabilities, in the shape of `scores`."""
        return links.probabilities(self.kind, self.scores(X))

    def _flattened(self, by_score: Floats) -> Floats:
        return by_score[0] if self.kind == "binary" else by_score
