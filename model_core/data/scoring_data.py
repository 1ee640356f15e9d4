"""A table read for a model that already exists: to score it, or to check the model against it."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from model_core.arrays import Floats, Mask
from model_core.data.cells import match_levels, read_numbers
from model_core.data.column_roles import map_columns
from model_core.data.columns import ANSWERS
from model_core.data.dataset import Dataset
from model_core.data.rows import RowFilter, read_subgroups
from model_core.data.table import Table
from model_core.errors import InvalidInput, Problem
from model_core.model.inputs import MISSING, Input
from model_core.model.model import Model
from model_core.model.outcome import Outcome
from model_core.model.record import Notice
from model_core.scoring.predictor import Predictor
from model_core.scoring.rules import Finding
from model_core.values.levels import YES_NO_PAIRS
from model_core.values.names import listing


def read_values(table: Table, inputs: Sequence[Input]) -> Floats:
    """The value matrix for `Predictor.score`. Columns that the model does not use are ignored."""
    names = _locate(table, [spec.name for spec in inputs])
    values = np.empty((len(inputs), len(table.rows)))

    def read(position: int) -> None:
        spec, name = inputs[position], names[position]
        if spec.levels:
            values[position] = match_levels(table, name, spec.positions())
        else:
            values[position] = read_numbers(table, name, spec.missing_values)

    map_columns(read, range(len(inputs)), len(table.rows))
    return values


def _locate(table: Table, wanted: Sequence[str]) -> list[str]:
    found = [table.find(name) for name in wanted]
    if absent := [name for name, column in zip(wanted, found, strict=True) if column is None]:
        problems = [
            Problem(name, f"The table needs a column `{name}`.{table.hint(name)}")
            for name in absent[:20]
        ]
        message = f"The table has no column for {listing(absent)}.{table.hint(absent[0])}"
        raise InvalidInput("missing_column", message, problems)
    return [column for column in found if column is not None]


def prepare_evaluation(table: Table, model: Model, subgroups: Iterable[str] = ()) -> Dataset:
    """The rows that have an outcome and that the model can score, with an account of the rest."""
    classes = _read_outcomes(table, model.outcome)
    values = read_values(table, model.inputs)
    rows = RowFilter(len(table.rows))
    target = model.outcome.target
    rows.drop("missing_outcome", target, rows.note_missing(target, classes))
    for spec, column in zip(model.inputs, values, strict=True):
        missing = rows.note_missing(spec.name, column)
        if spec.fill is None:
            rows.drop("missing_input", spec.name, missing)

    findings = Predictor(model).score(values).findings
    for error in findings.errors:
        rows.drop(error.cause, error.field, error.rows)
    # Scoring imputes in place, but a dataset holds only what was recorded.
    by_name = {spec.name: column for spec, column in zip(model.inputs, values, strict=True)}
    for imputed in findings.imputed:
        by_name[imputed.field][imputed.rows] = MISSING
    if not rows.keep.any():
        message = f"No row can be scored: {rows.account()}."
        raise InvalidInput.about("file" if table.from_file else "rows", "no_rows", message)

    y = classes[rows.keep].astype(np.intp)
    declared = {table.find(spec.name) or spec.name: spec for spec in model.inputs}
    return Dataset(
        inputs=model.inputs,
        outcome=model.outcome,
        values=values.compress(rows.keep, axis=1) if rows.dropped else values,
        y=y,
        rows=table.rows[rows.keep],
        from_file=table.from_file,
        flow=rows.flow(model.outcome, y),
        notices=(
            *rows.notices(),
            *_count("imputed", "had a missing value imputed", findings.imputed, rows.keep),
            *_count("extrapolated", "lie outside the training range", findings.warnings, rows.keep),
        ),
        subgroups=read_subgroups(table, subgroups, declared, rows.keep),
    )


def _read_outcomes(table: Table, outcome: Outcome) -> Floats:
    (name,) = _locate(table, [outcome.target])
    positions: dict[str, float] = dict(outcome.positions())
    if (pair := tuple(sorted(positions))) in YES_NO_PAIRS:
        positions = {key: positions[pair[int(answer)]] for key, answer in ANSWERS.items()}
    classes = match_levels(table, name, positions)
    if (unknown := np.flatnonzero(np.isinf(classes))).size:
        known = [value for group in outcome.groups or [outcome.classes] for value in group]
        message = f"The outcome `{name}` must be one of {listing(known)}, or empty."
        raise table.refusal("unknown_outcome", name, message, unknown)
    return classes


def _count(code: str, what: str, findings: Sequence[Finding], keep: Mask) -> Iterator[Notice]:
    affected = np.zeros_like(keep)
    columns = []
    for finding in findings:
        if keep[finding.rows].any():
            affected[finding.rows] = True
            columns.append(finding.field)
    if columns:
        count = np.count_nonzero(affected & keep)
        message = f"{count:,} of the scored rows {what}, in {listing(columns)}."
        yield Notice(code=code, message=message, columns=columns)
