"""From a table and the user's options to a dataset that is ready to fit."""

from itertools import chain, compress, zip_longest

import numpy as np

from model_core.arrays import Floats, Mask
from model_core.data import remedies
from model_core.data.column_roles import ColumnRoles
from model_core.data.dataset import Dataset, Partition
from model_core.data.doubts.review import review
from model_core.data.groupings import read_partition, read_subgroups
from model_core.data.horizon import censoring_notices
from model_core.data.notices import column_notices, value_notices
from model_core.data.row_filter import RowFilter, used_levels
from model_core.data.summaries import describe_input, without_implausible
from model_core.data.table import Table
from model_core.data.target import Target
from model_core.errors import InvalidInput, LimitExceeded, Problem, Remedy
from model_core.limits import MAX_CELLS
from model_core.model.inputs import Input
from model_core.options import TrainOptions
from model_core.parallel import map_columns
from model_core.sample.sample import Sample
from model_core.scoring.imputer import Imputer


def prepare_training(table: Table, options: TrainOptions) -> Dataset:
    if not options.target:
        raise InvalidInput.about("target", "invalid_option", "Set `target` to the outcome column.")
    roles = read_roles(table, options)
    if errors := roles.all_errors():
        raise _together(errors)
    assert roles.target
    return build_dataset(roles, roles.target, choose_rows(roles))


def read_roles(table: Table, options: TrainOptions) -> ColumnRoles:
    roles = ColumnRoles(table, options)
    with roles.collecting_errors():
        review(roles)
    return roles


def _together(errors: list[InvalidInput]) -> InvalidInput:
    """The first error, with faults of all of them, so that the user can mend several at once."""
    first, *others = errors
    in_turn = chain.from_iterable(zip_longest(*(error.problems for error in errors)))
    more = " See `errors` for the other faults." if others else ""
    return type(first)(first.code, first.message + more, filter(None, in_turn))


def choose_rows(roles: ColumnRoles) -> RowFilter:
    rows = RowFilter(roles.table)
    if target := roles.target_column:
        rows.drop("missing_outcome", target.name, rows.note_missing(target.name, target.values))
    roles.design.drop_unusable(rows)
    gaps = map_columns(lambda c: np.isnan(c.values.min()), roles.predictors, len(rows.keep))
    for column in compress(roles.predictors, gaps):
        missing = rows.note_missing(column.name, column.values)
        if roles.options.missing == "drop":
            rows.drop("missing_input", column.name, missing)
    for name, far in roles.set_aside.items():
        rows.drop("out_of_range", name, far)
    for column in roles.predictors:
        declared = roles.declaration(column.name)
        if declared.min is not None:
            rows.drop("out_of_range", column.name, column.values < declared.min)
        if declared.max is not None:
            rows.drop("out_of_range", column.name, column.values > declared.max)
    return rows


def build_dataset(roles: ColumnRoles, target: Target, rows: RowFilter) -> Dataset:
    if np.count_nonzero(rows.keep) * len(target.outcome.classes) > MAX_CELLS:
        message = (
            f"Rows times classes may be at most {MAX_CELLS:,}. Merge classes, or send fewer rows."
        )
        raise LimitExceeded.about("target", "too_many_cells", message)
    require_usable(roles, rows)
    sample = _sample(roles, target, rows)
    inputs, values = build_inputs(roles, rows, sample.population_weights)
    outcome = target.outcome.model_copy(update={"follow_up": roles.design.follow_up})
    choices = _against_loss(rows)
    notices = (
        *column_notices(roles),
        *roles.design.notices(outcome, sample),
        *censoring_notices(inputs, values, sample),
        *rows.notices(*choices),
        *rows.selection_notices(target.outcome, target.classes, *choices),
        *rows.count_imputed([spec.name for spec in inputs], values),
        *value_notices(roles, inputs, values, sample.y),
    )
    return Dataset(
        inputs=inputs,
        outcome=outcome,
        values=values,
        sample=sample,
        rows=roles.table.rows[rows.keep],
        from_file=roles.table.from_file,
        flow=rows.flow_into(sample, outcome, roles.design.design),
        notices=notices,
        subgroups=read_subgroups(roles.table, roles.options.subgroups, roles.declared, rows.keep),
        partition=_partition(roles, rows.keep),
    )


def _partition(roles: ColumnRoles, keep: Mask) -> Partition | None:
    if not (name := roles.validate_by):
        return None
    as_levels = roles.is_categorical(name)
    return read_partition(roles.table, name, roles.declaration(name), keep, as_levels=as_levels)


def require_usable(roles: ColumnRoles, rows: RowFilter) -> None:
    if not roles.predictors:
        message = (
            "The table has no column to predict from. A preview shows why each was left out; "
            "name one in `features` to use it."
        )
        raise InvalidInput.about("features", "no_predictors", message)
    _refuse_heavy_loss(roles, rows)
    if not rows.keep.any():
        raise InvalidInput.about("file", "no_rows", f"No row can be used: {rows.account()}.")


def build_inputs(
    roles: ColumnRoles, rows: RowFilter, weights: Floats | None
) -> tuple[tuple[Input, ...], Floats]:
    """The inputs and their values."""
    predictors, values = roles.predictors, _value_matrix(roles, rows.keep)

    def describe(position: int) -> Input:
        column, cells = predictors[position], values[position]
        if column.name in rows.missing and np.isnan(cells).all():
            message = f"`{column.name}` has no values in the usable rows. Name it in `exclude`."
            raise InvalidInput.about(
                column.name, "empty_column", message, remedies.exclude(column.name)
            )
        levels = column.levels
        if column.type == "category" and rows.dropped:
            cells[:], levels = used_levels(cells, levels)
        declared = roles.declaration(column.name)
        spec = describe_input(column.name, column.type, cells, levels, declared, weights)
        if spec.observed and (implausible := roles.implausible.get(column.name)) is not None:
            return without_implausible(spec, cells[~implausible[rows.keep]])
        return spec

    inputs = tuple(map_columns(describe, range(len(values)), values.shape[1]))
    if roles.options.missing != "drop":
        inputs = Imputer.fit(inputs, values, weights, range(len(inputs))).stored_in(inputs)
    return inputs, values


def _against_loss(rows: RowFilter) -> list[Remedy]:
    return [remedies.IMPUTE, remedies.IMPUTE_MULTIPLY] if "missing_input" in rows.dropped else []


def _refuse_heavy_loss(roles: ColumnRoles, rows: RowFilter) -> None:
    unwanted = sum(rows.dropped.get(cause, 0) for cause in ("missing_outcome", "no_weight"))
    if 2 * rows.count(rows.keep) >= (with_outcome := rows.rows_read - unwanted):
        return
    remedy = 'Name the emptiest columns in `exclude`, or set `missing` to "multiple" or "impute".'
    if rows.dropped.get("out_of_range", 0) > rows.dropped.get("missing_input", 0):
        remedy = "Check the units, and the `min` and `max` in `inputs`."
    message = f"Over half of the {rows.rows_read:,} rows would be lost: {rows.account()}. {remedy}"
    choices = (remedies.IMPUTE,) if 2 * rows.dropped.get("out_of_range", 0) < with_outcome else ()
    problems = [
        Problem(name, f"`{name}` is missing in {count:,} rows. {remedy}", remedies=choices)
        for name, count in sorted(rows.missing.items(), key=lambda item: -item[1])
        if name != roles.target_name
    ]
    raise InvalidInput("too_many_missing", message, problems or [Problem("inputs", message)])


def _value_matrix(roles: ColumnRoles, keep: Mask) -> Floats:
    """The used rows of the predictors, with no copy if the table's own matrix holds just those."""
    columns, matrix = [column.values for column in roles.predictors], roles.table.matrix
    if matrix is not None and matrix.shape[1] == len(keep) and keep.all():
        starts, wanted = ([row.ctypes.data for row in rows] for rows in (matrix, columns))
        first = starts.index(wanted[0]) if wanted[0] in starts else 0
        if starts[run := slice(first, first + len(columns))] == wanted:
            return matrix[run]
    used = np.flatnonzero(keep)
    values = np.empty((len(columns), len(used)))
    # With mode "raise", numpy would buffer each column.
    map_columns(
        lambda i: columns[i].take(used, 0, values[i], "clip"), range(len(values)), len(used)
    )
    return values


def _sample(roles: ColumnRoles, target: Target, rows: RowFilter) -> Sample:
    outcome = target.outcome
    sample = roles.design.sample(outcome.target, outcome, target.classes, rows.keep)
    if sample.censoring and not sample.class_totals().all():
        message = (
            f"A class of `{outcome.target}` has no rows by the horizon. Check that the horizon is "
            "in the time column's unit, or lengthen it."
        )
        raise InvalidInput.about("follow_up.horizon", "one_class", message)
    if not sample.class_totals().all():
        message = (
            f"A class of `{target.outcome.target}` has no rows left, after leaving out "
            f'{rows.account()}. Name such columns in `exclude`, or set `missing` to "impute".'
        )
        raise InvalidInput.about("target", "one_class", message, *_against_loss(rows))
    return sample
