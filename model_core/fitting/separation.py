"""Proof of separation: a direction that widens some margins and narrows none.

Along such a direction the loss falls for ever. A search that follows it leaves some margins small
while the rest grow. So the candidate is the part of theta that moves none of the small margins.
It is checked against every row, which a strong but finite fit cannot pass.
"""

import numpy as np

from model_core.arrays import Floats, Mask
from model_core.fitting.design import Design
from model_core.fitting.hessians import coupled, forms, pairs, whole_form
from model_core.fitting.linalg import damped_inverse_root, inflation
from model_core.fitting.losses import Loss
from model_core.fitting.objective import Objective
from model_core.parallel import map_blocks

_SMALL_MARGIN = 4.0
_ROUNDS = 4
_REAL_MOVE = 1e-3
_ROUNDING = 1e-10  # of a margin, as a share of the widest
_NULL_EIGENVALUE = 1e-12


def recedes(objective: Objective, theta: Floats) -> bool:
    margins = _margins(objective, theta)
    staying = margins < _SMALL_MARGIN
    for _ in range(_ROUNDS):
        # One-vs-all is separated if any one of its models is.
        axis = None if objective.loss.kind == "softmax" else 1
        widest = margins.max(axis=axis, keepdims=True)
        narrowed = margins < -_ROUNDING * widest
        if ((widest > _REAL_MOVE) & ~narrowed.any(axis=axis, keepdims=True)).any():
            return True
        if _too_large(objective):
            return bool(separate_alone(objective.design, objective.loss).any())
        staying |= narrowed
        direction = _free_part(objective, theta, staying)
        if direction is None:
            return False
        margins = _margins(objective, direction)
    return False


def may_recede(sample: Objective, theta: Floats) -> bool:
    """False if the small margins in a sample of the rows already leave no direction free."""
    if _too_large(sample):
        return True
    return _free_part(sample, theta, _margins(sample, theta) < _SMALL_MARGIN) is not None


def _margins(objective: Objective, theta: Floats) -> Floats:
    return objective.loss.margins(objective.design.scores(theta))


def _too_large(objective: Objective) -> bool:
    return whole_form(objective) not in forms(objective)


def _free_part(objective: Objective, theta: Floats, staying: Mask) -> Floats | None:
    """Theta projected on the directions that move no staying margin, if there are any."""
    design, classes = objective.design, objective.loss.classes
    if objective.loss.kind != "softmax":
        return _null_part(design.grams(lambda rows: staying[:, rows].astype(np.float64)), theta)
    first, second = pairs(classes)

    def both_stay(rows: slice) -> Floats:
        return (staying[first, rows] & staying[second, rows]).astype(np.float64)

    part = _null_part(coupled(design, classes, both_stay), (theta[1:] - theta[0]).reshape(1, -1))
    return None if part is None else np.append(np.zeros(design.size), part).reshape(theta.shape)


def _null_part(grams: Floats, vectors: Floats) -> Floats | None:
    roots, damped = damped_inverse_root(grams)
    if not damped and inflation(grams, roots) < 0.01 / _NULL_EIGENVALUE:
        return None
    values, bases = np.linalg.eigh(grams)
    null = values <= _NULL_EIGENVALUE * values[:, -1:]
    return np.matvec(bases, np.vecmat(vectors, bases) * null) if null.any() else None


def separate_alone(design: Design, loss: Loss) -> Mask:
    """Whether some threshold on each column has whole classes on either side; ties may touch it."""
    low, high = _class_ranges(design, loss)
    alone = np.zeros(design.size - 1, dtype=bool)
    for one in range(loss.classes):
        below, above = high <= high[one], low >= high[one]
        others = np.arange(loss.classes) != one
        if loss.kind == "softmax":
            alone |= (below | above).all(axis=0) & above[others].any(axis=0)
        else:
            alone |= above[others].all(axis=0) | (high[others] <= low[one]).all(axis=0)
    return alone


def _class_ranges(design: Design, loss: Loss) -> tuple[Floats, Floats]:
    """The least and the greatest value of each column in each class: (classes, columns)."""

    def visit(rows: slice) -> Floats:
        block, codes = design.block(rows)[1:], loss.codes[rows]
        members = (block.compress(codes == one, axis=1) for one in range(loss.classes))
        return np.array(
            [(m.min(axis=1, initial=np.inf), m.max(axis=1, initial=-np.inf)) for m in members]
        )

    ranges = np.array(map_blocks(visit, design.gram_blocks))
    return ranges[:, :, 0].min(axis=0), ranges[:, :, 1].max(axis=0)
