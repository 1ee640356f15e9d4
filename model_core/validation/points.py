"""What a points score loses by its bands and rounding."""

from dataclasses import replace

import numpy as np

from model_core.data.dataset import Dataset
from model_core.errors import InvalidInput
from model_core.metrics.assessment import group_performance
from model_core.metrics.risk_changes import risk_changes, some_rows
from model_core.metrics.scored import Scored
from model_core.model.evidence import PointsPerformance
from model_core.model.model import Model
from model_core.scoring.points import Points
from model_core.scoring.regression_imputer import imputer_for

_MOST_ROWS = 20_000


def measure_points(model: Model, dataset: Dataset, scored: Scored) -> PointsPerformance | None:
    """None for a model that has no points score. Gaps are filled as the model fills them."""
    try:
        points = Points(model)
    except InvalidInput:
        return None
    rows = some_rows(scored, _MOST_ROWS)
    places = {spec.name: place for place, spec in enumerate(dataset.inputs)}
    values = np.array([dataset.values[places[spec.name], rows] for spec in model.inputs])
    scored, filled = scored.take(rows), imputer_for(model.inputs, model.imputation).apply(values)
    rounded = replace(scored, log_odds=points.log_odds(filled)[None])
    own, exact = group_performance(rounded), group_performance(scored)
    if own.brier is None or not np.isfinite(rounded.log_odds).all():
        return None
    return PointsPerformance(
        **own.model_dump(include=set(PointsPerformance.model_fields)),
        model_auc=exact.auc,
        model_brier=exact.brier,
        auc_lost=None if own.auc is None or exact.auc is None else exact.auc - own.auc,
        **risk_changes(scored, rounded.log_odds[None]),
    )
