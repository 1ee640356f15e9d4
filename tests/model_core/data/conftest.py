import numpy as np
import pytest

from model_core.data.evaluation_data import prepare_evaluation
from model_core.data.table import Table
from model_core.data.training_data import prepare_training
from model_core.options import LabelledOptions, TrainOptions


@pytest.fixture
def table():
    """A table of 120 patients with `age` and `y`, plus columns whose values repeat to fill it."""

    def make(rows=120, **columns):
        rng = np.random.default_rng(0)
        base = {"age": rng.normal(55, 9, rows).round(2), "y": rng.permutation(rows) % 2}
        extra = {k: [v[i % len(v)] for i in range(rows)] for k, v in columns.items()}
        return Table.of(base | extra)

    return make


@pytest.fixture
def prepare():
    return lambda table, **options: prepare_training(table, TrainOptions(target="y", **options))


@pytest.fixture
def prepare_for():
    """The dataset that a model would be evaluated on."""
    return lambda table, model, *more: (
        prepare_evaluation(table, [model], LabelledOptions(), *more)[0].dataset
    )
