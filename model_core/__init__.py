"""Logistic-regression risk models: arrays and tables in, models out.

Each name is imported on first use, so a program that only predicts never loads polars.
"""

import os
from typing import TYPE_CHECKING

from model_core.lazy import lazy_names
from model_core.limits import thread_cap

# polars and BLAS size their own pools, once, as they are imported.
if _cap := thread_cap():
    for _pool in ("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(_pool, str(min(_cap, os.cpu_count() or 1)))

if TYPE_CHECKING:
    from model_core.errors import FitFailed as FitFailed
    from model_core.errors import InvalidInput as InvalidInput
    from model_core.errors import LimitExceeded as LimitExceeded
    from model_core.errors import RiskserveError as RiskserveError
    from model_core.files.model_file import load as load
    from model_core.files.model_file import save as save
    from model_core.fitting import Fit as Fit
    from model_core.fitting import firth_profile_intervals as firth_profile_intervals
    from model_core.fitting import fit as fit
    from model_core.library import compare as compare
    from model_core.library import evaluate as evaluate
    from model_core.library import recalibrate as recalibrate
    from model_core.library import train as train
    from model_core.model.model import Model as Model
    from model_core.scoring.points import points_score as points_score
    from model_core.scoring.predictor import Predictor as Predictor
    from model_core.scoring.predictor import predict as predict
else:
    __getattr__, __all__ = lazy_names(
        __name__,
        {
            "model_core.errors": "FitFailed InvalidInput LimitExceeded RiskserveError",
            "model_core.files.model_file": "load save",
            "model_core.fitting": "Fit firth_profile_intervals fit",
            "model_core.library": "compare evaluate recalibrate train",
            "model_core.scoring.points": "points_score",
            "model_core.model.model": "Model",
            "model_core.scoring.predictor": "Predictor predict",
        },
    )
