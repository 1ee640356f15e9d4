"""The log losses, as functions of scores of shape (score vectors, rows).

A margin is the lead of a row's own class over a rival: the larger, the smaller the loss.
"""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats, Ints, Mask
from model_core.links import LARGEST_EXPONENT
from model_core.methods import Kind
from model_core.sample.sample import Sample

ALL_ROWS = slice(None)
_COMPACT_CELLS = 1 << 17  # above this, labels are kept as bytes and converted as they are used


class Loss(ABC):
    """`own` says whether each row is of each vector's class. It and `weights` broadcast."""

    def __init__(self, own: Mask, weights: Floats | None = None) -> None:
        self.own, self.weights = own, weights
        self.vectors = len(own)
        labels = own.astype(np.float64 if own.size <= _COMPACT_CELLS else np.int8)
        self._labels = self._encode(labels)

    def evaluate(self, scores: Floats, rows: slice = ALL_ROWS) -> tuple[Floats, Floats, Floats]:
        """Weighted losses, their derivatives, and the fitted values. Overwrites `scores`."""
        labels = self._labels[:, rows].astype(np.float64, copy=False)
        losses, residuals, fitted = self._pointwise(scores, labels)
        if self.weights is not None:
            losses *= self.weights[..., rows]
            residuals *= self.weights[..., rows]
        return losses, residuals, fitted

    def weighted(self, values: Floats, rows: slice = ALL_ROWS) -> Floats:
        return values if self.weights is None else values * self.weights[..., rows]

    def variances(self, fitted: Floats, rows: slice = ALL_ROWS) -> Floats:
        """The second derivative of these rows' losses by each of their scores."""
        part = fitted[:, rows]
        return self.weighted(part * (1.0 - part), rows)

    def take(self, rows: Ints, factors: Floats | None = None) -> Self:
        """The loss of these rows, with their weights multiplied by `factors`."""
        weights = factors
        if self.weights is not None:
            weights = self.weights[rows] * (1.0 if factors is None else factors)
        return type(self)(self.own.take(rows, axis=1), weights)

    def classes(self) -> list[Mask]:
        """The rows of each class."""
        return [~self.own[0], self.own[0]] if self.vectors == 1 else list(self.own)

    def totals(self) -> tuple[Floats, float]:
        """The weight of each vector's class, and of all rows."""
        if self.weights is None:
            return np.array(list(map(np.count_nonzero, self.own)), np.float64), self.own.shape[1]
        each = np.broadcast_to(self.weights, self.own.shape)
        return np.array(list(map(np.dot, each, self.own, strict=True))), float(each[0].sum())

    def total_under(self, fitted: Floats, weights: Floats) -> float:
        """The summed loss of these fitted values under other weights, such as held-out rows'."""
        return -float((np.log(np.maximum(self._chances(fitted), 1e-16)) * weights).sum())

    @abstractmethod
    def _chances(self, fitted: Floats) -> Floats:
        """The probability given to what happened."""

    @abstractmethod
    def _encode(self, labels: NDArray[Any]) -> NDArray[Any]: ...

    @abstractmethod
    def _pointwise(self, scores: Floats, labels: Floats) -> tuple[Floats, Floats, Floats]: ...

    @abstractmethod
    def margins(self, scores: Floats) -> Floats:
        """Of all rows, in the shape of the scores."""

    @abstractmethod
    def null_model(self, shares: Floats) -> tuple[Floats, float]:
        """The best intercepts for a model with no columns, and its mean loss."""


class SigmoidLoss(Loss):
    """ln(1 + exp(-margin)), for each score vector apart: binary, one-vs-all, or many refits.

    The fitted value is the probability of the wrong answer, which keeps its precision near 0.
    """

    def _encode(self, labels: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(1 - 2 * labels)  # -1 for the vector's own class

    def _pointwise(self, scores: Floats, labels: Floats) -> tuple[Floats, Floats, Floats]:
        scores *= labels
        if scores.max() < LARGEST_EXPONENT:
            odds = np.exp(scores, out=scores)
            losses = np.log1p(odds)
        else:
            odds = np.exp(np.minimum(scores, LARGEST_EXPONENT))
            losses = np.maximum(np.log1p(odds), scores)
        odds /= odds + 1.0
        return losses, odds * labels, odds

    def _chances(self, fitted: Floats) -> Floats:
        return 1.0 - fitted

    def margins(self, scores: Floats) -> Floats:
        return np.asarray(scores * -self._labels)

    def null_model(self, shares: Floats) -> tuple[Floats, float]:
        log_others = np.log1p(-shares)
        log_odds = np.log(shares) - log_others
        return log_odds, -float(shares @ log_odds + log_others.sum())


class SoftmaxLoss(Loss):
    """ln(sum of exp(scores)) - the row's own score. The fitted values are the probabilities."""

    def _encode(self, labels: NDArray[Any]) -> NDArray[Any]:
        return labels

    def _pointwise(self, scores: Floats, labels: Floats) -> tuple[Floats, Floats, Floats]:
        scores -= scores.max(axis=0)
        own_scores = np.einsum("kn,kn->n", scores, labels)
        np.exp(scores, out=scores)
        totals = scores.sum(axis=0)
        scores *= 1.0 / totals
        return np.log(totals) - own_scores, scores - labels, scores

    def _chances(self, fitted: Floats) -> Floats:
        return np.asarray(np.einsum("kn,kn->n", fitted, self._labels))

    def margins(self, scores: Floats) -> Floats:
        return np.asarray(np.einsum("kn,kn->n", scores, self._labels) - scores)

    def null_model(self, shares: Floats) -> tuple[Floats, float]:
        logs = np.log(shares)
        return logs - logs.mean(), -float(shares @ logs)


def make_loss(kind: Kind, sample: Sample) -> Loss:
    own = sample.indicators(1 if kind == "binary" else sample.classes)
    return (SoftmaxLoss if kind == "softmax" else SigmoidLoss)(own, sample.weights)
