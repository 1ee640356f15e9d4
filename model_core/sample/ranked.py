"""Values in order, each counted as often as its weight says."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from model_core.arrays import Floats, Ints, Mask


class Ranked:
    """With whole-number weights, every answer is that of the repeated values."""

    def __init__(self, values: Floats, weights: Floats | None = None) -> None:
        self.weights: Floats | None = None
        self._cumulative: Floats | None = None
        self.total: float = len(values)
        if weights is None:
            self.values = np.sort(values)  # several times as quick as finding the order
        else:
            order = values.argsort()
            self.values, self.weights = values[order], weights[order]
            self._cumulative = np.append(0.0, self.weights.cumsum())
            self.total = float(self._cumulative[-1])

    @classmethod
    def among(cls, values: Floats, weights: Floats | None, chosen: Mask) -> Ranked:
        if weights is None:
            return cls(values.compress(chosen))
        chosen = chosen & (weights > 0)
        return cls(values.compress(chosen), weights.compress(chosen))

    @classmethod
    def known(cls, values: Floats, weights: Floats | None) -> Ranked:
        """Without the missing values."""
        return cls.among(values, weights, ~np.isnan(values))

    def below(self, limits: ArrayLike, side: Literal["left", "right"] = "left") -> NDArray[Any]:
        """The weight of the values below each limit. Side "right" includes those equal to it."""
        return self.weight_of_first(self.values.searchsorted(np.asarray(limits), side))

    def counts(self, edges: ArrayLike) -> NDArray[Any]:
        """The weight in each bin. A value's bin is the number of `edges` below it."""
        return np.diff(self.below(edges, "right"), prepend=0, append=self.total)

    def midranks(self, limits: Floats) -> Floats:
        """The weight below each limit, plus half of the weight equal to it."""
        places = self.values.searchsorted(limits)
        ranks = self.weight_of_first(places).astype(np.float64)
        tied = np.flatnonzero(self.values.take(places, mode="clip") == limits)
        ranks[tied] = (ranks[tied] + self.below(limits[tied], "right")) / 2
        return ranks

    def at(self, ranks: Floats) -> Floats:
        """The values at these ranks, from 0."""
        if self._cumulative is None:
            return self.values.take(ranks.astype(np.intp), mode="clip")
        return self.values.take(self._cumulative[1:].searchsorted(ranks, "right"), mode="clip")

    def median(self) -> float:
        return float((self.at(np.array([self.total - 1, self.total]) // 2) / 2).sum())

    def quantiles(self, shares: ArrayLike) -> Floats:
        """By linear interpolation: R's type 7."""
        parts, ranks = np.modf(np.asarray(shares) * max(self.total - 1, 0))
        low, high = self.at(ranks), self.at(ranks + 1)
        return np.asarray(low + parts * (high - low))

    def weight_of_first(self, counts: Ints) -> NDArray[Any]:
        return counts if self._cumulative is None else self._cumulative[counts]
