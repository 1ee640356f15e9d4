"""The coefficients' covariance, from the information matrix.

It is held as a root R, the covariance being R'R, and for centred terms. Neither a large offset
nor nearly dependent terms then cost precision.
"""

import numpy as np

from model_core.arrays import Floats
from model_core.fitting import weighted_gram
from model_core.fitting.hessians import pairs
from model_core.fitting.linalg import damped_inverse_root, inflation
from model_core.links import sigmoid, softmax

_MAX_INFLATION = 1e7  # forming a Gram matrix loses about this factor in precision
_ROUNDS = 3


def covariance_root(design: Floats, centres: Floats, scores: Floats) -> Floats:
    """For a (terms, rows) design and binary (rows,) or softmax (classes, rows) scores.

    Softmax holds its first class at 0. The result is NaN if the information is singular.
    """
    risks = sigmoid(-np.abs(scores)) if scores.ndim == 1 else softmax(scores)
    classes = 2 if scores.ndim == 1 else len(scores)
    basis = np.eye(len(design) + 1)
    for _ in range(_ROUNDS):
        information, pooled = _information(design, centres, risks, classes)
        root, sound = _inverse_root(information)
        if sound:
            break
        # Go over to terms that are nearly orthogonal, and measure again.
        turn, _ = _inverse_root(pooled)
        turn[0, 0] = 1.0
        design = turn[1:, 1:] @ (design - centres[:, None]) + turn[1:, :1]
        basis, centres = turn @ basis, np.zeros_like(centres)
    else:
        if not inflation(information, root) < _MAX_INFLATION**2:
            return np.full_like(root, np.nan)
    return np.asarray(root.reshape(len(root), classes - 1, -1) @ basis).reshape(root.shape)


def _information(
    design: Floats, centres: Floats, risks: Floats, classes: int
) -> tuple[Floats, Floats]:
    """The whole matrix, and its blocks pooled over the pairs of classes."""
    if risks.ndim == 1:
        gram = weighted_gram(design.T, risks * (1 - risks), centres)
        return gram, gram
    size = len(design) + 1
    blocks, pooled = np.zeros((classes, size, classes, size)), np.zeros((size, size))
    for a, b in zip(*pairs(classes), strict=True):
        gram = weighted_gram(design.T, risks[a] * risks[b], centres)
        blocks[a, :, b] = blocks[b, :, a] = -gram
        blocks[a, :, a] += gram
        blocks[b, :, b] += gram
        pooled += gram
    return blocks[1:, :, 1:].reshape((classes - 1) * size, -1), pooled


def _inverse_root(matrix: Floats) -> tuple[Floats, bool]:
    """The root, and whether it can be trusted."""
    scales = np.sqrt(np.maximum(matrix.diagonal(), 1e-300))
    unit = matrix / scales / scales[:, None]
    root, damped = damped_inverse_root(unit)
    return np.tril(root) / scales, not damped and inflation(unit, root) < _MAX_INFLATION
