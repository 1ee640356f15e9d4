"""Firth's penalised likelihood, whose optimum is finite even on separated data."""

import math
from dataclasses import dataclass

import numpy as np

from model_core.arrays import Floats
from model_core.fitting.conditioning import well_conditioned
from model_core.fitting.design import Design
from model_core.fitting.hessians import InverseHessian
from model_core.fitting.linalg import inverse_root
from model_core.fitting.losses import Loss
from model_core.fitting.newton import Hessian, minimise
from model_core.fitting.objective import Objective, Point
from model_core.fitting.optimum import Settings, better_than_null
from model_core.fitting.result import Solution
from model_core.parallel import sum_blocks


@dataclass(frozen=True, slots=True)
class FirthObjective:
    """Summed log loss - ln det(Z W Z') / 2, with W the variance p(1 - p) of each row."""

    likelihood: Objective

    def evaluate(self, theta: Floats) -> Point:
        design, loss = self.likelihood.design, self.likelihood.loss
        plain = self.likelihood.evaluate(theta)
        variances = loss.variances(plain.fitted)
        try:
            roots = inverse_root(design.grams(lambda rows: variances[:, rows]))
        except np.linalg.LinAlgError:  # so far out that the variances have vanished
            return plain._replace(value=math.inf)
        leverages = np.empty_like(variances)
        excess_risks = loss.margins(0.5 - plain.fitted)  # p - 1/2

        def penalty_gradient(rows: slice) -> Floats:
            block = design.block(rows)
            leverages[:, rows] = variances[:, rows] * design.squared_lengths(roots, block)
            return np.asarray((leverages[:, rows] * excess_risks[:, rows]) @ block.T)

        gradient = plain.gradient + sum_blocks(penalty_gradient, design.gram_blocks)
        value = plain.value + float(np.log(roots.diagonal(0, -2, -1)).sum()) + self.offset(theta)
        return Point(theta, value, gradient, plain.fitted, leverages)

    def offset(self, theta: Floats) -> float:
        """A constant that keeps the value above 0, since the Newton loop scales its tests by it."""
        return theta.size / 2 * math.log(self.likelihood.design.rows)

    def invert(self, point: Point) -> InverseHessian:
        """Z W (1 + h) Z': the Hessian with the leverages h held fixed."""
        loss, fitted = self.likelihood.loss, point.fitted
        assert point.leverages is not None
        weights = loss.variances(fitted) + point.leverages * fitted * (1 - fitted)
        return InverseHessian.of(self.likelihood.design.grams(lambda rows: weights[:, rows]))


def find_firth_optimum(design: Design, loss: Loss, settings: Settings) -> Solution:
    likelihood = Objective(well_conditioned(design), loss)
    firth, at = FirthObjective(likelihood), likelihood.design.coordinates
    point = better_than_null(firth.evaluate, likelihood, settings.first_theta(likelihood))
    hessians = [Hessian(firth.invert, exact=False)]
    found = minimise(firth.evaluate, point, hessians, settings.stop(likelihood.design))
    # Report the penalty of the columns as given; it differs from ours by a constant.
    value = found.value - firth.offset(found.theta) - float(np.log(at.scale).sum())
    if at.rotation is not None:
        value += float(np.linalg.slogdet(at.rotation).logabsdet)
    return Solution(likelihood, found.theta, value, found.iterations, found.converged)
