"""The 95% interval of one patient's probability, from the coefficients' covariance."""

import math

import numpy as np

from model_core.arrays import Floats
from model_core.intervals import Z_95, Interval
from model_core.links import sigmoid, softmax
from model_core.model.evidence import Covariance


class RiskInterval:
    def __init__(self, covariance: Covariance) -> None:
        self._root = np.array(covariance.root)
        self._centres = np.array(covariance.centres)

    def at(self, terms: Floats, scores: Floats, gaps: Floats | None = None) -> Interval | None:
        """From Wald's interval for the log odds of the event, or of the likeliest class.

        `gaps` is a root, (scores, any), of the covariance that missing inputs leave in the scores.
        """
        gradient = np.concatenate(([1.0], terms - self._centres))
        log_odds, by_score = scores[0], np.ones(1)
        if len(scores) > 1:
            best = scores.argmax()
            rivals = np.where(np.arange(len(scores)) == best, -np.inf, scores)
            log_odds = scores[best] - np.logaddexp.reduce(rivals)
            by_score = -softmax(rivals)
            by_score[best] = 1.0
            gradient = np.outer(by_score[1:], gradient).ravel()
        spread = self._root @ gradient
        if gaps is not None:
            spread = np.append(spread, by_score @ gaps)
        if not math.isfinite(margin := Z_95 * math.sqrt(spread @ spread)):
            return None
        low, high = sigmoid(np.array([log_odds - margin, log_odds + margin])).tolist()
        return low, high
