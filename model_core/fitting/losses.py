"""Log losses as functions of the scores, which are (score vectors, rows).

A loss leaves a `fitted` array of the same shape, from which its second derivatives follow.
A margin is the lead of a row's own class over a rival: the larger, the smaller the loss.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats, Ints
from model_core.fitting.arguments import Codes
from model_core.links import Kind

_LARGEST_EXPONENT = 700.0
_COMPACT_CELLS = 1 << 17  # above this, labels are kept as bytes and converted as they are used


class Loss(ABC):
    def __init__(self, kind: Kind, codes: Codes, classes: int) -> None:
        self.kind = kind
        self.codes = codes
        self.classes = classes
        self.vectors = 1 if kind == "binary" else classes
        # Whether each row belongs to the class of each score vector.
        self.own = codes == np.arange(classes - self.vectors, classes, dtype=np.uint8)[:, None]
        own = [np.count_nonzero(members) for members in self.own]
        self.counts: Ints = np.array([len(codes) - own[0], *own] if kind == "binary" else own)
        self._label_type = np.float64 if self.own.size <= _COMPACT_CELLS else np.int8

    def take(self, rows: Ints) -> "Loss":
        return make_loss(self.kind, self.codes[rows], self.classes)

    @abstractmethod
    def evaluate(self, scores: Floats, rows: slice, fitted: Floats) -> tuple[Floats, Floats]:
        """Losses, with rows on the last axis, and their derivatives. Overwrites both arrays."""

    @abstractmethod
    def margins(self, scores: Floats) -> Floats:
        """Margins of all rows, in the shape of the scores."""

    @abstractmethod
    def null_model(self, shares: Floats) -> tuple[Floats, float]:
        """The best intercepts for a model with no columns, and its mean loss."""


class SigmoidLoss(Loss):
    """ln(1 + exp(-margin)) for each score vector apart: binary and one-vs-all.

    `fitted` is the probability of the wrong answer, which keeps its precision as it nears 0.
    """

    def __init__(self, kind: Kind, codes: Codes, classes: int) -> None:
        super().__init__(kind, codes, classes)
        self._against: NDArray[Any] = 1 - 2 * self.own.astype(self._label_type)

    def evaluate(self, scores: Floats, rows: slice, fitted: Floats) -> tuple[Floats, Floats]:
        against = self._against[:, rows].astype(np.float64, copy=False)
        scores *= against
        if scores.max() < _LARGEST_EXPONENT:
            odds = np.exp(scores, out=scores)
            losses = np.log1p(odds)
        else:
            odds = np.exp(np.minimum(scores, _LARGEST_EXPONENT))
            losses = np.maximum(np.log1p(odds), scores)
        odds /= odds + 1.0
        fitted[:] = odds
        return losses, np.multiply(odds, against, out=odds)

    def change(self, moves: Floats, rows: slice, fitted: Floats) -> tuple[Floats, Floats]:
        """What `evaluate` gains when the scores behind `fitted` move a little.

        Nothing large is subtracted, so rounding errors are in proportion to the moves.
        """
        against = self._against[:, rows].astype(moves.dtype)
        moves *= against
        growth = np.expm1(moves, out=moves)
        growth *= fitted  # of 1 + the odds, as a share
        losses = np.log1p(growth)
        growth /= growth + 1.0
        growth *= 1.0 - fitted
        fitted += growth
        return losses, np.multiply(growth, against, out=growth)

    def margins(self, scores: Floats) -> Floats:
        return np.asarray(scores * -self._against)

    def null_model(self, shares: Floats) -> tuple[Floats, float]:
        log_others = np.log1p(-shares)
        log_odds = np.log(shares) - log_others
        return log_odds, -float(shares @ log_odds + log_others.sum())


class SoftmaxLoss(Loss):
    """ln(sum of exp(scores)) - the row's own score. `fitted` holds the probabilities."""

    def __init__(self, kind: Kind, codes: Codes, classes: int) -> None:
        super().__init__(kind, codes, classes)
        self._targets: NDArray[Any] = self.own.astype(self._label_type)

    def evaluate(self, scores: Floats, rows: slice, fitted: Floats) -> tuple[Floats, Floats]:
        targets = self._targets[:, rows].astype(np.float64, copy=False)
        scores -= scores.max(axis=0)
        own_scores = np.einsum("kn,kn->n", scores, targets)
        np.exp(scores, out=scores)
        totals = scores.sum(axis=0)
        np.multiply(scores, 1.0 / totals, out=fitted)
        return np.log(totals) - own_scores, np.subtract(fitted, targets, out=scores)

    def margins(self, scores: Floats) -> Floats:
        return np.asarray(np.einsum("kn,kn->n", scores, self._targets) - scores)

    def null_model(self, shares: Floats) -> tuple[Floats, float]:
        logs = np.log(shares)
        return logs - logs.mean(), -float(shares @ logs)


def make_loss(kind: Kind, codes: Codes, classes: int) -> Loss:
    return (SoftmaxLoss if kind == "softmax" else SigmoidLoss)(kind, codes, classes)
