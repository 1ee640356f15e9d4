"""An objective's Hessian and its approximations, factorised for the Newton loop."""

import math
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from model_core.arrays import Floats, Ints
from model_core.fitting.design import BlockWeights, Design
from model_core.fitting.linalg import damped_inverse_root, inflation
from model_core.fitting.losses import SoftmaxLoss
from model_core.fitting.newton import Hessian, Inverse
from model_core.fitting.objective import Objective, Point

# shared: one matrix serves every class. per_class: one each, which is exact except for softmax.
# coupled: the whole softmax Hessian.
Form = Literal["shared", "per_class", "coupled"]

MAX_COUPLED_SIZE = 2500
_MAX_CELLS = 1 << 25
_FIRST_COST = 10.0  # the dearest approximation that is worth using from the start
_SINGLE_PRECISION_WORK = 5e5
_SINGLE_PRECISION_INFLATION = 5e5  # up to which it preconditions as well as double


@dataclass(frozen=True, slots=True)
class InverseHessian:
    """Multiplies a gradient by the inverse of a Hessian, which is W'W for the `roots` W."""

    roots: Floats  # (matrices, size, size)
    inflation: float  # the largest variance inflation factor; infinite if singular
    coupled: bool = False
    centred: bool = False  # softmax ignores a shift common to all classes, so steps sum to 0
    class_scales: Floats | None = None

    @classmethod
    def of(cls, matrices: Floats) -> InverseHessian:
        roots, damped = damped_inverse_root(matrices)
        return cls(roots, math.inf if damped else inflation(matrices, roots))

    def __call__(self, gradient: Floats) -> Floats:
        roots = self.roots
        if self.coupled:
            step = np.zeros(gradient.shape)
            step[1:] = ((roots[0] @ gradient[1:].ravel()) @ roots[0]).reshape(len(step) - 1, -1)
        elif len(roots) == 1:
            step = gradient @ roots[0].T @ roots[0]
        else:
            step = np.vecmat(np.matvec(roots, gradient), roots)
        if self.class_scales is not None:
            step /= self.class_scales
        return _centring(len(step)) @ step if self.centred else step

    def within_trust_region(self, theta: Floats) -> Inverse:
        """For separate problems solved together: one wild step would stall the line search."""
        radius = 2.0 + np.linalg.norm(theta, axis=1, keepdims=True)

        def bounded(gradient: Floats) -> Floats:
            step = self(gradient)
            return np.asarray(step / np.maximum(np.abs(step).max(axis=1)[:, None] / radius, 1.0))

        return bounded


@cache
def _centring(classes: int) -> Floats:
    return np.eye(classes) - 1 / classes


def exact_form(objective: Objective) -> Form:
    return "coupled" if isinstance(objective.loss, SoftmaxLoss) else "per_class"


def forms(objective: Objective) -> list[Form]:
    """Those that fit in memory, the roughest first."""
    vectors, size = objective.loss.vectors, objective.design.size
    available: list[Form] = ["shared"] if vectors > 1 else []
    if vectors * size**2 <= _MAX_CELLS:
        available.append("per_class")
    if exact_form(objective) == "coupled" and (vectors - 1) * size <= MAX_COUPLED_SIZE:
        available.append("coupled")
    return available


def _cost(objective: Objective, form: Form) -> float:
    """In evaluations of the objective. It is rough, and affects only speed."""
    vectors, size, rows = objective.loss.vectors, objective.design.size, objective.design.rows
    grams = {"shared": 1, "per_class": vectors, "coupled": math.comb(vectors, 2)}[form]
    cubes = ((vectors - 1) * size) ** 3 if form == "coupled" else grams * size**3
    work = grams * rows * size * (1.5 + size / 100) + cubes / 12
    return work / (rows * (size / 2 + (size / 12 + 6) * vectors) + 50_000)


def worthwhile_forms(objective: Objective) -> list[Form]:
    """Beginning with the best that is affordable."""
    found = forms(objective)
    return found[max(sum(_cost(objective, form) <= _FIRST_COST for form in found) - 1, 0) :]


def approximations(objective: Objective) -> list[Hessian]:
    exact = exact_form(objective)
    return [
        Hessian(partial(invert, objective, form), _cost(objective, form), form == exact)
        for form in worthwhile_forms(objective)
    ]


def invert(
    objective: Objective,
    form: Form,
    point: Point,
    max_inflation: float = _SINGLE_PRECISION_INFLATION,
) -> InverseHessian:
    """A preconditioner needs few digits, so it is built in single precision where that is sound."""
    design, loss = objective.design, objective.loss
    inverse = None
    if design.rows * design.size**2 * loss.vectors > _SINGLE_PRECISION_WORK:
        matrices = hessian(objective, form, point.fitted, np.float32)
        inverse = InverseHessian.of(matrices) if np.isfinite(matrices).all() else None
    if inverse is None or inverse.inflation > max_inflation:
        inverse = InverseHessian.of(hessian(objective, form, point.fitted))
    if loss.vectors == 1:
        return inverse
    scales = None
    if form == "shared":
        totals = loss.variances(point.fitted).sum(axis=1, keepdims=True)
        scales = totals / (totals.mean() + 1e-300) + 1e-6
    centred = isinstance(loss, SoftmaxLoss)
    return replace(inverse, coupled=form == "coupled", centred=centred, class_scales=scales)


def hessian(
    objective: Objective, form: Form, fitted: Floats, dtype: DTypeLike = np.float64
) -> Floats:
    """(matrices, size, size), with the penalty."""
    design, loss = objective.design, objective.loss
    penalty = 0.0 if objective.penalty is None else objective.penalty.hessian
    if form == "coupled":
        first, second = pairs(loss.vectors)

        def pair_weights(rows: slice) -> Floats:
            return loss.weighted(fitted[first, rows] * fitted[second, rows], rows)

        return coupled(design, loss.vectors, pair_weights, penalty, dtype)
    if form == "shared":
        matrices = design.grams(lambda rows: loss.variances(fitted, rows).mean(axis=0)[None], dtype)
    else:
        matrices = design.grams(partial(loss.variances, fitted), dtype)
    if objective.penalty is not None:
        matrices += penalty
    return matrices


@cache
def pairs(classes: int) -> tuple[Ints, Ints]:
    first, second = np.triu_indices(classes, 1)
    return first, second


def coupled(
    design: Design,
    classes: int,
    pair_weights: BlockWeights,
    penalty: Floats | float = 0.0,
    dtype: DTypeLike = np.float64,
) -> Floats:
    """The softmax Hessian with the first class held still, as a stack of one matrix.

    Each pair of classes a < b adds Z diag(p_a p_b) Z' to the blocks (a, a) and (b, b) and takes
    it from (a, b) and (b, a). The penalty on vectors that sum to 0 has the same pattern.
    """
    grams = design.grams(pair_weights, dtype, math.comb(classes, 2)) + penalty / classes
    first, second = pairs(classes)
    blocks = np.zeros((classes, design.size, classes, design.size))
    blocks[first, :, second] = blocks[second, :, first] = -grams
    each = np.arange(classes)
    blocks[each, :, each] = -blocks.sum(axis=2)
    size = (classes - 1) * design.size
    return blocks[1:, :, 1:].reshape(1, size, size)
