"""The table-level calls: rows or columns in, as the service makes them."""

from collections.abc import Mapping, Sequence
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

# A list of `{column: value}`, or `{column: values}`.
Data = Table | list[dict[str, Any]] | Mapping[str, Sequence[Any]]


def train(data: Data, target: str, **options: Any) -> Model:
    """`options` are those of `TrainOptions`; write `l2` for `lambda`."""
    checked = parse_object(TrainOptions, {"target": target, **options}, "invalid_option")
    return train_dataset(prepare_training(_table(data), checked), checked)


def evaluate(model: Model, data: Data, subgroups: Sequence[str] = ()) -> Evaluation:
    return external.evaluate(model, prepare_evaluation(_table(data), model, subgroups))


def recalibrate(model: Model, data: Data, method: recalibration.Method = "auto") -> Model:
    return recalibration.recalibrate(model, prepare_evaluation(_table(data), model), method)


def _table(data: Data) -> Table:
    if isinstance(data, Table):
        return data
    return Table.from_columns(data) if isinstance(data, Mapping) else Table.from_rows(data)
