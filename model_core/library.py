"""The table-level calls, for the service and for programs that run without it."""

from collections.abc import Sequence
from typing import Any

from model_core.data.scoring_data import prepare_evaluation
from model_core.data.table import Table
from model_core.data.training_data import prepare_training
from model_core.model.evidence import Evaluation
from model_core.model.model import Model
from model_core.model.parsing import parse_object
from model_core.options import TrainOptions
from model_core.training import recalibration
from model_core.training.pipeline import train_dataset
from model_core.validation import external
from model_core.values.python_values import Records, plain


def train(data: Table | Records, target: str, **options: Any) -> Model:
    """From rows, columns or a frame. `options` are those of `/train`, with `l2` for `lambda`."""
    checked = parse_object(TrainOptions, plain({"target": target, **options}), "invalid_option")
    return train_dataset(prepare_training(Table.of(data), checked), checked)


def evaluate(model: Model, data: Table | Records, subgroups: Sequence[str] = ()) -> Evaluation:
    return external.evaluate(model, prepare_evaluation(Table.of(data), model, subgroups))


def recalibrate(
    model: Model, data: Table | Records, method: recalibration.Update = "auto"
) -> Model:
    return recalibration.recalibrate(model, prepare_evaluation(Table.of(data), model), method)
