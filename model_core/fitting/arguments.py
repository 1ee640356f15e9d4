"""The arrays that `fit` is given, checked and made into columns and a sample."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from model_core.arrays import Floats
from model_core.errors import InvalidInput, LimitExceeded, Problem
from model_core.limits import MAX_CLASSES, MAX_TERMS
from model_core.methods import Kind, refuse
from model_core.parallel import single_threaded_blas
from model_core.sample.sample import Sample

_MAX_TOTAL_WEIGHT = 1e15


def read_arrays(
    X: ArrayLike, y: ArrayLike, kind: Kind, weights: ArrayLike | None, groups: ArrayLike | None
) -> tuple[Floats, NDArray[Any], Sample]:
    """X as (columns, rows), the sorted classes, and the sample. Rows of weight 0 are left out."""
    columns, labels = _as_columns(X), np.asarray(y)
    if labels.shape != columns.shape[1:]:
        raise InvalidInput.about("y", "invalid_labels", "y must hold one label for each row of X.")
    ids = None if groups is None else np.asarray(groups)
    if ids is not None and ids.shape != labels.shape:
        refuse("groups", "must hold one id for each row")
    counts = None if weights is None else _as_weights(weights, len(labels))
    if counts is not None and not counts.all():
        _require_finite(columns)  # while an index still names the caller's row
        used = counts > 0
        columns, labels, counts = columns[:, used], labels[used], counts[used]
        ids = None if ids is None else ids[used]
    classes, codes = _encode_labels(labels, kind)
    return columns, classes, Sample(codes, len(classes), counts, ids)


@contextmanager
def solving(columns: Floats) -> Iterator[None]:
    """Values are not checked in advance: a solver raises `OverflowError` if a sum is not finite."""
    try:
        with single_threaded_blas, np.errstate(all="ignore"):
            yield
    except OverflowError:
        _require_finite(columns)
        message = "A column varies by over 1e100 or under 1e-100. Change its unit."
        raise InvalidInput.about("X", "extreme_scale", message) from None


def _as_columns(X: ArrayLike) -> Floats:
    """A view, if X already holds float64."""
    try:
        matrix = np.asarray(X, dtype=np.float64)
    except TypeError, ValueError:
        raise InvalidInput.about("X", "invalid_matrix", "X must be a table of numbers.") from None
    if matrix.ndim != 2 or not len(matrix):
        message = "X must have two dimensions, (rows, columns), and some rows."
        raise InvalidInput.about("X", "invalid_matrix", message)
    if matrix.shape[1] > MAX_TERMS:
        message = f"X has more than the {MAX_TERMS:,} columns allowed."
        raise LimitExceeded.about("X", "too_many_terms", message)
    return matrix.T


def _as_weights(weights: ArrayLike, rows: int) -> Floats:
    given = np.asarray(weights)
    if given.shape != (rows,) or given.dtype.kind not in "biuf":
        refuse("weights", "must hold one number for each row")
    if not (usable := (given >= 0) & (given < math.inf)).all():
        message = "`weights` must be finite, and 0 or more."
        problems = (Problem("weights", message, int(row)) for row in np.flatnonzero(~usable))
        raise InvalidInput("invalid_option", message, problems)
    counts = given.astype(np.float64, copy=False)
    if not 1e-6 <= counts.sum() <= _MAX_TOTAL_WEIGHT:
        refuse("weights", "must sum to between 1e-6 and 1e15. Rescale them")
    return counts


def _require_finite(columns: Floats) -> None:
    for column, values in enumerate(columns):
        if not (finite := np.isfinite(values)).all():
            row = int(finite.argmin())
            message = f"X must be finite, but is not at index {row} of column {column}."
            raise InvalidInput("not_finite", message, [Problem("X", message, index=row)]) from None


def _encode_labels(labels: NDArray[Any], kind: Kind) -> tuple[NDArray[Any], NDArray[np.uint8]]:
    """The sorted classes, and each row's place among them."""
    if labels.dtype.kind in "biuf":
        low, high = labels.min(), labels.max()
        is_high = labels == high
        two_values = np.count_nonzero(is_high) + np.count_nonzero(labels == low) == len(labels)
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
