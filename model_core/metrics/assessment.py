"""The figures with their intervals, as records: overall, for each class and within subgroups."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from model_core.errors import Remedy
from model_core.intervals import Interval, finite, interval, wald, wilson
from model_core.metrics.figures import Figures, Named, figures, label_counts
from model_core.metrics.scored import Scored
from model_core.model.evidence import SMALLEST_GROUP, Assessment, Performance, Subgroups
from model_core.model.record import Notice
from model_core.sample.sample import Grouping, Sample, whole
from model_core.sample.variance import share_interval

# Fewer events, or fewer non-events, leave calibration too uncertain to judge.
ENOUGH_EVENTS = 100
_FEW_FOUND = 0.2


def assess(scored: Scored) -> Assessment:
    found, sample = _measure(scored), scored.sample
    fields: dict[str, Any] = dict(_overall(scored, found))
    for name, ((right,), (of,)) in label_counts(found.confusion, scored).items():
        if of:
            limits = wilson(right, of) if sample.is_simple else _label_interval(scored, name)
            fields |= {name: min(right / of, 1.0), f"{name}_ci95": limits}
    per_class = {
        name: _performance({k: v[:, i] for k, v in found.per_class.items()}, sample, i)
        for i, name in enumerate(() if scored.binary else scored.classes)
    }
    return Assessment(
        **fields,
        threshold=scored.threshold if scored.binary else None,
        confusion_matrix=whole(found.confusion[0]),
        per_class=per_class,
    )


def _label_interval(scored: Scored, name: str) -> Interval:
    y, labels = scored.sample.y, scored.labels(scored.log_odds)
    among = {"sensitivity": y == 1, "specificity": y == 0, "ppv": labels == 1, "npv": labels == 0}
    with np.errstate(all="ignore"):
        return share_interval(scored.sample, labels == y, among.get(name, y >= 0))


def threshold_notices(found: Assessment) -> Iterator[Notice]:
    if found.sensitivity is None or found.sensitivity >= _FEW_FOUND or not found.events:
        return
    share = min(float(f"{found.event_share:.2g}"), 0.99)
    is_lower = 0 < share < (found.threshold or 0)
    yield Notice(
        code="threshold_misses_events",
        message=f"At a threshold of {found.threshold:g}, the label finds only "
        f"{found.sensitivity:.0%} of the events. Use the probability, or set `threshold` to the "
        "risk at which you would act.",
        remedies=[Remedy("Label risks above the average", {"threshold": share})] * is_lower,
    )


def assess_subgroups(scored: Scored, groupings: Mapping[str, Grouping]) -> Subgroups:
    return {
        column: {
            level: group_performance(scored.take(np.flatnonzero(grouping.positions == position)))
            for position, level in enumerate(grouping.levels)
        }
        for column, grouping in groupings.items()
    }


def group_performance(part: Scored) -> Performance:
    if part.sample.patients_by_class().sum() < SMALLEST_GROUP:
        return Performance(n=part.sample.size())
    return _overall(part, _measure(part))


def binary_performance(probability: ArrayLike, y: ArrayLike) -> Performance:
    """From probabilities of the event and 0/1 outcomes."""
    # A probability of exactly 0 or 1 has been rounded: take the nearest that has log odds.
    risks = np.clip(np.asarray(probability, dtype=np.float64), 1e-300, 1 - 2.0**-53)
    if not risks.size:
        return Performance(n=0, events=0)
    sample = Sample(np.asarray(y, dtype=np.uint8), 2)
    scored = Scored(("0", "1"), 0.5, np.log(risks / (1 - risks))[None], sample)
    return _overall(scored, _measure(scored))


def _measure(scored: Scored) -> Figures:
    with np.errstate(all="ignore"):  # a figure that overflows or is undefined is stored as None
        return figures(scored, scored.log_odds[None], scored.sample.weights, errors=True)


def _overall(scored: Scored, found: Figures) -> Performance:
    return _performance(found.overall, scored.sample, 1 if scored.binary else None)


def _performance(found: Named, sample: Sample, event: int | None) -> Performance:
    values = {name: float(figure[0]) for name, figure in found.items()}
    fields: dict[str, Any] = {
        name: finite(value) for name, value in values.items() if name in Performance.model_fields
    }
    if event is not None:
        for name in ("auc", "brier"):
            fields[f"{name}_ci95"] = wald(values[name], values[f"{name}_se"], 0.0, 1.0)
        for name in ("calibration_intercept", "calibration_slope"):
            fields[f"{name}_ci95"] = wald(values[name], values[f"{name}_se"])
        risk, share, trials = values["mean_risk"], min(values["event_share"], 1.0), values["trials"]
        fields |= {
            "events": sample.class_sizes()[event],
            "event_share": share,
            "observed_expected_ratio": finite(share / risk),
            "observed_expected_ratio_se": finite(math.sqrt(share * (1 - share) / trials) / risk),
            "observed_expected_ratio_ci95": interval(
                *(end / risk for end in wilson(share * trials, trials))
            ),
        }
    patients = None if sample.groups is None else sample.patients()
    return Performance(n=sample.size(), patients=patients, **fields)
