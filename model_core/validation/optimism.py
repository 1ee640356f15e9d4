"""From the figures of resamples to those to expect in new patients."""

from collections.abc import Sequence

import numpy as np

from model_core.arrays import Floats
from model_core.intervals import finite
from model_core.metrics.figures import Named
from model_core.model.evidence import Corrected

_UNBOUNDED = ("calibration_intercept", "calibration_slope")
_LOSSES = ("brier", "log_loss")


def without_optimism(apparent: Named, trained: Sequence[Named], tested: Sequence[Named]) -> Named:
    """From batches of resamples' figures on their own rows, and on the original rows."""
    corrected = {}
    for name, figure in apparent.items():
        own, original = (np.concatenate([b[name] for b in side]) for side in (trained, tested))
        optimism = own - original
        if name == "calibration_slope":
            # A penalised fit to a nearly separated resample has a huge slope on its own rows, which
            # would swamp the mean. Unpenalised slopes are 1 in any case.
            optimism *= figure / own
        corrected[name] = figure - _mean_of_defined(optimism)
    return corrected


def mean_figures(repeats: Sequence[Named]) -> Named:
    return {name: _mean_of_defined(np.array([one[name] for one in repeats])) for name in repeats[0]}


def _mean_of_defined(figures: Floats) -> Floats:
    """Over the first axis. NaN unless half are defined: fewer would be a biased selection."""
    defined = np.isfinite(figures)
    counts = defined.sum(axis=0)
    return np.where(2 * counts >= len(figures), figures.sum(0, where=defined) / counts, np.nan)


def as_corrected(overall: Named, per_class: Named, classes: Sequence[str]) -> Corrected:
    def fields(found: Named, *place: int) -> dict[str, float | None]:
        return {name: finite(_in_range(name, figure[place])) for name, figure in found.items()}

    each = {name: fields(per_class, 0, i) for i, name in enumerate(classes if per_class else ())}
    return Corrected.model_validate({**fields(overall, 0), "per_class": each})


def _in_range(name: str, value: float) -> float:
    """A correction can overshoot."""
    return value if name in _UNBOUNDED else np.clip(value, 0, None if name in _LOSSES else 1)
