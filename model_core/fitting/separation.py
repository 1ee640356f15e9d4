"""Proof of separation: a direction that widens some margins and narrows none.

Along such a direction the loss falls for ever. A search that follows it leaves some margins small
while the rest grow, so the candidate is the part of theta that moves none of the small margins.
It is checked against every row, which a strong but finite fit cannot pass.
"""

import numpy as np

from model_core.arrays import Floats, Mask
from model_core.fitting.design import Design
from model_core.fitting.hessians import InverseHessian, coupled, exact_form, forms, pairs
from model_core.fitting.losses import Loss, SoftmaxLoss
from model_core.fitting.objective import Objective, Point
from model_core.parallel import map_blocks

_SURE = 1e-3  # separation shows only once some fitted probability is below this
_SMALL_MARGIN = 4.0
_ROUNDS = 4
_REAL_MOVE = 1e-3
_ROUNDING = 1e-10  # of a margin, as a share of the widest
_NULL_EIGENVALUE = 1e-12


def is_separated(objective: Objective, subsample: Objective | None, point: Point) -> bool:
    if point.fitted.min() >= _SURE:
        return False
    theta, is_softmax = point.theta, isinstance(objective.loss, SoftmaxLoss)
    has_hessian = exact_form(objective) in forms(objective)
    if subsample and has_hessian:  # its small margins alone often leave no direction free
        small = _margins(subsample, theta) < _SMALL_MARGIN
        if _free_part(subsample, theta, small) is None:
            return False
    margins = _margins(objective, theta)
    small = margins < _SMALL_MARGIN
    for _ in range(_ROUNDS):
        # One-vs-all is separated if any one of its models is.
        axis = None if is_softmax else 1
        widest = margins.max(axis=axis, keepdims=True)
        narrowed = margins < -_ROUNDING * widest
        if ((widest > _REAL_MOVE) & ~narrowed.any(axis=axis, keepdims=True)).any():
            return True
        if not has_hessian:
            return bool(separate_alone(objective.design, objective.loss).any())
        small |= narrowed
        if (direction := _free_part(objective, theta, small)) is None:
            return False
        margins = _margins(objective, direction)
    return False


def _margins(objective: Objective, theta: Floats) -> Floats:
    return objective.loss.margins(objective.design.scores(theta))


def _free_part(objective: Objective, theta: Floats, small: Mask) -> Floats | None:
    """Theta projected on the directions that move no small margin, if there are any."""
    design, classes = objective.design, objective.loss.vectors
    if not isinstance(objective.loss, SoftmaxLoss):
        return _null_part(design.grams(lambda rows: small[:, rows].astype(np.float64)), theta)
    first, second = pairs(classes)

    def both_small(rows: slice) -> Floats:
        return (small[first, rows] & small[second, rows]).astype(np.float64)

    part = _null_part(coupled(design, classes, both_small), (theta[1:] - theta[0]).reshape(1, -1))
    return None if part is None else np.append(np.zeros(design.size), part).reshape(theta.shape)


def _null_part(grams: Floats, vectors: Floats) -> Floats | None:
    if InverseHessian.of(grams).inflation < 0.01 / _NULL_EIGENVALUE:
        return None
    values, bases = np.linalg.eigh(grams)
    null = values <= _NULL_EIGENVALUE * values[:, -1:]
    return np.matvec(bases, np.vecmat(vectors, bases) * null) if null.any() else None


def separate_alone(design: Design, loss: Loss) -> Mask:
    """Whether some threshold on each column has whole classes on either side; ties may touch it."""
    low, high = _class_ranges(design, loss)
    alone = np.zeros(design.size - 1, dtype=bool)
    for one in range(len(low)):
        below, above = high <= high[one], low >= high[one]
        others = np.arange(len(low)) != one
        if isinstance(loss, SoftmaxLoss):
            alone |= (below | above).all(axis=0) & above[others].any(axis=0)
        else:
            alone |= above[others].all(axis=0) | (high[others] <= low[one]).all(axis=0)
    return alone


def _class_ranges(design: Design, loss: Loss) -> tuple[Floats, Floats]:
    """The least and the greatest value of each column in each class: (classes, columns)."""
    classes = loss.classes()

    def visit(rows: slice) -> Floats:
        block = design.block(rows)[1:]
        members = (block.compress(own[rows], axis=1) for own in classes)
        return np.array(
            [(m.min(axis=1, initial=np.inf), m.max(axis=1, initial=-np.inf)) for m in members]
        )

    ranges = np.array(map_blocks(visit, design.gram_blocks))
    return ranges[:, :, 0].min(axis=0), ranges[:, :, 1].max(axis=0)
