"""The table-level calls, for the service and for programs that run without it."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from model_core.data.evaluation_data import Evaluated, prepare_evaluation
from model_core.data.table import Table
from model_core.data.training_data import prepare_training
from model_core.limits import MAX_COMPARED
from model_core.methods import refuse
from model_core.model.comparison import Comparison
from model_core.model.evidence import Evaluation
from model_core.model.model import Model
from model_core.model.parsing import parse_object
from model_core.options import EvaluateOptions, LabelledOptions, TrainOptions
from model_core.training import recalibration
from model_core.training.pipeline import train_dataset
from model_core.validation import comparison, external
from model_core.values.python_values import Records, plain


def train(data: Table | Records, target: str, **options: Any) -> Model:
    """From rows, columns or a frame. `options` are those of `/train`, with `l2` for `lambda`."""
    checked = _checked(TrainOptions, target=target, **options)
    return train_dataset(prepare_training(Table.of(data), checked), checked)


def evaluate(
    model: Model, data: Table | Records, subgroups: Sequence[str] = (), **options: Any
) -> Evaluation:
    """`options` are those of `/evaluate`."""
    checked = _checked(EvaluateOptions, subgroups=subgroups, **options)
    (model,), (evaluated,) = _prepared([model], data, checked)
    return external.evaluate(model, evaluated)


def compare(models: Sequence[Model], data: Table | Records, **options: Any) -> Comparison:
    """On the rows that every model can score. `options` are those of `/evaluate`."""
    if not 2 <= len(models) <= MAX_COMPARED:
        refuse("models", f"must hold 2 to {MAX_COMPARED} models")
    return comparison.compare(*_prepared(models, data, _checked(EvaluateOptions, **options)))


def recalibrate(
    model: Model, data: Table | Records, method: recalibration.Update = "auto", **options: Any
) -> Model:
    """`options` are those of `/recalibrate`."""
    (evaluated,) = prepare_evaluation(Table.of(data), [model], _checked(LabelledOptions, **options))
    return recalibration.recalibrate(model, evaluated, method)


def _checked[Schema: BaseModel](schema: type[Schema], /, **options: Any) -> Schema:
    return parse_object(schema, plain(options), "invalid_option")


def _prepared(
    models: Sequence[Model], data: Table | Records, options: EvaluateOptions
) -> tuple[list[Model], list[Evaluated]]:
    asked = [m.model_copy(update={"threshold": options.threshold or m.threshold}) for m in models]
    return asked, prepare_evaluation(Table.of(data), asked, options, options.subgroups)
