"""Inverse probability of censoring weights, from the Kaplan-Meier curve of being still followed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from model_core.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Censoring:
    ranks: Ints  # of each row's time among the distinct ones; all beyond the horizon share the last
    is_lost: Mask  # follow-up ended by the horizon, with no event
    prior: Floats  # each row's weight before censoring is allowed for

    def take(self, rows: Ints | Mask | slice, shares: Floats | float = 1.0) -> Censoring:
        return Censoring(self.ranks[rows], self.is_lost[rows], self.prior[rows] * shares)

    def weights(self) -> Floats:
        """A patient who is lost passes their weight to those who are followed for longer."""
        followed = np.append(1.0, np.cumprod(1 - self._hazards))[self.ranks]
        return _ratio(self.prior * ~self.is_lost, followed)

    def influence(self, parts: Floats) -> Floats:
        """What each row adds to a weighted sum of `parts` through its effect on others' weights.

        It is the martingale term of Bang and Tsiatis (2000). Without it, errors are too wide.
        """
        later_mean = _ratio(self._after(parts), self._after(self.prior))
        expected = later_mean * self._hazards
        own = (later_mean - expected)[self.ranks] * self.is_lost
        return np.asarray(self.prior * (own - (expected.cumsum() - expected)[self.ranks]))

    def residuals(self) -> Floats:
        """Whether each row was lost, less its expected number of losses: as in a log-rank test."""
        expected = self._hazards.cumsum()[self.ranks] - self._hazards[self.ranks] * ~self.is_lost
        return np.asarray(self.is_lost - expected)

    @cached_property
    def _hazards(self) -> Floats:
        """Of being lost at each time. An event at the same time comes first."""
        lost = np.bincount(self.ranks, self.prior * self.is_lost).astype(np.float64)
        return _ratio(lost, lost + self._after(self.prior))

    def _after(self, values: Floats) -> Floats:
        """For each time, the sum over the rows with a later one."""
        return np.append(np.bincount(self.ranks, values)[:0:-1].cumsum()[::-1], 0.0)


def _ratio(part: Floats, whole: Floats) -> Floats:
    return np.divide(part, whole, out=np.zeros(len(part)), where=whole > 0)
