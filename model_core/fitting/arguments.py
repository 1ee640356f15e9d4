"""Checks on the arguments of `fit`, and the coding of labels."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, NoReturn, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from model_core.arrays import Floats
from model_core.errors import InvalidInput, LimitExceeded, Problem
from model_core.fitting.result import Firth
from model_core.limits import MAX_CLASSES, MAX_TERMS
from model_core.links import Kind

Solver = Literal["auto", "gradient_descent", "normalized_gradient_descent", "sgd"]
Codes = NDArray[np.uint8]

_KINDS = get_args(Kind)
_SOLVERS = get_args(Solver)


@dataclass(frozen=True, slots=True)
class Options:
    kind: Kind
    l2: float | Literal["auto"]
    standardize: bool
    solver: Solver
    learning_rate: float | None
    max_iterations: int | None
    tolerance: float | None
    firth: Firth

    def __post_init__(self) -> None:
        if self.kind not in _KINDS:
            refuse("kind", f"must be one of {', '.join(_KINDS)}")
        if self.solver not in _SOLVERS:
            refuse("solver", f"must be one of {', '.join(_SOLVERS)}")
        if self.l2 != "auto" and not _is_non_negative(self.l2):
            refuse("l2", 'must be a finite number from 0 up, or "auto"')
        if self.learning_rate is not None and not (
            _is_non_negative(self.learning_rate) and self.learning_rate
        ):
            refuse("learning_rate", "must be a finite number above 0")
        if self.tolerance is not None and not _is_non_negative(self.tolerance):
            refuse("tolerance", "must be a finite number from 0 up")
        if self.max_iterations is not None and not (
            isinstance(self.max_iterations, Integral) and self.max_iterations > 0
        ):
            refuse("max_iterations", "must be a whole number from 1 up")
        if self.firth not in (False, True, "flic"):
            refuse("firth", 'must be false, true or "flic"')
        if self.firth and (self.kind != "binary" or self.l2 != 0 or self.solver != "auto"):
            refuse("firth", 'needs a binary outcome, no lambda and the solver "auto"')


def refuse(field: str, rule: str) -> NoReturn:
    raise InvalidInput.about(field, "invalid_option", f"`{field}` {rule}.")


def _is_non_negative(value: Any) -> bool:
    return isinstance(value, float | Real) and 0 <= float(value) < math.inf


def as_columns(X: ArrayLike) -> Floats:
    """X transposed to (columns, rows): a view if X already holds float64."""
    try:
        matrix = np.asarray(X, dtype=np.float64)
    except (TypeError, ValueError):
        raise InvalidInput.about("X", "invalid_matrix", "X must be a table of numbers.") from None
    if matrix.ndim != 2 or not len(matrix):
        raise InvalidInput.about(
            "X", "invalid_matrix", "X must have two dimensions, (rows, columns), and some rows."
        )
    if matrix.shape[1] > MAX_TERMS:
        raise LimitExceeded.about(
            "X", "too_many_terms", f"X has more than the {MAX_TERMS:,} columns allowed."
        )
    return matrix.T


def require_finite(columns: Floats) -> None:
    """Slow: for finding the place, once a sum over the data has come out not finite."""
    for column, values in enumerate(columns):
        if not (finite := np.isfinite(values)).all():
            row = int(finite.argmin())
            message = f"X must be finite, but is not at index {row} of column {column}."
            raise InvalidInput("not_finite", message, [Problem("X", message, index=row)])


def extreme_scale() -> InvalidInput:
    return InvalidInput.about(
        "X", "extreme_scale", "A column varies by over 1e100 or under 1e-100. Change its unit."
    )


def encode_labels(y: ArrayLike, rows: int, kind: Kind) -> tuple[NDArray[Any], Codes]:
    """The sorted classes, and each row's place among them."""
    labels = np.asarray(y)
    if labels.shape != (rows,):
        raise InvalidInput.about("y", "invalid_labels", "y must hold one label for each row of X.")
    if labels.dtype.kind in "biuf":
        low, high = labels.min(), labels.max()
        is_high = labels == high
        two_values = np.count_nonzero(is_high) + np.count_nonzero(labels == low) == rows
        if two_values and math.isfinite(low) and math.isfinite(high):  # spares a sort
            return np.array([low, high]), is_high.view(np.uint8)
        if labels.dtype.kind == "i" and low == 0 < high < MAX_CLASSES and kind != "binary":
            present = np.flatnonzero(np.bincount(labels))
            if len(present) > high:  # they are codes already
                return present, labels.astype(np.uint8)
    classes = _sorted_classes(labels)
    if len(classes) < 2:
        raise InvalidInput.about("y", "one_class", "The outcome needs at least two classes.")
    if len(classes) > MAX_CLASSES:
        raise LimitExceeded.about(
            "y", "too_many_classes", f"The outcome has more than {MAX_CLASSES} classes."
        )
    if kind == "binary" and len(classes) > 2:
        refuse("kind", f"must be one_vs_all or softmax for an outcome of {len(classes)} classes")
    return classes, np.searchsorted(classes, labels).astype(np.uint8)


def _sorted_classes(labels: NDArray[Any]) -> NDArray[Any]:
    try:
        classes = np.unique(labels)
        if all(c is not None and c == c and c not in (math.inf, -math.inf) for c in classes):
            return classes
    except TypeError:
        pass
    raise InvalidInput.about("y", "invalid_labels", "Labels must be of one type, none missing.")
