"""Mending a design whose columns are redundant, or so nearly so that Z Z' loses them."""

from dataclasses import replace

import numpy as np

from model_core.arrays import Floats, Ints
from model_core.fitting.design import Design
from model_core.fitting.linalg import damped_inverse_root, inflation
from model_core.parallel import map_blocks, split_rows, thread_count

MAX_INFLATION = 1e8  # half the digits of float64
# A column is redundant if the earlier ones leave less of it than this (the figure of R's glm) ...
_UNEXPLAINED = 1e-11
# ... or no more than the rounding of the values as given, which a large offset makes coarse.
_ROUNDING = 1e-15
_QR_CELLS = 1 << 16


def well_conditioned(design: Design, penalty: Floats | None = None) -> Design:
    """The design itself if it is sound, otherwise `orthogonalised`."""
    gram = design.grams(lambda rows: np.ones((1, rows.stop - rows.start)))
    design.require_finite(gram)
    if penalty is not None:
        gram += penalty
    root, damped = damped_inverse_root(gram)
    sound = not damped and inflation(gram, root) <= MAX_INFLATION
    return design if sound else orthogonalised(design, penalty)


def orthogonalised(design: Design, penalty: Floats | None = None) -> Design:
    """Drop the redundant columns, later ones first, and rotate the rest apart if they need it.

    A penalty, here diagonal, settles every coefficient, so that nothing is dropped.
    """
    triangle = _triangle(design)
    design.require_finite(triangle)
    if penalty is None:
        places = _independent(triangle, design)
        triangle = triangle[:, np.append(0, places + 1)]
    else:
        places = np.arange(design.size - 1)
        triangle = np.vstack([triangle, np.sqrt(penalty)])
    triangle = _qr_triangle(triangle) / np.sqrt(design.rows)
    rotation = np.linalg.inv(triangle).T * np.sign(triangle[0, 0])
    coordinates = design.coordinates.subset(places)
    if inflation(triangle.T @ triangle, rotation) > MAX_INFLATION / 100:
        coordinates = replace(coordinates, rotation=rotation)
    return design.recast(coordinates, places)


def _triangle(design: Design) -> Floats:
    """R in Z' = QR, built up a block at a time."""
    step = max(_QR_CELLS // design.size, 4 * design.size)

    def reduce(share: slice) -> Floats:
        triangle: Floats = np.empty((0, design.size))
        for start in range(share.start, share.stop, step):
            block = design.block(slice(start, min(start + step, share.stop)))
            triangle = _qr_triangle(np.hstack([triangle.T, block]).T)
        return triangle

    shares = split_rows(design.rows, max(step, -(-design.rows // thread_count())))
    return _qr_triangle(np.vstack(map_blocks(reduce, shares)))


def _qr_triangle(matrix: Floats) -> Floats:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _independent(triangle: Floats, design: Design) -> Ints:
    """Gram-Schmidt in column order: the places of the columns that add something."""
    at = design.coordinates
    lengths = np.linalg.norm(triangle, axis=0)
    rounding = _ROUNDING * np.append(0.0, np.abs(at.centre) / at.scale) * np.sqrt(design.rows)
    basis = np.empty((len(triangle), len(triangle)))
    recipes = np.zeros((len(triangle), design.size))  # each basis vector as a sum of columns
    kept: list[int] = []
    for column, vector in enumerate(triangle.T):
        rank = len(kept)
        if rank == len(triangle):
            break
        explained = basis[:rank] @ vector
        rest = vector - explained @ basis[:rank]
        rest -= (basis[:rank] @ rest) @ basis[:rank]  # once leaves rounding errors behind
        recipe = -explained @ recipes[:rank]
        recipe[column] = 1.0
        length = np.linalg.norm(rest)
        if length > _UNEXPLAINED * lengths[column] + np.abs(recipe) @ rounding / 4:
            basis[rank], recipes[rank] = rest / length, recipe / length
            kept.append(column)
    return np.array(kept[1:], dtype=np.intp) - 1
