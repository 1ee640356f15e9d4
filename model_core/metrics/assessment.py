"""A model's scores against the outcomes: overall, for each class and within subgroups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from model_core.arrays import Floats, Ints, Mask
from model_core.data.dataset import Grouping
from model_core.links import Kind, log_sigmoid, sigmoid
from model_core.metrics.performance import score_performance
from model_core.model.evidence import SMALLEST_GROUP, Assessment, Performance, Subgroups
from model_core.model.intervals import finite, wilson


@dataclass(frozen=True)
class Scored:
    """Rows with their outcome, and the log odds of each class against the rest."""

    classes: Sequence[str]
    threshold: float
    log_odds: Floats  # (1, rows) for the event of a binary model, else (classes, rows)
    y: Ints

    @property
    def binary(self) -> bool:
        return len(self.log_odds) == 1

    def own(self) -> Mask:
        """Whether each row is of the class of each row of `log_odds`."""
        return np.asarray(self.y == np.arange(self.binary, len(self.classes))[:, None])

    def by_class(self) -> list[tuple[str, Floats, Mask]]:
        return list(zip(self.classes[self.binary :], self.log_odds, self.own(), strict=True))

    def take(self, rows: Ints) -> "Scored":
        return replace(self, log_odds=self.log_odds.take(rows, axis=1), y=self.y[rows])

    def confusion(self) -> Ints:
        log_odds, size = self.log_odds, len(self.classes)
        labels = sigmoid(log_odds[0]) >= self.threshold if self.binary else log_odds.argmax(axis=0)
        return np.bincount(self.y * size + labels, minlength=size * size).reshape(size, size)

    def multiclass_log_loss(self) -> float:
        return float(-log_sigmoid(self.log_odds[self.y, np.arange(len(self.y))]).mean())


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


def label_counts(confusion: Ints, binary: bool) -> dict[str, tuple[int, int]]:
    """The numerator and denominator of each proportion that describes the labels."""
    counts = {"accuracy": (int(confusion.trace()), int(confusion.sum()))}
    if binary:
        (true_negatives, false_positives), (false_negatives, true_positives) = confusion.tolist()
        counts |= {
            "sensitivity": (true_positives, true_positives + false_negatives),
            "specificity": (true_negatives, true_negatives + false_positives),
            "ppv": (true_positives, true_positives + false_positives),
            "npv": (true_negatives, true_negatives + false_negatives),
        }
    return counts


def assess(scored: Scored) -> Assessment:
    overall, per_class = _performance(scored)
    confusion = scored.confusion()
    figures: dict[str, Any] = dict(overall)
    for name, (right, of) in label_counts(confusion, scored.binary).items():
        if of:
            figures |= {name: right / of, f"{name}_ci95": wilson(right, of)}
    return Assessment(
        **figures,
        threshold=scored.threshold if scored.binary else None,
        confusion_matrix=confusion.tolist(),
        per_class=per_class,
    )


def assess_subgroups(scored: Scored, groupings: Mapping[str, Grouping]) -> Subgroups:
    def within(rows: Ints) -> Performance:
        if len(rows) < SMALLEST_GROUP:
            return Performance(n=len(rows))
        return _performance(scored.take(rows))[0]

    return {
        column: {
            level: within(np.flatnonzero(grouping.positions == position))
            for position, level in enumerate(grouping.levels)
        }
        for column, grouping in groupings.items()
    }


def _performance(scored: Scored) -> tuple[Performance, dict[str, Performance]]:
    per_class = {name: score_performance(odds, own) for name, odds, own in scored.by_class()}
    if scored.binary:
        return per_class[scored.classes[1]], {}
    areas = [one.auc for one in per_class.values() if one.auc is not None]
    overall = Performance(
        n=len(scored.y),
        auc=sum(areas) / len(areas) if areas else None,
        brier=sum(one.brier or 0.0 for one in per_class.values()),
        log_loss=finite(scored.multiclass_log_loss()),
    )
    return overall, per_class
