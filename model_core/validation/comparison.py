"""Several models on the same patients: each later one against the first."""

import math
from collections.abc import Sequence

import numpy as np

from model_core.arrays import Floats
from model_core.data.evaluation_data import Evaluated
from model_core.intervals import normal_p_value, wald
from model_core.links import sigmoid
from model_core.metrics.figures import area_parts
from model_core.metrics.scored import Scored
from model_core.model.comparison import ComparedModel, Comparison, Difference, NetBenefitGain
from model_core.model.evidence import Evaluation
from model_core.model.model import Model
from model_core.sample.variance import parts_of_mean, variance
from model_core.validation.external import as_scored, evaluate


def compare(models: Sequence[Model], evaluated: Sequence[Evaluated]) -> Comparison:
    found = list(map(evaluate, models, evaluated, strict=True))
    sample = evaluated[0].dataset.sample
    with np.errstate(all="ignore"):
        first, *later = (
            _parts(scored) for scored in map(as_scored, models, evaluated, strict=True)
        )
        errors = [[math.sqrt(variance(sample, x)) for x in parts - first] for parts in later]
    return Comparison(
        n=sample.size(),
        models=[ComparedModel(**dict(one)) for one in found],
        differences=[_difference(found[0], *pair) for pair in zip(found[1:], errors, strict=True)],
    )


def _parts(scored: Scored) -> Floats:
    """Each row's part in the errors of the AUC and of the Brier score."""
    squares = np.square(scored.own() - sigmoid(scored.log_odds)).sum(axis=0)
    return np.array([area_parts(scored), parts_of_mean(scored.sample, squares)])


def _difference(first: Evaluation, later: Evaluation, errors: list[float]) -> Difference:
    def gain(name: str) -> float | None:
        own, other = getattr(later, name), getattr(first, name)
        return None if own is None or other is None else float(own - other)

    auc, brier, (auc_error, brier_error), p_value = gain("auc"), gain("brier"), errors, None
    if auc is not None and auc_error > 1e-12:
        p_value = normal_p_value(auc / auc_error)
    elif auc is not None and abs(auc) < 1e-12:  # the two rank the patients alike
        p_value = 1.0
    return Difference(
        auc=auc,
        auc_ci95=None if auc is None else wald(auc, auc_error, -1.0, 1.0),
        p_value=p_value,
        brier=brier,
        brier_ci95=None if brier is None else wald(brier, brier_error),
        log_loss=gain("log_loss"),
        net_benefit=[
            NetBenefitGain(threshold=own.threshold, difference=own.model - other.model)
            for own, other in zip(later.net_benefit, first.net_benefit, strict=True)
        ],
    )
