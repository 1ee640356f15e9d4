"""Firth's penalised likelihood, whose optimum is finite even on separated data."""

import math

import numpy as np

from model_core.arrays import Floats
from model_core.fitting.conditioning import well_conditioned
from model_core.fitting.design import Design
from model_core.fitting.linalg import damped_inverse_root, inverse_root
from model_core.fitting.losses import Loss
from model_core.fitting.newton import Point, minimise
from model_core.fitting.objective import Objective
from model_core.fitting.optimum import Settings, starting_point
from model_core.fitting.result import Solution
from model_core.links import sigmoid
from model_core.parallel import sum_blocks

_NEGLIGIBLE_LEVERAGE = 0.02


class FirthObjective:
    """Summed log loss - ln det(Z W Z') / 2, with W the variance p(1 - p) of each row."""

    def __init__(self, design: Design, loss: Loss) -> None:
        self.likelihood = Objective(well_conditioned(design), loss)
        self._against = np.where(loss.own, -1.0, 1.0)
        # As of the latest evaluation:
        self.leverages = np.empty((1, design.rows))
        self.root = self.gradient = np.empty(0)

    def evaluate(self, theta: Floats) -> tuple[float, Floats]:
        likelihood, design = self.likelihood, self.likelihood.design
        value, gradient = likelihood.evaluate(theta)
        variances = likelihood.variances(slice(None))
        try:
            self.root = root = inverse_root(design.grams(lambda rows: variances[:, rows])[0])
        except np.linalg.LinAlgError:  # so far out that the variances have vanished
            return math.inf, gradient

        def penalty_gradient(rows: slice) -> Floats:
            """The sum of h (p - 1/2) z, with h the leverage of a row."""
            block, leverages = design.block(rows), self.leverages[:, rows]
            whitened = root @ block
            np.multiply(np.einsum("jn,jn->n", whitened, whitened), variances[:, rows], leverages)
            lean = (likelihood.fitted[:, rows] - 0.5) * self._against[:, rows]
            return np.asarray((leverages * lean) @ block.T)

        self.gradient = gradient + sum_blocks(penalty_gradient, design.gram_blocks)
        return value + float(np.log(root.diagonal()).sum()), self.gradient


class FirthCurvature:
    """Z W (1 + h) Z': the Hessian with the leverages held still. L-BFGS learns the rest.

    With `held`, steps leave held @ theta as it is.
    """

    cheap = True
    exact = False

    def __init__(self, objective: FirthObjective, held: Floats | None = None) -> None:
        self._objective = objective
        self._held = held
        self._inverse = np.empty(0)
        self.path = np.empty(0)  # how the optimum moves for each unit of held @ theta
        self.standard_error = 0.0  # of held @ theta

    def solve(self, gradient: Floats) -> Floats:
        return gradient @ self._inverse

    def worth_renewing(self, point: Point, passes_left: float) -> bool:
        return False

    def renew(self, point: Point) -> None:
        objective, root = self._objective, self._objective.root
        if objective.leverages.max() > _NEGLIGIBLE_LEVERAGE:
            weights = objective.likelihood.variances(slice(None)) * (1 + objective.leverages)
            gram = objective.likelihood.design.grams(lambda rows: weights[:, rows])[0]
            root, _ = damped_inverse_root(gram)
        self._inverse = root.T @ root
        if self._held is not None:
            pull = self._inverse @ self._held
            variance = float(pull @ self._held)
            self.path, self.standard_error = pull / variance, math.sqrt(variance)
            self._inverse -= pull[:, None] * self.path


def find_firth_optimum(
    design: Design, loss: Loss, settings: Settings
) -> tuple[Objective, Solution]:
    """The solution, and the plain likelihood in whose coordinates it is."""
    objective = FirthObjective(design, loss)
    likelihood = objective.likelihood
    point = starting_point(objective.evaluate, likelihood, settings.start)
    curvature = FirthCurvature(objective)
    curvature.renew(point)
    solution = minimise(
        objective.evaluate, point, curvature, settings.stop(likelihood.design, loss)
    )
    # Report the penalty of the columns as given; it differs from ours by a constant.
    at = likelihood.design.coordinates
    solution.value -= float(np.log(at.scale).sum())
    if at.rotation is not None:
        solution.value += float(np.linalg.slogdet(at.rotation).logabsdet)
    return likelihood, solution


def intercept_correction(likelihood: Objective, theta: Floats) -> float:
    """The shift in the intercept that makes the mean risk equal the share of events (FLIC)."""
    scores = likelihood.design.scores(theta)[0]
    events = np.count_nonzero(likelihood.loss.own)
    shift = 0.0
    for _ in range(200):
        risks = sigmoid(scores + shift)
        step = float((events - risks.sum()) / (risks @ (1 - risks) + 1e-300))
        shift += min(1.0, max(-1.0, step))  # a Newton step of at most 1 cannot overshoot far
        if abs(step) < 1e-7:
            break
    return shift
