"""How a table would be read for training, without training."""

from typing import Literal

import numpy as np

from model_core.data.column_roles import ColumnRoles
from model_core.data.columns import Column
from model_core.data.notices import column_notices, value_notices
from model_core.data.preview_records import ColumnPreview, Preview, PreviewProblem
from model_core.data.table import Table
from model_core.data.training_data import (
    build_dataset,
    build_inputs,
    choose_rows,
    read_roles,
    require_usable,
)
from model_core.options import TrainOptions
from model_core.terms.plan import plan_terms
from model_core.values.levels import level_text

_FEW_VALUES = 12
_PROBLEMS_PER_ERROR = 10


def preview(table: Table, options: TrainOptions) -> Preview:
    """`options.target` may be "". What would make training refuse is listed, not raised."""
    roles = read_roles(table, options)
    columns = _columns(roles)
    rows = choose_rows(roles)
    flow, notices, terms = rows.flow(), [*column_notices(roles), *rows.notices()], None
    readable = all(column.reason != "unreadable" for column in roles.left_out)
    if roles.predictors or readable:
        with roles.collecting_errors():
            if roles.target:
                dataset = build_dataset(roles, roles.target, rows)
                inputs, values = dataset.inputs, dataset.values
                flow, notices = dataset.flow, list(dataset.notices)
                options.method(dataset.sample.classes)
            else:
                require_usable(roles, rows)
                inputs, values = build_inputs(roles, rows, None)
                notices += value_notices(roles, inputs, values, None)
            if readable:
                terms = len(plan_terms(inputs, values, None, options))
    return Preview(
        file=table.reading,
        columns=columns,
        classes=roles.target.outcome.classes if roles.target else (),
        data=flow,
        terms=terms,
        notices=notices,
        problems=[
            PreviewProblem(p.field, p.message, p.index, p.row, p.remedies, code=error.code)
            for error in roles.all_errors()
            for p in error.problems[:_PROBLEMS_PER_ERROR]
        ],
    )


def _columns(roles: ColumnRoles) -> list[ColumnPreview]:
    read = {column.name: _describe(column, "predictor") for column in roles.predictors}
    if target := roles.target_column:
        read[target.name] = _describe(target, "outcome")
    reasons = {column.name: column.reason for column in roles.left_out}
    reasons |= dict.fromkeys(roles.for_the_study, "design")
    return [
        read.get(name)
        or ColumnPreview(
            name=name,
            role="outcome" if name == roles.target_name else "left_out",
            reason=None if name == roles.target_name else reasons.get(name, "not_selected"),
            missing=(series.fill_nan(None) if series.dtype.is_float() else series).null_count(),
        )
        for name, series in roles.table.columns.items()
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
