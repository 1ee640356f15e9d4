"""Matrix products shaped for BLAS, and factorisations of stacks of symmetric matrices."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats

# OpenBLAS multiplies narrow matrices without repacking them, twice as fast, up to this much work.
_SMALL_PRODUCT = 1_000_000
_NARROW = 38
_MAX_SUMMED_ROWS = 4096  # longer sums in single precision could hide a redundant column
_MAX_WEIGHTED_CELLS = 1 << 21
_THREADED_WORK = 1 << 18
_GIL_CELLS = 500  # numpy releases the GIL only for a larger result
_LEAF_SIZE = 40
_JITTERS = (1e-14, 1e-11, 1e-8, 1e-5, 1e-2, 1.0)


def product(theta: Floats, block: Floats) -> Floats:
    """theta @ block, in pieces if that keeps each a small product."""
    step = _SMALL_PRODUCT // max(theta.size, 1)
    if len(theta) == 1 or not 1000 < step < block.shape[1]:
        return theta @ block
    scores = np.empty((len(theta), block.shape[1]))
    for start in range(0, block.shape[1], step):
        np.matmul(theta, block[:, start : start + step], out=scores[:, start : start + step])
    return scores


def transposed_product(residuals: Floats, block: Floats) -> Floats:
    """residuals @ block.T, as a stack of products where that lets other threads run meanwhile."""
    (vectors, rows), size = residuals.shape, len(block)
    if vectors * size > _GIL_CELLS or vectors * block.size < _THREADED_WORK:
        return residuals @ block.T
    chunks = max(_GIL_CELLS // (vectors * size), vectors * block.size // _SMALL_PRODUCT) + 1
    end = rows - rows % chunks
    left = residuals[:, :end].reshape(vectors, chunks, -1).transpose(1, 0, 2)
    right = block[:, :end].reshape(size, chunks, -1).transpose(1, 2, 0)
    return np.asarray((left @ right).sum(axis=0) + residuals[:, end:] @ block[:, end:].T)


def weighted_grams(block: NDArray[Any], weights: Floats) -> Floats:
    """block diag(w) block' for each row w of `weights`."""
    size, rows = block.shape
    grams = np.zeros((len(weights), size, size))
    if size > _NARROW:
        for gram, root in zip(grams, np.sqrt(weights, dtype=block.dtype), strict=True):
            scaled = block * root
            gram += scaled @ scaled.T  # numpy sees the symmetry and does half the work
        return grams
    weights = weights.astype(block.dtype, copy=False)
    most_rows = _MAX_WEIGHTED_CELLS // (len(weights) * size) + 1
    step = min(_SMALL_PRODUCT // size**2, _MAX_SUMMED_ROWS, most_rows)
    for start in range(0, rows, step):
        part = block[:, start : start + step]
        grams += (part * weights[:, None, start : start + step]) @ part.T
    return grams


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
    raise OverflowError  # nothing else defeats every jitter


def inflation(matrices: NDArray[Any], roots: NDArray[Any]) -> float:
    """The largest variance inflation factor: a measure of conditioning that ignores scale."""
    return float((np.vecdot(roots.mT, roots.mT) * matrices.diagonal(0, -2, -1)).max())
