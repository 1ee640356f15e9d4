"""The working coordinates in which solvers see the columns."""

from dataclasses import dataclass

import numpy as np

from model_core.arrays import Floats, Ints


@dataclass(frozen=True, slots=True)
class Coordinates:
    """A row x becomes z = rotation @ [1, (x[kept] - centre) / scale], and its score theta @ z.

    The first entry of z is always 1. Most designs need no rotation.
    """

    width: int  # the number of columns in X
    kept: Ints
    centre: Floats
    scale: Floats
    rotation: Floats | None = None

    @property
    def dropped(self) -> tuple[int, ...]:
        if len(self.kept) == self.width:
            return ()
        return tuple(np.setdiff1d(np.arange(self.width), self.kept).tolist())

    def subset(self, places: Ints) -> Coordinates:
        """Only these places among the kept columns, and no rotation."""
        return Coordinates(self.width, self.kept[places], self.centre[places], self.scale[places])

    def unrotated(self, theta: Floats) -> Floats:
        return theta if self.rotation is None else theta @ self.rotation

    def to_raw(self, theta: Floats) -> tuple[Floats, Floats]:
        """Intercepts (k,) and coefficients (k, width) on the columns as given."""
        theta = self.unrotated(theta)
        slopes = theta[:, 1:] / self.scale
        intercepts = theta[:, 0] - slopes @ self.centre
        if len(self.kept) == self.width:
            return intercepts, slopes
        coefficients = np.zeros((len(theta), self.width))
        coefficients[:, self.kept] = slopes
        return intercepts, coefficients

    def from_raw(self, intercepts: Floats, coefficients: Floats) -> Floats:
        slopes = coefficients[:, self.kept]
        theta = np.column_stack([intercepts + slopes @ self.centre, slopes * self.scale])
        if self.rotation is None:
            return theta
        return np.asarray(np.linalg.lstsq(self.rotation.T, theta.T, rcond=0.0)[0].T, np.float64)
