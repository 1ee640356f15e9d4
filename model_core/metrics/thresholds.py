"""What follows from acting at each of several risks."""

import numpy as np

from model_core.arrays import Floats
from model_core.model.evidence import ThresholdChoice


def net_benefit(thresholds: Floats, found: Floats | float, false_alarms: Floats | float) -> Floats:
    return np.asarray(found - false_alarms * thresholds / (1 - thresholds))


def threshold_table(
    thresholds: Floats, found: Floats, false_alarms: Floats, events: float
) -> list[ThresholdChoice]:
    """From true positives, false positives and events, each as a share of all patients."""
    if not 1e-12 < events < 1 - 1e-12:
        return []
    found, false_alarms = found.clip(0, events), false_alarms.clip(0, 1 - events)
    benefits = net_benefit(thresholds, found, false_alarms)

    def share(part: float, whole: float) -> float | None:
        return min(max(part / whole, 0.0), 1.0) if whole > 1e-12 else None

    return [
        ThresholdChoice(
            threshold=threshold,
            flagged=share(hits + false, 1),
            sensitivity=share(hits, events),
            specificity=share(1 - events - false, 1 - events),
            ppv=share(hits, hits + false),
            npv=share(1 - events - false, 1 - hits - false),
            net_benefit=benefit,
        )
        for threshold, hits, false, benefit in np.c_[
            thresholds, found, false_alarms, benefits
        ].tolist()
    ]
