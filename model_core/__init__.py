"""Logistic-regression risk models: arrays and tables in, models out.

Each name is imported on first use, so a program that only predicts never loads polars.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from model_core.errors import InvalidInput as InvalidInput
    from model_core.errors import RiskserveError as RiskserveError
    from model_core.files.model_file import load as load
    from model_core.files.model_file import save as save
    from model_core.fitting import Fit as Fit
    from model_core.fitting import fit as fit
    from model_core.library import evaluate as evaluate
    from model_core.library import recalibrate as recalibrate
    from model_core.library import train as train
    from model_core.model.model import Model as Model
    from model_core.scoring.predictor import Predictor as Predictor
    from model_core.scoring.predictor import predict as predict

_HOMES = {
    "Fit": "fitting",
    "InvalidInput": "errors",
    "Model": "model.model",
    "Predictor": "scoring.predictor",
    "RiskserveError": "errors",
    "evaluate": "library",
    "fit": "fitting",
    "load": "files.model_file",
    "predict": "scoring.predictor",
    "recalibrate": "library",
    "save": "files.model_file",
    "train": "library",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'model_core' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"model_core.{_HOMES[name]}"), name)
        return value
