"""The design matrix Z in working coordinates, as (1 + terms, rows), visited in blocks of rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from model_core.arrays import Floats
from model_core.fitting.coordinates import Coordinates
from model_core.fitting.linalg import transposed_product, weighted_grams
from model_core.parallel import map_blocks, split_rows, sum_blocks

# From a block's scores, which it may overwrite, to their loss and its derivative by each score.
BlockLoss = Callable[[Floats, slice], tuple[float, Floats]]
BlockWeights = Callable[[slice], Floats]  # (Gram matrices, rows), none negative

STORED_CELLS = 1 << 18
_PASS_CELLS = 1 << 19  # a block that stays in cache between its scores and its gradient
_GRAM_CELLS = 1 << 18
_MAX_WEIGHTS = 1 << 21
_MIN_GRAM_ROWS = 1024  # with fewer, adding up wide products costs as much as making them
_LARGE_OFFSET = 1e3  # in SDs: a column further from 0 must be centred before it is multiplied


class Design:
    """Reads the caller's own matrix in place, centring and scaling theta instead of the data."""

    def __init__(self, at: Coordinates, columns: Floats) -> None:
        self.coordinates = at
        self.columns = columns  # the caller's, (columns, rows), in either memory order
        self.size = 1 + len(at.kept) if at.rotation is None else len(at.rotation)
        self.rows: int = columns.shape[1]
        self.blocks = split_rows(self.rows, _PASS_CELLS // max(self.size, 16))
        self.gram_blocks = split_rows(self.rows, max(_GRAM_CELLS // self.size, _MIN_GRAM_ROWS))
        self._kept = slice(None) if len(at.kept) == at.width else at.kept

    def block(self, rows: slice, dtype: DTypeLike = np.float64) -> NDArray[Any]:
        """The values of these rows, not to be changed."""
        at, raw = self.coordinates, self.columns[self._kept, rows]
        block = np.empty_like(raw, dtype, shape=(1 + len(raw), raw.shape[1]))  # in the same order
        block[0] = 1.0
        block[1:] = raw
        block -= np.append(0.0, at.centre).astype(dtype)[:, None]
        block *= np.append(1.0, 1.0 / at.scale).astype(dtype)[:, None]
        return block if at.rotation is None else at.rotation @ block

    def scores(self, theta: Floats) -> Floats:
        intercepts, slopes = self.coordinates.to_raw(theta)
        parts = map_blocks(lambda rows: slopes @ self.columns[:, rows], self.blocks)
        return np.asarray(np.hstack(parts) + intercepts[:, None])

    def sweep(self, theta: Floats, loss: BlockLoss) -> tuple[float, Floats]:
        """The summed loss at theta and its gradient, reading the data once."""
        at = self.coordinates
        intercepts, slopes = at.to_raw(theta)

        def visit(rows: slice) -> tuple[float, Floats]:
            block = self.columns[:, rows]
            scores = slopes @ block
            scores += intercepts[:, None]
            value, residuals = loss(scores, rows)
            totals = residuals.sum(axis=1, keepdims=True)
            return value, np.concatenate((totals, transposed_product(residuals, block)), axis=1)

        value, raw = add_up(visit, self.blocks)
        by_slope = (raw[:, 1:][:, self._kept] - raw[:, :1] * at.centre) / at.scale
        return value, np.concatenate((raw[:, :1], by_slope), axis=1)

    def grams(self, weights: BlockWeights, dtype: DTypeLike = np.float64, count: int = 1) -> Floats:
        """Z diag(w) Z' for each row w of `weights(rows)`, of which there are about `count`."""
        blocks = self.gram_blocks
        if count * blocks[0].stop > _MAX_WEIGHTS:
            blocks = split_rows(self.rows, _MAX_WEIGHTS // count)
        return sum_blocks(
            lambda rows: weighted_grams(self.block(rows, dtype), weights(rows)), blocks
        )

    def gram(self, weights: Floats | None = None) -> Floats:
        each = np.broadcast_to(1.0 if weights is None else weights, (1, self.rows))
        return np.asarray(self.grams(lambda rows: each[:, rows])[0])

    def squared_lengths(self, roots: Floats, block: Floats) -> Floats:
        """|root @ z|^2 for each root, and each row z of one of this design's blocks."""
        whitened = roots @ block
        return np.asarray(np.einsum("kjn,kjn->kn", whitened, whitened))


def add_up(
    visit: Callable[[slice], tuple[float, Floats]], blocks: list[slice]
) -> tuple[float, Floats]:
    """The sums of the blocks' values and of their gradients."""
    if len(blocks) == 1:
        return visit(blocks[0])
    values, gradients = zip(*map_blocks(visit, blocks), strict=True)
    return sum(values), np.sum(gradients, axis=0)


class StoredDesign(Design):
    """Holds a copy in working coordinates."""

    def __init__(self, at: Coordinates, columns: Floats, values: Floats) -> None:
        super().__init__(at, columns)
        self._values = values

    def block(self, rows: slice, dtype: DTypeLike = np.float64) -> NDArray[Any]:
        return self._values[:, rows].astype(dtype, copy=False)

    def scores(self, theta: Floats) -> Floats:
        return np.asarray(theta @ self._values)

    def sweep(self, theta: Floats, loss: BlockLoss) -> tuple[float, Floats]:
        def visit(rows: slice) -> tuple[float, Floats]:
            block = self._values[:, rows]
            value, residuals = loss(theta @ block, rows)
            return value, transposed_product(residuals, block)

        return add_up(visit, self.blocks)


def design_in(at: Coordinates, columns: Floats) -> Design:
    """Stored if it is small, or if working on the raw columns would lose digits or time."""
    design = Design(at, columns)
    is_plain = at.rotation is None and (np.abs(at.centre) <= _LARGE_OFFSET * at.scale).all()
    if is_plain and columns.size > STORED_CELLS and 2 * design.size > at.width:
        return design
    values = np.empty((design.size, design.rows))
    map_blocks(lambda rows: np.copyto(values[:, rows], design.block(rows)), design.gram_blocks)
    return StoredDesign(at, columns, values)
