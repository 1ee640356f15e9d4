"""Matrix products shaped for BLAS, and factorisations of stacks of symmetric matrices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats, Mask

# OpenBLAS multiplies narrow matrices without repacking them, twice as fast, in products this small.
_NARROW, _SMALL_PRODUCT = 38, 1_000_000
_MAX_SUMMED_ROWS = 4096  # longer sums in single precision could hide a redundant column
_THREADED_WORK = 1 << 18
_GIL_CELLS = 500  # numpy releases the GIL only for a larger result
_LEAF_SIZE = 40
_JITTERS = (1e-14, 1e-11, 1e-8, 1e-5, 1e-2, 1.0)


def transposed_product(residuals: Floats, block: Floats) -> Floats:
    """residuals @ block.T, as a stack of products where that lets other threads run meanwhile."""
    (vectors, rows), size = residuals.shape, len(block)
    if vectors * size > _GIL_CELLS or vectors * block.size < _THREADED_WORK:
        return np.asarray(residuals @ block.T)
    chunks = _GIL_CELLS // (vectors * size) + 1
    end = rows - rows % chunks
    left = residuals[:, :end].reshape(vectors, chunks, -1).transpose(1, 0, 2)
    right = block[:, :end].reshape(size, chunks, -1).transpose(1, 2, 0)
    return np.asarray((left @ right).sum(axis=0) + residuals[:, end:] @ block[:, end:].T)


def weighted_grams(block: NDArray[Any], weights: Floats) -> Floats:
    """block diag(w) block' for each row w of `weights`, multiplied in the block's precision."""
    (size, rows), weights = block.shape, weights.astype(block.dtype, copy=False)
    grams = np.zeros((len(weights), size, size))
    if size > _NARROW or len(weights) > _NARROW:
        for gram, root in zip(grams, np.sqrt(weights), strict=True):
            scaled = block * root
            gram += scaled @ scaled.T  # numpy sees the symmetry and does half the work
        return grams
    step = min(_SMALL_PRODUCT // max(size, 1) ** 2, _MAX_SUMMED_ROWS)
    for start in range(0, rows, step):
        part = block[:, start : start + step]
        grams += (part * weights[:, None, start : start + step]) @ part.T
    return grams


def inverse_root(matrices: Floats) -> Floats:
    """The inverse W of each Cholesky factor, so that W'W inverts the matrix.

    numpy has no triangular solver. Halving turns nearly all the work into matrix products.
    Raises LinAlgError unless the matrices are positive definite.
    """
    if (size := matrices.shape[-1]) <= _LEAF_SIZE:
        return np.asarray(np.linalg.inv(np.linalg.cholesky(matrices)), np.float64)
    half = size // 2
    root = np.zeros_like(matrices)
    root[..., :half, :half] = upper = inverse_root(matrices[..., :half, :half])
    corner = matrices[..., half:, :half] @ upper.mT
    root[..., half:, half:] = lower = inverse_root(matrices[..., half:, half:] - corner @ corner.mT)
    root[..., half:, :half] = -lower @ (corner @ upper)
    return root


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
    raise OverflowError  # only entries that are not finite defeat every jitter


def inflation(matrices: NDArray[Any], roots: NDArray[Any]) -> float:
    """The largest variance inflation factor: a measure of conditioning that ignores scale."""
    return float((np.vecdot(roots.mT, roots.mT) * matrices.diagonal(0, -2, -1)).max())


def nonzero_columns(coefficients: Floats) -> Mask:
    return np.asarray(coefficients.any(axis=0))


def qr_triangle(matrix: Floats) -> Floats:
    return np.asarray(np.linalg.qr(matrix, mode="r"))
