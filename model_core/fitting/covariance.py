"""The coefficients' covariance, as a root R of R'R and for centred terms.

In that form neither a large offset nor nearly dependent terms cost precision.
"""

import numpy as np

from model_core.arrays import Floats
from model_core.fitting.conditioning import orthogonalised
from model_core.fitting.hessians import InverseHessian, exact_form, hessian
from model_core.fitting.losses import Loss
from model_core.fitting.objective import Objective
from model_core.fitting.penalty import Ridge
from model_core.fitting.standardizing import standardized

_MAX_INFLATION = 1e7  # forming the information matrix loses about this factor in precision


def covariance_roots(columns: Floats, loss: Loss, scores: Floats) -> tuple[Floats, Floats]:
    """The inverse of the information at these scores, and the terms' centres.

    There is a root for each score vector; or for softmax one, with its first class held at 0.
    A root is NaN if the information is singular.
    """
    design, fitted = standardized(columns), loss.evaluate(scores.copy())[2]

    def inverse_information(objective: Objective) -> InverseHessian:
        return InverseHessian.of(hessian(objective, exact_form(objective), fitted))

    inverse = inverse_information(Objective(design, loss))
    if inverse.inflation > _MAX_INFLATION:
        design = orthogonalised(design, Ridge(0.0, None, design.coordinates))  # drops no term
        inverse = inverse_information(Objective(design, loss))
    at, roots = design.coordinates, inverse.roots
    by_class = at.unrotated(roots.reshape(-1, design.size)) / np.append(1.0, at.scale)
    is_singular = inverse.inflation > _MAX_INFLATION**2
    return by_class.reshape(roots.shape) * (np.nan if is_singular else 1.0), at.centre
