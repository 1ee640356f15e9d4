"""How a table would be read for training, without training."""

from typing import Literal

import numpy as np

from model_core.data.column_roles import Survey
from model_core.data.columns import Column
from model_core.data.notices import column_notices, value_notices
from model_core.data.preview_records import ColumnPreview, Preview, PreviewProblem
from model_core.data.table import Table
from model_core.data.training_data import build_dataset, build_inputs, choose_rows
from model_core.options import TrainOptions
from model_core.terms.plan import plan_terms
from model_core.training.procedure import choose_kind
from model_core.values.levels import level_text

_FEW_VALUES = 12
_PROBLEMS_PER_ERROR = 10


def preview(table: Table, options: TrainOptions) -> Preview:
    """`options.target` may be "". What would make training refuse is listed, not raised."""
    survey = Survey(table, options)
    columns = _columns(survey)
    rows = choose_rows(survey)
    flow, notices, terms = rows.flow(), [*column_notices(survey), *rows.notices()], None
    readable = all(column.reason != "unreadable" for column in survey.left_out)
    if survey.predictors or readable:
        with survey.collecting_errors():
            if survey.target:
                dataset = build_dataset(survey, survey.target, rows)
                inputs, values = dataset.inputs, dataset.values
                flow, notices = dataset.flow, list(dataset.notices)
                choose_kind(options, len(dataset.outcome.classes))
            else:
                inputs, values = build_inputs(survey, rows)
                notices += value_notices(inputs, values, None)
            if readable:
                terms = len(plan_terms(inputs, values, options))
    return Preview(
        file=table.reading,
        columns=columns,
        classes=survey.target.outcome.classes if survey.target else (),
        data=flow,
        terms=terms,
        notices=notices,
        problems=[
            PreviewProblem(
                code=error.code, field=p.field, message=p.message, index=p.index, row=p.row
            )
            for error in survey.errors
            for p in error.problems[:_PROBLEMS_PER_ERROR]
        ],
    )


def _columns(survey: Survey) -> list[ColumnPreview]:
    read = {column.name: _describe(column, "predictor") for column in survey.predictors}
    if target := survey.target_column:
        read[target.name] = _describe(target, "outcome")
    reasons = {column.name: column.reason for column in survey.left_out}
    return [
        read.get(name)
        or ColumnPreview(
            name=name,
            role="outcome" if name == survey.target_name else "left_out",
            reason=None if name == survey.target_name else reasons.get(name, "not_selected"),
            missing=(series.fill_nan(None) if series.dtype.is_float() else series).null_count(),
        )
        for name, series in survey.table.columns.items()
    ]


def _describe(column: Column, role: Literal["predictor", "outcome"]) -> ColumnPreview:
    values, levels = column.values, column.levels
    low = high = None
    if column.type == "number":
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        if len(np.unique(values[:200])) <= _FEW_VALUES + 1:
            distinct = np.unique(values[~np.isnan(values)]).tolist()
            levels = tuple(map(level_text, distinct)) if len(distinct) <= _FEW_VALUES else ()
    return ColumnPreview(
        name=column.name,
        role=role,
        type=column.type,
        levels=levels,
        min=low,
        max=high,
        missing=int(np.count_nonzero(np.isnan(values))),
    )
