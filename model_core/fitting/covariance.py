"""The coefficients' covariance, as a root R of R'R and for centred terms.

In that form neither a large offset nor nearly dependent terms cost precision.
"""

import numpy as np

from model_core.arrays import Floats
from model_core.fitting.conditioning import orthogonalised
from model_core.fitting.hessians import InverseHessian, exact_form, hessian
from model_core.fitting.losses import make_loss
from model_core.fitting.objective import Objective
from model_core.fitting.penalty import Ridge
from model_core.fitting.standardizing import standardized
from model_core.methods import Kind
from model_core.sample.sample import Sample
from model_core.sample.variance import independent_parts

_MAX_INFLATION = 1e7  # forming the information matrix loses about this factor in precision


def covariance_roots(
    columns: Floats, sample: Sample, kind: Kind, scores: Floats
) -> tuple[Floats, Floats]:
    """The inverse of the information at these scores, or else the sandwich; and the terms' centres.

    There is a root for each score vector; or for softmax one, with its first class held at 0.
    A root is NaN if the information is singular.
    """
    design, loss = standardized(columns), make_loss(kind, sample)
    _, residuals, fitted = loss.evaluate(scores.copy())

    def inverse_information(objective: Objective) -> InverseHessian:
        return InverseHessian.of(hessian(objective, exact_form(objective), fitted))

    inverse = inverse_information(Objective(design, loss))
    if inverse.inflation > _MAX_INFLATION:
        design = orthogonalised(design, Ridge(0.0, None, design.coordinates))  # drops no term
        inverse = inverse_information(Objective(design, loss))
    at, roots = design.coordinates, inverse.roots
    if not sample.is_simple:
        by_root = residuals[None, 1:] if kind == "softmax" else residuals[:, None]
        values = design.block(slice(None))
        pairs = zip(roots, by_root, strict=True)
        roots = np.array([_sandwich(root, own, values, sample) for root, own in pairs])
    by_class = at.unrotated(roots.reshape(-1, design.size)) / np.append(1.0, at.scale)
    is_singular = inverse.inflation > _MAX_INFLATION**2
    return by_class.reshape(roots.shape) * (np.nan if is_singular else 1.0), at.centre


def _sandwich(root: Floats, residuals: Floats, values: Floats, sample: Sample) -> Floats:
    """From a root of the inverse information, which is the bread."""
    scores = np.array([independent_parts(sample, own * x) for own in residuals for x in values])
    variances, axes = np.linalg.eigh(root @ (scores @ scores.T) @ root.T)
    return np.asarray((axes * np.sqrt(np.maximum(variances, 0.0))).T @ root)
