"""The design matrix in working coordinates, as (1 + terms, rows), visited in blocks of rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats, Ints
from model_core.fitting.coordinates import Coordinates
from model_core.parallel import map_blocks, split_rows, sum_blocks

# From a block's scores, which it may overwrite, to their loss and its derivative by each score.
BlockLoss = Callable[[Floats, slice], tuple[float, Floats]]
BlockWeights = Callable[[slice], Floats]  # (products, rows), none negative

_PASS_BYTES = 1 << 22  # a block that stays in cache between its scores and its gradient
_GRAM_CELLS = 1 << 18
_MAX_WEIGHTED_CELLS = 1 << 23
# OpenBLAS multiplies narrow matrices without repacking them, twice as fast, up to this much work.
_NARROW = 38
_SMALL_PRODUCT = 1_000_000
_MAX_SUMMED_ROWS = 4096  # longer sums in single precision could hide a redundant column
_SINGLE_SUM_ROWS = 512
_MIN_CHUNK_ROWS = 1000
_THREADED_WORK = 1 << 18
_GIL_CELLS = 500  # numpy releases the GIL only for a larger result
_FAINT = 0.1  # of the mean root weight
_MIN_GRAM_ROWS = 1024  # with fewer, adding up wide products costs as much as making them


class Design(ABC):
    # (columns, rows) as they lie in memory: the caller's own, or the terms in working coordinates.
    columns: NDArray[Any]

    def __init__(
        self, coordinates: Coordinates, size: int, rows: int, dtype: np.dtype[Any]
    ) -> None:
        self.coordinates = coordinates
        self.size = size  # 1 + terms
        self.rows = rows
        self.dtype = dtype
        self.blocks = split_rows(rows, _PASS_BYTES // dtype.itemsize // max(size, 16))

    @property
    @abstractmethod
    def single(self) -> "Design | None":
        """A copy in single precision, which is twice as quick to read, if one can be made."""

    def expect_single(self) -> None:
        """A hint that `single` will be needed, and may be made on the way of the next sweep."""
        return

    @abstractmethod
    def block(self, rows: slice) -> NDArray[Any]:
        """The values of these rows, not to be changed."""

    @abstractmethod
    def recast(self, coordinates: Coordinates, places: Ints) -> "Design":
        """This unrotated design in other coordinates, which keep the columns at `places`."""

    @abstractmethod
    def take(self, rows: Ints) -> "Design":
        """The design of a copy of these rows."""

    def require_finite(self, result: Floats) -> None:
        """Refuse the data if it is why `result`, a sum over them, is not finite."""
        return

    def scores(self, theta: Floats) -> Floats:
        return np.hstack(map_blocks(lambda rows: theta @ self.block(rows), self.blocks))

    def sweep(self, theta: Floats, loss: BlockLoss) -> tuple[float, Floats]:
        """The summed loss at theta and its gradient, reading the data once."""
        theta = theta.astype(self.dtype, copy=False)

        def visit(rows: slice) -> tuple[float, Floats]:
            block = self.block(rows)
            value, residuals = loss(block_scores(theta, block), rows)
            return value, block_gradient(residuals, block)

        return self._add_up(visit)

    def _add_up(self, visit: Callable[[slice], tuple[float, Floats]]) -> tuple[float, Floats]:
        if len(self.blocks) == 1:
            return visit(self.blocks[0])
        parts = map_blocks(visit, self.blocks)
        values, gradients = zip(*parts, strict=True)
        return sum(values), np.sum(gradients, axis=0, dtype=np.float64)

    @cached_property
    def gram_blocks(self) -> list[slice]:
        if self.rows * self.size < 1.5 * _GRAM_CELLS:  # too little to wake a thread for
            return self.blocks
        return split_rows(self.rows, max(_GRAM_CELLS // self.size, _MIN_GRAM_ROWS))

    def grams(self, weights: BlockWeights, count: int = 1) -> Floats:
        """Z diag(w) Z' for each row w of `weights(rows)`, of which there are about `count`."""
        blocks = self.gram_blocks
        most_rows = max(_MAX_WEIGHTED_CELLS // (count * self.size), _MIN_GRAM_ROWS // 8)
        if most_rows < blocks[0].stop:  # or the weighted copies would fill the memory
            blocks = split_rows(self.rows, most_rows)
        return self._grams(weights, blocks)

    def _grams(self, weights: BlockWeights, blocks: list[slice]) -> Floats:
        return sum_blocks(lambda rows: block_grams(self.block(rows), weights(rows)), blocks)


def block_scores(theta: Floats, block: Floats) -> Floats:
    """theta @ block, in pieces if that keeps each a small product."""
    step = _SMALL_PRODUCT // theta.size
    if len(theta) == 1 or not _MIN_CHUNK_ROWS < step < block.shape[1]:
        return theta @ block
    scores = np.empty((len(theta), block.shape[1]), block.dtype)
    for start in range(0, block.shape[1], step):
        np.matmul(theta, block[:, start : start + step], out=scores[:, start : start + step])
    return scores


def block_gradient(residuals: Floats, block: Floats) -> Floats:
    """residuals @ block.T, as a stack of products where that pays.

    Short sums keep single precision accurate, and a stack lets other threads run meanwhile.
    """
    (vectors, rows), size = residuals.shape, len(block)
    if block.dtype == np.float32:
        chunks = rows // _SINGLE_SUM_ROWS + 1
    elif vectors * size <= _GIL_CELLS and vectors * block.size >= _THREADED_WORK:
        chunks = max(_GIL_CELLS // (vectors * size), vectors * block.size // _SMALL_PRODUCT) + 1
    else:
        return residuals @ block.T
    end = rows - rows % chunks
    left = residuals[:, :end].reshape(vectors, chunks, -1).transpose(1, 0, 2)
    right = block[:, :end].reshape(size, chunks, -1).transpose(1, 2, 0)
    total = np.add.reduce(left @ right, axis=0, dtype=np.float64)
    return np.asarray(total + residuals[:, end:] @ block[:, end:].T)


def block_grams(block: NDArray[Any], weights: Floats) -> Floats:
    size, rows = block.shape
    grams = np.zeros((len(weights), size, size))
    if size > _NARROW:
        for gram, root in zip(grams, np.sqrt(weights, dtype=block.dtype), strict=True):
            # Single precision only steers, and can do without the rows that are fitted surely.
            telling = root > _FAINT * root.mean() if block.dtype == np.float32 else None
            if telling is not None and 3 * np.count_nonzero(telling) < rows:
                scaled = block.compress(telling, axis=1) * root[telling]
            else:
                scaled = block * root
            gram += scaled @ scaled.T  # numpy sees the symmetry and does half the work
        return grams
    weights = weights.astype(block.dtype, copy=False)
    step = min(_SMALL_PRODUCT // size**2, _MAX_SUMMED_ROWS)
    for start in range(0, rows, step):
        part = block[:, start : start + step]
        grams += (part * weights[:, None, start : start + step]) @ part.T
    return grams


class StoredDesign(Design):
    """A copy in working coordinates, for data small enough that copying pays."""

    def __init__(self, coordinates: Coordinates, values: NDArray[Any]) -> None:
        super().__init__(coordinates, len(values), values.shape[1], values.dtype)
        self.values, self.columns = values, values[1:]

    @cached_property
    def single(self) -> Design:
        return StoredDesign(self.coordinates, self.values.astype(np.float32))

    def block(self, rows: slice) -> NDArray[Any]:
        return self.values[:, rows]

    def recast(self, coordinates: Coordinates, places: Ints) -> Design:
        values = self.values[np.append(0, places + 1)]
        if coordinates.rotation is not None:
            values = coordinates.rotation @ values
        return StoredDesign(coordinates, values)

    def take(self, rows: Ints) -> Design:
        return StoredDesign(self.coordinates, self.values.take(rows, axis=1))
