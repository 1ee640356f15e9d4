"""A design that reads the caller's own matrix in place, in either memory order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats, Ints
from model_core.fitting.arguments import require_finite
from model_core.fitting.coordinates import Coordinates
from model_core.fitting.design import (
    BlockLoss,
    BlockWeights,
    Design,
    StoredDesign,
    block_gradient,
    block_grams,
    block_scores,
)
from model_core.parallel import map_blocks, split_rows, sum_blocks

# Beyond this many SDs from zero, a column must be centred before it is multiplied.
_LARGE_OFFSET = 1e3
_LARGE_OFFSET_IN_SINGLE = 2.0
_MAX_SINGLE_CELLS = 1 << 26
_TAKE_CELLS = 1 << 18


class StreamedDesign(Design):
    def __init__(self, coordinates: Coordinates, columns: NDArray[Any]) -> None:
        super().__init__(coordinates, 1 + len(coordinates.kept), columns.shape[1], columns.dtype)
        self.columns = columns
        self._whole = columns  # errors name a place in the caller's matrix, not in a sample
        at = coordinates
        self._kept = slice(None) if len(at.kept) == at.width else at.kept
        self._factors = np.append(1.0, 1.0 / at.scale)[:, None]
        self._offset = float((np.abs(at.centre) / at.scale).max(initial=0.0))
        # Centring and scaling can usually be applied to theta, leaving the data untouched.
        self._direct = (
            at.rotation is None
            and 2 * self.size > at.width
            and self._offset <= _LARGE_OFFSET
            and bool((np.abs(np.log10(at.scale)) < 12).all())
        )
        self._single: _SingleDesign | None = None
        self._copying = False

    def expect_single(self) -> None:
        if self._single is None and self._direct and self.columns.size <= _MAX_SINGLE_CELLS:
            at, width = self.coordinates, self.size - 1
            centre = at.centre * (self._offset <= _LARGE_OFFSET_IN_SINGLE)
            self._single = _SingleDesign(
                Coordinates(width, np.arange(width), centre, at.scale),
                np.empty_like(self.columns, np.float32, shape=(width, self.rows)),
            )
            self._copying = True

    @property
    def single(self) -> Design | None:
        self.expect_single()
        if self._copying:
            map_blocks(self._copy, self.blocks)
            self._copying = False
        return self._single

    def _copy(self, rows: slice) -> None:
        assert self._single is not None
        raw, copy = self.columns[self._kept, rows], self._single.columns[:, rows]
        if self._offset <= _LARGE_OFFSET_IN_SINGLE:
            copy[:] = raw
        else:
            np.subtract(raw, self.coordinates.centre[:, None], out=copy)

    def block(self, rows: slice) -> Floats:
        at, raw = self.coordinates, self.columns[self._kept, rows]
        block: Floats = np.empty_like(raw, shape=(self.size, raw.shape[1]))  # transposing is slow
        block[0] = 1.0
        block[1:] = raw
        block -= np.append(0.0, at.centre)[:, None]
        block *= self._factors
        return block if at.rotation is None else at.rotation @ block

    def recast(self, coordinates: Coordinates, places: Ints) -> Design:
        return StreamedDesign(coordinates, self.columns)

    def take(self, rows: Ints) -> Design:
        part = type(self)(self.coordinates, take_rows(self.columns, rows))
        part._whole = self._whole
        if self._direct:
            return part
        self.require_finite(values := part.block(slice(None)))
        return StoredDesign(self.coordinates, values)

    def require_finite(self, result: Floats) -> None:
        if not np.isfinite(result).all():
            require_finite(self._whole)

    def scores(self, theta: Floats) -> Floats:
        if not self._direct:
            return super().scores(theta)
        intercepts, coefficients = self.coordinates.to_raw(theta)
        parts = map_blocks(lambda rows: coefficients @ self.columns[:, rows], self.blocks)
        return np.asarray(np.hstack(parts) + intercepts[:, None])

    def sweep(self, theta: Floats, loss: BlockLoss) -> tuple[float, Floats]:
        value, gradient = (self._direct_sweep if self._direct else super().sweep)(theta, loss)
        self.require_finite(gradient)
        return value, gradient

    def _direct_sweep(self, theta: Floats, loss: BlockLoss) -> tuple[float, Floats]:
        at = self.coordinates
        intercepts, coefficients = (raw.astype(self.dtype) for raw in at.to_raw(theta))

        def visit(rows: slice) -> tuple[float, Floats]:
            block = self.columns[:, rows]
            scores = block_scores(coefficients, block)
            scores += intercepts[:, None]
            value, residuals = loss(scores, rows)
            totals = residuals.sum(axis=1, keepdims=True)
            gradient = np.concatenate((totals, block_gradient(residuals, block)), axis=1)
            if self._copying:  # while the block is in cache
                self._copy(rows)
            return value, gradient

        value, raw = self._add_up(visit)
        self._copying = False
        slopes = (raw[:, 1:][:, self._kept] - raw[:, :1] * at.centre) / at.scale
        return value, np.concatenate((raw[:, :1], slopes), axis=1)


class _SingleDesign(StreamedDesign):
    """The kept columns in single precision, unscaled and in the same memory order."""

    @property
    def single(self) -> Design:
        return self

    def require_finite(self, result: Floats) -> None:
        """Only double precision can tell bad data from an overflow."""

    def _grams(self, weights: BlockWeights, blocks: list[slice]) -> Floats:
        """Centring and scaling cost less on the products than on the data."""

        def visit(rows: slice) -> Floats:
            block, weight = self.columns[:, rows], weights(rows).astype(self.dtype, copy=False)
            grams = np.empty((len(weight), self.size, self.size))
            grams[:, 0, 0] = weight.sum(axis=1)
            grams[:, 0, 1:] = grams[:, 1:, 0] = block_gradient(weight, block)
            grams[:, 1:, 1:] = block_grams(block, weight)
            return grams

        grams = sum_blocks(visit, blocks)
        centre = np.append(0.0, self.coordinates.centre)[:, None]
        grams -= centre * grams[:, :1]
        grams -= centre.T * grams[:, :, :1]
        grams *= self._factors * self._factors.T
        return grams


def take_rows(columns: NDArray[Any], rows: Ints) -> NDArray[Any]:
    """columns[:, rows] in the same memory order, gathered along whichever axis is contiguous."""
    taken = np.empty_like(columns, shape=(len(columns), len(rows)))
    if columns.flags.f_contiguous:  # "clip" spares numpy a buffer
        parts = split_rows(len(rows), _TAKE_CELLS // len(columns))
        map_blocks(lambda part: columns.T.take(rows[part], 0, taken.T[part], "clip"), parts)
    elif columns.flags.c_contiguous:
        parts = split_rows(len(columns), max(1, _TAKE_CELLS // len(rows)))
        map_blocks(lambda part: columns[part].take(rows, 1, taken[part], "clip"), parts)
    else:
        taken[:] = columns[:, rows]
    return taken
