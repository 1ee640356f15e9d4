"""From a table and the user's options to a dataset that is ready to fit."""

from itertools import chain, compress, zip_longest

import numpy as np

from model_core.arrays import Floats, Ints, Mask
from model_core.data.column_roles import Survey, map_columns
from model_core.data.dataset import Dataset
from model_core.data.notices import column_notices, value_notices
from model_core.data.rows import RowFilter, read_subgroups, used_levels
from model_core.data.summaries import describe_input
from model_core.data.table import Table
from model_core.data.target import Target
from model_core.errors import InvalidInput, Problem
from model_core.model.inputs import Input
from model_core.options import TrainOptions


def prepare_training(table: Table, options: TrainOptions) -> Dataset:
    if not options.target:
        raise InvalidInput.about("target", "invalid_option", "Set `target` to the outcome column.")
    survey = Survey(table, options)
    if survey.errors:
        raise _together(survey.errors)
    assert survey.target
    return build_dataset(survey, survey.target, choose_rows(survey))


def _together(errors: list[InvalidInput]) -> InvalidInput:
    """The first error, with faults of all of them, so that one round can mend several."""
    first, *others = errors
    in_turn = chain.from_iterable(zip_longest(*(error.problems for error in errors)))
    more = " See `errors` for the other faults." if others else ""
    return type(first)(first.code, first.message + more, filter(None, in_turn))


def choose_rows(survey: Survey) -> RowFilter:
    rows = RowFilter(len(survey.table.rows))
    if target := survey.target_column:
        rows.drop("missing_outcome", target.name, rows.note_missing(target.name, target.values))
    gaps = map_columns(lambda c: np.isnan(c.values.min()), survey.predictors, len(rows.keep))
    for column in compress(survey.predictors, gaps):
        missing = rows.note_missing(column.name, column.values)
        if survey.options.missing == "drop":
            rows.drop("missing_input", column.name, missing)
    for column in survey.predictors:
        declared = survey.declaration(column.name)
        if declared.min is not None:
            rows.drop("out_of_range", column.name, column.values < declared.min)
        if declared.max is not None:
            rows.drop("out_of_range", column.name, column.values > declared.max)
    return rows


def build_dataset(survey: Survey, target: Target, rows: RowFilter) -> Dataset:
    inputs, values = build_inputs(survey, rows)
    y = _classes(target, rows)
    return Dataset(
        inputs=inputs,
        outcome=target.outcome,
        values=values,
        y=y,
        rows=survey.table.rows[rows.keep],
        from_file=survey.table.from_file,
        flow=rows.flow(target.outcome, y),
        notices=(*column_notices(survey), *rows.notices(), *value_notices(inputs, values, y)),
        subgroups=read_subgroups(
            survey.table, survey.options.subgroups, survey.declared, rows.keep
        ),
    )


def build_inputs(survey: Survey, rows: RowFilter) -> tuple[tuple[Input, ...], Floats]:
    """The inputs and their values. The survey's columns are overwritten."""
    if not survey.predictors:
        message = (
            "The table has no column to predict from. A preview shows why each was left out; "
            "name one in `features` to use it."
        )
        raise InvalidInput.about("features", "no_predictors", message)
    _refuse_heavy_loss(survey, rows)
    values = _compact(survey, rows.keep)

    def describe(position: int) -> Input:
        column, cells = survey.predictors[position], values[position]
        if column.name in rows.missing and np.isnan(cells).all():
            message = f"`{column.name}` has no values in the usable rows. Name it in `exclude`."
            raise InvalidInput.about(column.name, "empty_column", message)
        levels = column.levels
        if column.type == "category" and rows.dropped:
            cells[:], levels = used_levels(cells, levels)
        declared, impute = survey.declaration(column.name), survey.options.missing == "impute"
        return describe_input(column.name, column.type, cells, levels, declared, impute=impute)

    return tuple(map_columns(describe, range(len(values)), values.shape[1])), values


def _refuse_heavy_loss(survey: Survey, rows: RowFilter) -> None:
    with_outcome = len(rows.keep) - rows.dropped.get("missing_outcome", 0)
    if 2 * np.count_nonzero(rows.keep) >= with_outcome:
        return
    remedy = 'Name the emptiest columns in `exclude`, or set `missing` to "impute".'
    if rows.dropped.get("out_of_range", 0) > rows.dropped.get("missing_input", 0):
        remedy = "Check the units, and the `min` and `max` in `inputs`."
    message = f"Over half of the {len(rows.keep):,} rows would be lost: {rows.account()}. {remedy}"
    problems = [
        Problem(name, f"`{name}` is missing in {count:,} rows. {remedy}")
        for name, count in sorted(rows.missing.items(), key=lambda item: -item[1])
        if name != survey.target_name
    ]
    raise InvalidInput("too_many_missing", message, problems or [Problem("inputs", message)])


def _compact(survey: Survey, keep: Mask) -> Floats:
    """The used rows of the predictors as one matrix, with no copy if they already form one."""
    columns = [column.values for column in survey.predictors]
    shape = len(columns), int(np.count_nonzero(keep))
    if keep.all():
        for matrix in (survey.table.matrix, survey.matrix):
            if matrix is not None and (run := _run_of_rows(matrix, columns)) is not None:
                return run
    values = survey.matrix.reshape(-1)[: shape[0] * shape[1]].reshape(shape)
    used = np.flatnonzero(keep)

    def move(position: int) -> None:
        columns[position].take(used, out=values[position], mode="clip")  # "raise" would buffer

    # Columns in the survey's own memory move to its front first, and in order, to spare the rest.
    own = [i for i, column in enumerate(columns) if np.may_share_memory(column, survey.matrix)]
    for position in own:
        move(position)
    map_columns(move, sorted(set(range(len(columns))).difference(own)), len(keep))
    return values


def _run_of_rows(matrix: Floats, columns: list[Floats]) -> Floats | None:
    """The rows of `matrix` that `columns` are views of, if they are neighbours and in order."""
    starts, wanted = ([row.ctypes.data for row in rows] for rows in (matrix, columns))
    first = starts.index(wanted[0]) if wanted[0] in starts else 0
    run = slice(first, first + len(columns))
    return matrix[run] if starts[run] == wanted and matrix.shape[1] == len(columns[0]) else None


def _classes(target: Target, rows: RowFilter) -> Ints:
    y = target.classes[rows.keep].astype(np.intp)
    if not np.bincount(y, minlength=len(target.outcome.classes)).all():
        message = (
            f"A class of `{target.outcome.target}` has no rows left, after leaving out "
            f'{rows.account()}. Name such columns in `exclude`, or set `missing` to "impute".'
        )
        raise InvalidInput.about("target", "one_class", message)
    return y
