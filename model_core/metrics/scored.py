"""What every figure is computed from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from model_core.arrays import Floats, Ints, Mask
from model_core.links import log_sigmoid, sigmoid
from model_core.methods import Kind
from model_core.sample.sample import Sample


@dataclass(frozen=True)
class Scored:
    """A sample, and the log odds of each class against the rest."""

    classes: Sequence[str]
    threshold: float
    log_odds: Floats  # (1, rows) for the event of a binary model, else (classes, rows)
    sample: Sample

    @property
    def binary(self) -> bool:
        return len(self.log_odds) == 1

    def own(self) -> Mask:
        return self.sample.indicators(len(self.log_odds))

    def labels(self, log_odds: Floats) -> Ints | Mask:
        """Positions among the classes, from sets of log odds in the shape of its own."""
        if self.binary:
            return sigmoid(log_odds[..., 0, :]) >= self.threshold
        return np.asarray(log_odds.argmax(axis=-2))

    def take(self, rows: Ints) -> Scored:
        return replace(self, log_odds=self.log_odds[:, rows], sample=self.sample.take(rows))


def class_log_odds(kind: Kind, scores: Floats) -> Floats:
    """From a model's scores, (1 or classes, rows), without passing through rounded risks."""
    if kind == "binary":
        return scores
    if kind == "one_vs_all":
        scores = log_sigmoid(scores)
    best = scores.argmax(axis=0), np.arange(scores.shape[1])
    logs: Floats = scores - scores[best]
    shares = np.exp(logs)
    shares[best] = 0.0
    rivals = shares.sum(axis=0)
    logs -= np.log1p(rivals - shares)
    logs[best] = -np.log(np.maximum(rivals, 1e-300))
    return logs
