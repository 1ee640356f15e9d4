"""The ridge penalty."""

from functools import cached_property

import numpy as np

from model_core.arrays import Floats
from model_core.fitting.coordinates import Coordinates


class Ridge:
    """strength / 2 x the sum of (scale x coefficient)^2, as a function of theta.

    `scales` has an entry for each column of X, or a row of them for each score vector. Without
    it, the penalty acts on the coefficients as they are.
    """

    def __init__(self, strength: float, scales: Floats | None, at: Coordinates) -> None:
        relative = (1.0 if scales is None else scales[..., at.kept]) / at.scale
        # Of the Hessian before any rotation. The intercept is free.
        self.diagonal = np.zeros((*relative.shape[:-1], 1 + len(at.kept)))
        self.diagonal[..., 1:] = strength * relative**2
        self._rotation = at.rotation

    def evaluate(self, theta: Floats) -> tuple[float, Floats]:
        """The value and the gradient."""
        rotation = self._rotation
        unrotated = theta if rotation is None else theta @ rotation
        gradient = unrotated * self.diagonal
        value = float(np.vdot(gradient, unrotated)) / 2
        return value, gradient if rotation is None else gradient @ rotation.T

    @cached_property
    def hessian(self) -> Floats:
        if self._rotation is None:
            return np.eye(self.diagonal.shape[-1]) * self.diagonal[..., None]
        root = self._rotation * np.sqrt(self.diagonal)
        return np.asarray(root @ root.T)
