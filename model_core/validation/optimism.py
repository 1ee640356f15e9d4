"""From the figures of resamples to those to expect in new patients."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from model_core.arrays import Floats
from model_core.intervals import finite, wald
from model_core.metrics.figures import Named
from model_core.metrics.scored import Scored
from model_core.model.evidence import Corrected
from model_core.validation.corrected_curves import corrected_curve, corrected_thresholds

_UNBOUNDED = ("calibration_intercept", "calibration_slope")
_LOSSES = ("brier", "log_loss")


class Correction(NamedTuple):
    overall: Named
    per_class: Named
    auc_error: float
    # Tallies of fits' risks in their own rows, and in others.
    trained: Floats
    tested: Floats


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


def as_corrected(found: Correction, scored: Scored, plots: Mapping[str, Any]) -> Corrected:
    """`plots` is the apparent `plot_data`."""
    patients = scored.sample.patients_by_class().sum()

    def fields(figures: Named, *place: int) -> dict[str, Any]:
        return {name: finite(_in_range(name, figure[place])) for name, figure in figures.items()}

    def curve(name: str, vector: int) -> dict[str, Any]:
        if not (curves := plots.get("curves", {}).get(name)) or not curves.calibration:
            return {}
        tallies = found.trained[vector], found.tested[vector]
        return {"calibration": corrected_curve(curves.calibration, *tallies, patients)}

    overall = fields(found.overall, 0)
    if overall["auc"] is not None:
        overall["auc_ci95"] = wald(overall["auc"], found.auc_error, 0.0, 1.0)
    if scored.binary:
        at_own = found.overall["specificity"][0], found.overall["sensitivity"][0]
        overall["thresholds"] = corrected_thresholds(
            scored, plots["thresholds"], at_own, found.trained[0], found.tested[0]
        )
        return Corrected(**overall, **curve(scored.classes[1], 0))
    each = {
        name: Corrected(**fields(found.per_class, 0, i), **curve(name, i))
        for i, name in enumerate(scored.classes)
    }
    return Corrected(**overall, per_class=each)


def _in_range(name: str, value: float) -> float:
    """A correction can overshoot."""
    return value if name in _UNBOUNDED else np.clip(value, 0, None if name in _LOSSES else 1)
