"""The function that the solvers minimise: summed log loss plus the penalty."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from model_core.arrays import Floats
from model_core.fitting.design import Design
from model_core.fitting.losses import Loss
from model_core.fitting.penalty import Ridge


class Point(NamedTuple):
    theta: Floats  # (score vectors, 1 + terms), in working coordinates
    value: float
    gradient: Floats
    fitted: Floats  # (score vectors, rows), from which the Hessian follows
    leverages: Floats | None = None  # which Firth's Hessian also needs


@dataclass(frozen=True, slots=True)
class Objective:
    design: Design
    loss: Loss
    penalty: Ridge | None = None

    def evaluate(self, theta: Floats) -> Point:
        fitted = np.empty((len(theta), self.design.rows))

        def block_loss(scores: Floats, rows: slice) -> tuple[float, Floats]:
            losses, residuals, fitted[:, rows] = self.loss.evaluate(scores, rows)
            return float(np.add.reduce(losses, axis=None)), residuals

        value, gradient = self.design.sweep(theta, block_loss)
        if self.penalty is not None:
            penalty, slope = self.penalty.evaluate(theta)
            value, gradient = value + penalty, gradient + slope
        return Point(theta, value, gradient, fitted)

    def null_model(self) -> tuple[Floats, float]:
        """The best theta without slopes, and the value there."""
        own, total = self.loss.totals()
        theta = np.zeros((self.loss.vectors, self.design.size))
        theta[:, 0], mean_loss = self.loss.null_model(own / total)
        return theta, mean_loss * total
