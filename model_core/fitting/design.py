"""The design matrix Z in working coordinates, as (1 + terms, rows), visited in blocks of rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from model_core.arrays import Floats, Ints
from model_core.fitting.coordinates import Coordinates
from model_core.fitting.linalg import product, transposed_product, weighted_grams
from model_core.parallel import map_blocks, split_rows, sum_blocks

# From a block's scores, which it may overwrite, to their loss and its derivative by each score.
BlockLoss = Callable[[Floats, slice], tuple[float, Floats]]
BlockWeights = Callable[[slice], Floats]  # (Gram matrices, rows), none negative

_PASS_CELLS = 1 << 19  # a block that stays in cache between its scores and its gradient
_GRAM_CELLS = 1 << 18
_MAX_WEIGHTS = 1 << 21
_MIN_GRAM_ROWS = 1024  # with fewer, adding up wide products costs as much as making them
_LARGE_OFFSET = 1e3  # in SDs: a column further from 0 must be centred before it is multiplied


class Design(ABC):
    def __init__(self, coordinates: Coordinates, columns: Floats, size: int) -> None:
        self.coordinates = coordinates
        self.columns = columns  # (columns, rows) as they lie in memory
        self.size = size  # 1 + terms
        self.rows: int = columns.shape[1]
        self.blocks = split_rows(self.rows, _PASS_CELLS // max(size, 16))
        self.gram_blocks = split_rows(self.rows, max(_GRAM_CELLS // size, _MIN_GRAM_ROWS))

    @abstractmethod
    def block(self, rows: slice, dtype: DTypeLike = np.float64) -> NDArray[Any]:
        """The values of these rows, not to be changed."""

    @abstractmethod
    def recast(self, coordinates: Coordinates, places: Ints) -> "Design":
        """This unrotated design in other coordinates, which keep the columns at `places`."""

    @abstractmethod
    def take(self, rows: Ints) -> "Design":
        """The design of a copy of these rows."""

    def scores(self, theta: Floats) -> Floats:
        return np.hstack(map_blocks(lambda rows: theta @ self.block(rows), self.blocks))

    def sweep(self, theta: Floats, loss: BlockLoss) -> tuple[float, Floats]:
        """The summed loss at theta and its gradient, reading the data once."""

        def visit(rows: slice) -> tuple[float, Floats]:
            block = self.block(rows)
            value, residuals = loss(product(theta, block), rows)
            return value, transposed_product(residuals, block)

        return add_up(visit, self.blocks)

    def grams(self, weights: BlockWeights, dtype: DTypeLike = np.float64, count: int = 1) -> Floats:
        """Z diag(w) Z' for each row w of `weights(rows)`, of which there are about `count`."""
        blocks = self.gram_blocks
        if count * blocks[0].stop > _MAX_WEIGHTS:
            blocks = split_rows(self.rows, _MAX_WEIGHTS // count)
        return sum_blocks(
            lambda rows: weighted_grams(self.block(rows, dtype), weights(rows)), blocks
        )

    def gram(self) -> Floats:
        return np.asarray(self.grams(lambda rows: np.ones((1, rows.stop - rows.start)))[0])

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
    """A copy in working coordinates, for data small enough that copying pays."""

    def __init__(self, coordinates: Coordinates, values: Floats) -> None:
        super().__init__(coordinates, values[1:], len(values))
        self.values = values

    def block(self, rows: slice, dtype: DTypeLike = np.float64) -> NDArray[Any]:
        return self.values[:, rows].astype(dtype, copy=False)

    def recast(self, coordinates: Coordinates, places: Ints) -> Design:
        values = self.values[np.append(0, places + 1)]
        if coordinates.rotation is not None:
            values = coordinates.rotation @ values
        return StoredDesign(coordinates, values)

    def take(self, rows: Ints) -> Design:
        return StoredDesign(self.coordinates, self.values.take(rows, axis=1))


class StreamedDesign(Design):
    """Reads the caller's own matrix in place, in either memory order."""

    def __init__(self, at: Coordinates, columns: Floats) -> None:
        super().__init__(at, columns, 1 + len(at.kept))
        self._kept = slice(None) if len(at.kept) == at.width else at.kept
        # Centring and scaling can usually be applied to theta, leaving the data untouched.
        self._in_place = (
            at.rotation is None
            and 2 * self.size > at.width
            and bool((np.abs(at.centre) <= _LARGE_OFFSET * at.scale).all())
        )

    def block(self, rows: slice, dtype: DTypeLike = np.float64) -> NDArray[Any]:
        at, raw = self.coordinates, self.columns[self._kept, rows]
        exact = dtype if self._in_place else np.float64  # large offsets and rotations lose digits
        block = np.empty_like(raw, exact, shape=(self.size, raw.shape[1]))  # transposing is slow
        block[0] = 1.0
        block[1:] = raw
        block -= np.append(0.0, at.centre).astype(exact)[:, None]
        block *= np.append(1.0, 1.0 / at.scale).astype(exact)[:, None]
        return (block if at.rotation is None else at.rotation @ block).astype(dtype, copy=False)

    def recast(self, coordinates: Coordinates, places: Ints) -> Design:
        return StreamedDesign(coordinates, self.columns)

    def take(self, rows: Ints) -> Design:
        part = StreamedDesign(self.coordinates, take_rows(self.columns, rows))
        return part if self._in_place else StoredDesign(self.coordinates, part.block(slice(None)))

    def scores(self, theta: Floats) -> Floats:
        if not self._in_place:
            return super().scores(theta)
        intercepts, slopes = self.coordinates.to_raw(theta)
        parts = map_blocks(lambda rows: slopes @ self.columns[:, rows], self.blocks)
        return np.asarray(np.hstack(parts) + intercepts[:, None])

    def sweep(self, theta: Floats, loss: BlockLoss) -> tuple[float, Floats]:
        if not self._in_place:
            return super().sweep(theta, loss)
        at = self.coordinates
        intercepts, slopes = at.to_raw(theta)

        def visit(rows: slice) -> tuple[float, Floats]:
            block = self.columns[:, rows]
            scores = product(slopes, block)
            scores += intercepts[:, None]
            value, residuals = loss(scores, rows)
            totals = residuals.sum(axis=1, keepdims=True)
            return value, np.concatenate((totals, transposed_product(residuals, block)), axis=1)

        value, raw = add_up(visit, self.blocks)
        by_slope = (raw[:, 1:][:, self._kept] - raw[:, :1] * at.centre) / at.scale
        return value, np.concatenate((raw[:, :1], by_slope), axis=1)


def take_rows(columns: Floats, rows: Ints) -> Floats:
    """columns[:, rows] in the same memory order, gathered along whichever axis is contiguous."""
    taken = np.empty_like(columns, shape=(len(columns), len(rows)))
    if columns.flags.f_contiguous:  # "clip" spares numpy a buffer
        parts = split_rows(len(rows), _GRAM_CELLS // max(len(columns), 1))
        map_blocks(lambda part: columns.T.take(rows[part], 0, taken.T[part], "clip"), parts)
    elif columns.flags.c_contiguous:
        parts = split_rows(len(columns), max(1, _GRAM_CELLS // len(rows)))
        map_blocks(lambda part: columns[part].take(rows, 1, taken[part], "clip"), parts)
    else:
        taken[:] = columns[:, rows]
    return taken
