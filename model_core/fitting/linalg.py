"""Factorising stacks of symmetric positive definite matrices, on numpy alone."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats
from model_core.fitting.arguments import extreme_scale

_LEAF_SIZE = 40
_JITTERS = (1e-14, 1e-11, 1e-8, 1e-5, 1e-2, 1.0)


def inverse_root(matrices: NDArray[Any]) -> NDArray[Any]:
    """The inverse W of each Cholesky factor, so that W'W inverts the matrix.

    numpy has no triangular solver. Halving turns nearly all the work into matrix products.
    Raises LinAlgError unless the matrices are positive definite.
    """
    size = matrices.shape[-1]
    if size <= _LEAF_SIZE:
        # The factor of [[A, I], [I, huge]] holds W' in its corner: far quicker than inverting.
        bordered = np.empty((*matrices.shape[:-2], 2 * size, 2 * size))
        bordered[:] = _border(size)
        bordered[..., :size, :size] = matrices
        return np.linalg.cholesky(bordered)[..., size:, :size].mT
    half = size // 2
    root = np.zeros_like(matrices)
    root[..., :half, :half] = upper = inverse_root(matrices[..., :half, :half])
    corner = matrices[..., half:, :half] @ upper.mT
    root[..., half:, half:] = lower = inverse_root(matrices[..., half:, half:] - corner @ corner.mT)
    root[..., half:, :half] = -lower @ (corner @ upper)
    return root


@cache
def _border(size: int) -> NDArray[Any]:
    return np.kron([[0.0, 1.0], [1.0, 1e300]], np.eye(size))


def damped_inverse_root(matrices: Floats) -> tuple[Floats, bool]:
    """`inverse_root`, and whether the diagonal had to be raised for it to exist."""
    try:
        return inverse_root(matrices), False
    except np.linalg.LinAlgError:
        diagonals = matrices.diagonal(axis1=-2, axis2=-1)
        lift = np.eye(matrices.shape[-1]) * (diagonals + 1e-6)[..., None]
    for jitter in _JITTERS:
        try:
            return inverse_root(matrices + jitter * lift), True
        except np.linalg.LinAlgError:
            continue
    raise extreme_scale()  # only an overflow defeats every jitter


def inflation(matrices: NDArray[Any], roots: NDArray[Any]) -> float:
    """The largest variance inflation factor: a measure of conditioning that ignores scale."""
    return float((np.vecdot(roots.mT, roots.mT) * matrices.diagonal(0, -2, -1)).max())
