"""The figures that validation corrects, as plain arrays that can be subtracted and averaged."""

from collections.abc import Sequence

import numpy as np

from model_core.arrays import Floats
from model_core.fitting.lines import fit_lines, log_loss
from model_core.links import sigmoid
from model_core.metrics.assessment import Scored, label_counts
from model_core.metrics.discrimination import auc
from model_core.model.evidence import Corrected
from model_core.model.intervals import finite

_OF_RISKS = ("auc", "brier", "log_loss", "calibration_intercept", "calibration_slope")
_OF_LABELS = ("accuracy", "sensitivity", "specificity", "ppv", "npv")
_NAMES = _OF_RISKS + _OF_LABELS
_SHARES = [_NAMES.index(name) for name in ("auc", *_OF_LABELS)]
_LOSSES = [_NAMES.index(name) for name in ("brier", "log_loss")]
_SLOPE = _NAMES.index("calibration_slope")
_TOLERANCE = 1e-2  # the last step of a calibration line, which leaves about its square


def measure(sets: Sequence[Scored]) -> Floats:
    """For sets of equal length: (sets, overall and then any classes, figures); NaN if undefined."""
    log_odds = np.concatenate([scored.log_odds for scored in sets])
    own = np.concatenate([scored.own() for scored in sets])
    errors = sigmoid(log_odds) - own
    of_risks = np.column_stack(
        [
            list(map(auc, log_odds, own)),
            np.vecdot(errors, errors) / errors.shape[1],
            log_loss(log_odds, own),
            fit_lines(log_odds, own, slope=False, tolerance=_TOLERANCE).intercept,
            fit_lines(log_odds, own, slope=True, tolerance=_TOLERANCE).slope,
        ]
    ).reshape(len(sets), -1, len(_OF_RISKS))

    several = not sets[0].binary
    figures = np.full((len(sets), several + of_risks.shape[1], len(_NAMES)), np.nan)
    figures[:, int(several) :, : len(_OF_RISKS)] = of_risks
    for overall, classes, scored in zip(figures[:, 0], of_risks, sets, strict=True):
        if several:
            area = _mean_of_defined(classes[:, 0])
            overall[:3] = area, classes[:, 1].sum(), scored.multiclass_log_loss()
        for name, (right, of) in label_counts(scored.confusion(), scored.binary).items():
            overall[_NAMES.index(name)] = right / of if of else np.nan
    return figures


def without_optimism(apparent: Floats, trained: Floats, tested: Floats) -> Floats:
    """From each resample's figures on its own rows, and on the original rows."""
    optimism = trained - tested
    # A penalised fit to a nearly separated resample has a huge slope on its own rows, which would
    # swamp the mean, so slopes are corrected in proportion. Unpenalised slopes are 1 in any case.
    optimism[..., _SLOPE] *= apparent[:, _SLOPE] / trained[..., _SLOPE]
    return apparent - _mean_of_defined(optimism)


def _mean_of_defined(figures: Floats) -> Floats:
    """Over the first axis. NaN unless half are defined: fewer would be a biased few."""
    defined = np.isfinite(figures)
    counts = defined.sum(axis=0)
    means = np.where(defined, figures, 0.0).sum(axis=0) / np.maximum(counts, 1)
    return np.where(2 * counts >= len(figures), means, np.nan)


def as_corrected(figures: Floats, classes: Sequence[str]) -> Corrected:
    """From one set's figures. A correction can overshoot the range of a figure."""
    figures[:, _SHARES] = figures[:, _SHARES].clip(0, 1)
    figures[:, _LOSSES] = figures[:, _LOSSES].clip(0)
    overall, *others = (dict(zip(_NAMES, map(finite, row), strict=True)) for row in figures)
    return Corrected.model_validate(
        {**overall, "per_class": dict(zip(classes, others, strict=False))}
    )
