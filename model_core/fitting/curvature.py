"""Which Hessian the default solver uses, and when it pays to compute another.

The choices form a ladder from rough to exact. Costs are counted in passes over the data. A rung
is renewed once the steps made with it have cost about half as much as it does, and is left for
the next when it is up to date and still slow.
"""

import math
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats
from model_core.fitting.design import Design
from model_core.fitting.hessians import Form, InverseHessian, forms, hessian, whole_form
from model_core.fitting.independence import diagonal_hessian
from model_core.fitting.linalg import damped_inverse_root, inflation
from model_core.fitting.newton import Point
from model_core.fitting.objective import Objective
from model_core.fitting.subsample import Sample
from model_core.fitting.transport import Inverse, transported

# Costs of a Hessian, in passes, up to which it is ...
_AFFORDABLE = 2.5  # computed afresh on leaving the sample
_CHEAP = 1.2  # renewed at every step
_FIRST_RUNG_COST = 10.0  # used from the start
_PASSES_AFTER = 1.5  # what a search still needs after a better Hessian

# A Hessian is dated once the value has fallen by this share, or after this many steps.
_STALE = 1e-3
_STALE_SAMPLE = 2e-2  # a sample's is rough anyway
_LONG_UNRENEWED = 8

_INCREMENT = 0.5  # of the time of an exact pass
_CACHED_CELLS = 1 << 17
_SINGLE_PRECISION_WORK = 5e5
_SINGLE_PRECISION_RANGE = 1e20
# Inflation up to which single precision rules out a redundant column, and steers as well as double.
_FULL_RANK = 1e3
_STEERS_WELL = 5e5


class _Rung(NamedTuple):
    form: Form | Literal["diagonal"]
    sampled: bool
    cost: float


class Ladder:
    """The `Curvature` of an objective. `first_inflation` tells whether its design is sound."""

    def __init__(
        self, objective: Objective, sample: Sample | None = None, independent: bool = False
    ) -> None:
        self._objective, self._sample = objective, sample
        design, available = objective.design, forms(objective)
        one_pass = _pass_time(objective)
        self._rungs = [
            _Rung(form, False, _hessian_time(objective, form, design.rows) / one_pass)
            for form in (available if sample is None else available[-1:])
        ]
        if sample is not None:
            drawing = _drawing_time(objective, rows := sample.hessian_rows)
            self._rungs[:0] = [
                _Rung(form, True, (drawing + _hessian_time(objective, form, rows)) / one_pass)
                for form in available
            ]
        affordable = [i for i in range(len(available)) if self._rungs[i].cost <= _FIRST_RUNG_COST]
        if independent:
            self._rungs.insert(0, _Rung("diagonal", False, math.inf))  # never worth renewing
        self._climb_to(0 if independent else max(affordable, default=0))
        self._single = (
            design.rows * design.size**2 * objective.loss.vectors > _SINGLE_PRECISION_WORK
        )
        self._inverse: Inverse | None = None
        self._matrices: Floats = np.empty(0)
        self._age = 0
        self._value = 0.0
        self.first_inflation = 0.0

    def _climb_to(self, level: int) -> None:
        self._level = level
        self._passes_on_rung = 0
        form, sampled, cost = self._rungs[level]
        self.exact = not sampled and form == whole_form(self._objective)
        self.cheap = self.exact and cost <= _CHEAP

    def solve(self, gradient: Floats) -> Floats:
        assert self._inverse is not None
        return self._inverse(gradient)

    def worth_renewing(self, point: Point, passes_left: float) -> bool:
        self._age += 1
        self._passes_on_rung += 1
        _, sampled, own_cost = self._rungs[self._level]
        stale = self._value - point.value > (_STALE_SAMPLE if sampled else _STALE) * point.value
        at_top = self._level + 1 == len(self._rungs)
        if not at_top:
            _, next_sampled, cost = self._rungs[self._level + 1]
            slow = not stale and self._age > 1
            tried = self._passes_on_rung >= (cost / 3 if slow else cost + 2)
            if (tried or next_sampled != sampled) and passes_left > cost + _PASSES_AFTER:
                self._climb_to(self._level + 1)
                return True
            if not stale and self._age < _LONG_UNRENEWED:
                return False
        return self._age > own_cost / 2 and passes_left > own_cost + 2

    def take_over(self, sampled: "Ladder", point: Point) -> None:
        """Go on from the sample's fit, keeping its Hessian unless a new one is cheap."""
        self._inverse, self._value, self._single = sampled._inverse, point.value, sampled._single
        if self._rungs[self._level].cost < _AFFORDABLE:
            self.renew(point)

    def transport(self, point: Point) -> None:
        """Adapt the Hessian of the binary model without slopes to the latest point."""
        assert self._inverse is not None
        self._inverse = transported(self._inverse, self._matrices[0], self._objective, point.theta)
        self._age += 1

    def renew(self, point: Point) -> None:
        objective, form = self._objective, self._rungs[self._level].form
        scales = None
        if form == "shared":
            totals = objective.variances(slice(None)).sum(axis=1, keepdims=True) + 1e-3
            scales = totals / totals.mean()
        self._matrices, roots = (
            diagonal_hessian(objective) if form == "diagonal" else self._factorised(form)
        )
        centred = objective.loss.kind == "softmax"
        self._inverse = InverseHessian(form == "coupled", roots, centred, scales)
        self._age, self._value = 0, point.value

    def _factorised(self, form: Form) -> tuple[Floats, NDArray[Any]]:
        """Matrices and inverse roots: in single precision, unless columns nearly repeat."""
        design, first = self._objective.design, self._inverse is None
        if self._single and (single := design.single):
            matrices = self._hessian(form, single)
            limit = _FULL_RANK if first else _STEERS_WELL
            if (peak := matrices.max()) < math.inf:
                roots, damped = damped_inverse_root(matrices)
                if not damped and (inflated := inflation(matrices, roots)) < limit:
                    self.first_inflation = inflated if first else self.first_inflation
                    compact = roots.size > _CACHED_CELLS and peak < _SINGLE_PRECISION_RANGE
                    return matrices, roots.astype(np.float32) if compact else roots
        matrices = self._hessian(form, design)
        roots, damped = damped_inverse_root(matrices)
        if first:
            self.first_inflation = math.inf if damped else inflation(matrices, roots)
        self._single &= first and self.first_inflation < _STEERS_WELL
        return matrices, roots

    def _hessian(self, form: Form, design: Design) -> Floats:
        if self._sample is None or not self._rungs[self._level].sampled:
            return hessian(self._objective, form, design)
        sampled = self._sample.for_hessian(self._objective, design)
        return hessian(sampled, form, sampled.design)


# Rough times in nanoseconds. Only their ratios matter, and only to speed.


def _pass_time(objective: Objective) -> float:
    vectors, size, rows = objective.loss.vectors, objective.design.size, objective.design.rows
    per_cell = (0.2 if rows * size < _CACHED_CELLS else 0.4) + 0.05 * vectors
    time = rows * (size * per_cell + 3.5 * vectors)
    return 25_000 + (_INCREMENT * time if objective.incremental else time)


def _drawing_time(objective: Objective, rows: int) -> float:
    design = objective.design
    return 60_000 + 1.5 * design.rows * objective.loss.vectors + rows * (20 + 0.3 * design.size)


def _hessian_time(objective: Objective, form: Form, rows: int) -> float:
    vectors, size = objective.loss.vectors, objective.design.size
    grams = {"shared": 1, "per_class": vectors, "coupled": vectors * (vectors - 1) // 2}[form]
    matrices, order = (1, (vectors - 1) * size) if form == "coupled" else (grams, size)
    per_cell = 0.4 if rows * size < _CACHED_CELLS else 0.8
    building = grams * (5_000 + rows * size * (per_cell + 0.006 * size))
    factoring = matrices * (order**2 * 12 + order**3 * 0.01)
    return 12_000 + building + factoring
