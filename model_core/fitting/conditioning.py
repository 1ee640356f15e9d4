"""Better coordinates for a design that is ill-conditioned, rank-deficient or wider than long."""

from dataclasses import replace

import numpy as np

from model_core.arrays import Floats, Ints
from model_core.fitting.design import Design, design_in
from model_core.fitting.hessians import InverseHessian
from model_core.fitting.linalg import damped_inverse_root, inflation, qr_triangle
from model_core.fitting.penalty import Ridge
from model_core.parallel import map_blocks, split_rows, thread_count

MAX_INFLATION = 1e8  # half the digits of float64
# A column is redundant if the earlier ones leave less of it than this (the figure of R's glm) ...
_UNEXPLAINED = 1e-11
# ... or no more than the rounding of the values as given, which a large offset makes coarse.
_ROUNDING = 1e-15
_QR_CELLS = 1 << 16
_WIDE = 1.5  # columns for each row
_MAX_SPREAD = 1e8  # of the penalty's diagonal; beyond it, rounding hides the columns of small scale
_REPEATED = 1e-6  # the squared length left of a row that the earlier ones explain


def well_conditioned(design: Design, penalty: Ridge | None = None) -> Design:
    """The design itself if it is sound, otherwise `orthogonalised`."""
    gram = design.gram() + (penalty.hessian if penalty else 0.0)
    is_sound = InverseHessian.of(gram).inflation <= MAX_INFLATION
    return design if is_sound else orthogonalised(design, penalty)


def orthogonalised(design: Design, penalty: Ridge | None = None) -> Design:
    """By QR: drop the redundant columns, later ones first, and rotate the rest apart if need be.

    A penalty settles every coefficient, so that nothing is dropped.
    """
    if not np.isfinite(triangle := _triangle(design)).all():
        raise OverflowError
    if penalty is None:
        places = _independent(triangle, design)
        triangle = triangle[:, np.append(0, places + 1)]
    else:
        places = np.arange(design.size - 1)
        triangle = np.vstack([triangle, np.diag(np.sqrt(penalty.diagonal))])
    triangle = qr_triangle(triangle) / np.sqrt(design.rows)
    rotation = np.linalg.inv(triangle).T * np.sign(triangle[0, 0])
    coordinates = design.coordinates.subset(places)
    if inflation(triangle.T @ triangle, rotation) > MAX_INFLATION / 100:
        coordinates = replace(coordinates, rotation=rotation)
    return design_in(coordinates, design.columns)


def in_row_space(design: Design, penalty: Ridge | None) -> Design:
    """A penalised design with far more columns than rows, on a basis of the space of its rows.

    At the optimum the penalty's gradient balances the loss's, which is a sum of rows. So the
    coefficients lie in that space (the representer theorem).
    """
    if penalty is None or design.size < _WIDE * design.rows:
        return design
    diagonal = penalty.diagonal[1:]
    if diagonal.max() > _MAX_SPREAD * diagonal.min():
        return design
    stretch = np.sqrt(diagonal.min() / diagonal)  # makes the penalty the same in every direction
    rows = design.block(slice(None))[1:].T * stretch
    kernel = rows @ rows.T
    kernel += 1e-13 * kernel.diagonal().mean() * np.eye(design.rows)
    basis = damped_inverse_root(kernel)[0] @ rows
    lengths = np.vecdot(basis, basis)
    new = lengths > _REPEATED
    rotation = np.zeros((1 + np.count_nonzero(new), design.size))
    rotation[0, 0] = 1.0
    rotation[1:, 1:] = basis[new] * stretch / np.sqrt(lengths[new, None])
    return design_in(replace(design.coordinates, rotation=rotation), design.columns)


def _triangle(design: Design) -> Floats:
    """R in Z' = QR, built up a block at a time."""
    step = max(_QR_CELLS // design.size, 4 * design.size)

    def reduce(share: slice) -> Floats:
        triangle: Floats = np.empty((0, design.size))
        for start in range(share.start, share.stop, step):
            block = design.block(slice(start, min(start + step, share.stop)))
            triangle = qr_triangle(np.hstack([triangle.T, block]).T)
        return triangle

    threads = thread_count() if design.rows > step else 1
    shares = split_rows(design.rows, max(step, -(-design.rows // threads)))
    return qr_triangle(np.vstack(map_blocks(reduce, shares)))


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
        rest -= (basis[:rank] @ rest) @ basis[:rank]  # reorthogonalise
        recipe = -explained @ recipes[:rank]
        recipe[column] = 1.0
        length = np.linalg.norm(rest)
        if length > _UNEXPLAINED * lengths[column] + np.abs(recipe) @ rounding / 4:
            basis[rank], recipes[rank] = rest / length, recipe / length
            kept.append(column)
    return np.array(kept[1:], dtype=np.intp) - 1
