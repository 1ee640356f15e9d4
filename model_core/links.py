"""From scores (log odds) to probabilities. Nothing here overflows, however large the scores."""

import numpy as np

from model_core.arrays import Floats
from model_core.methods import Kind

# exp(700) is still finite, and 1 / (1 + exp(700)) is 1e-304: as good as zero.
LARGEST_EXPONENT = 700.0


def sigmoid(scores: Floats) -> Floats:
    """1 / (1 + exp(-score)), with full relative precision in the lower tail."""
    result: Floats = 1.0 / (1.0 + np.exp(np.minimum(-scores, LARGEST_EXPONENT)))
    return result


def log_sigmoid(scores: Floats) -> Floats:
    """The logarithm of `sigmoid`: minus the log loss of a positive row."""
    result: Floats = np.minimum(scores, 0.0) - np.log1p(np.exp(-np.abs(scores)))
    return result


def softmax(scores: Floats) -> Floats:
    """Probabilities that sum to 1 over the first axis, which holds the classes."""
    result: Floats = np.exp(scores - scores.max(axis=0))
    result /= result.sum(axis=0)
    return result


def probabilities(kind: Kind, scores: Floats) -> Floats:
    """Probabilities in the shape of `scores`: (rows,) if binary, otherwise (classes, rows)."""
    if kind == "binary":
        return sigmoid(scores)
    # One-vs-all divides each sigmoid by their sum; in logs, that works when all of them underflow.
    return softmax(log_sigmoid(scores) if kind == "one_vs_all" else scores)
