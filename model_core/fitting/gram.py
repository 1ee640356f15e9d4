"""The information matrix of a fitted model, for standard errors."""

import numpy as np

from model_core.arrays import Floats
from model_core.fitting.coordinates import Coordinates
from model_core.fitting.streamed import StreamedDesign
from model_core.parallel import single_threaded_blas


def weighted_gram(X: Floats, weights: Floats, centres: Floats) -> Floats:
    """Z' diag(weights) Z for Z = [1, X - centres]: (1 + d, 1 + d), the intercept first.

    Weights may have either sign. X is read in blocks, on several threads, and never copied whole.
    """
    width = X.shape[1]
    design = StreamedDesign(Coordinates(width, np.arange(width), centres, np.ones(width)), X.T)

    def positive_part(signed: Floats) -> Floats:
        gram: Floats = design.grams(lambda rows: np.maximum(signed[None, rows], 0.0))[0]
        return gram

    with single_threaded_blas:
        if weights.min() >= 0:
            return positive_part(weights)
        if weights.max() <= 0:
            return -positive_part(-weights)
        return positive_part(weights) - positive_part(-weights)
