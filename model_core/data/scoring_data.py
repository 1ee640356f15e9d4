"""A table read for a model that already exists: to score it, or to check the model against it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
import polars as pl

from model_core.arrays import Floats, Mask
from model_core.data.cells import percentages, read_cells
from model_core.data.dataset import Dataset
from model_core.data.faults import Fault
from model_core.data.row_filter import RowFilter, read_subgroups
from model_core.data.table import Table
from model_core.errors import InvalidInput, Problem
from model_core.model.model import Model
from model_core.model.outcome import Outcome
from model_core.model.record import Notice
from model_core.parallel import map_columns
from model_core.scoring.predictor import Predictions, Predictor
from model_core.scoring.rules import Finding
from model_core.values.names import listing


def score_table(table: Table, predictor: Predictor, threshold: float | None = None) -> Predictions:
    """Every row is scored or has an error. Columns that the model does not use are ignored."""
    inputs, names = predictor.model.inputs, _locate(table, list(predictor.reader.names))
    predictor.check_size(len(table.rows), "file" if table.from_file else "rows")
    values = np.empty((len(names), len(table.rows)))

    def read(position: int) -> list[Finding]:
        spec, name, cells = inputs[position], names[position], values[position]
        cells[:] = read_cells(table, name, predictor.reader.vocabularies[position], spec.suffix())
        faults = table.faults_in(name)
        if not spec.levels and table.columns[name].dtype == pl.String:
            faults += filter(None, [percentages(table, name, np.isinf(cells))])
        return [_finding(table, spec.name, fault) for fault in faults]

    faults = [_finding(table, inputs[0].name, f) for f in table.faults if f.column is None]
    faults += chain.from_iterable(map_columns(read, range(len(names)), len(table.rows)))
    return predictor.score(values, threshold, faults)


def _finding(table: Table, field: str, fault: Fault) -> Finding:
    rows = np.flatnonzero(np.isin(table.rows, fault.rows))
    return Finding(field, "invalid_input", fault.message, rows)


def _locate(table: Table, wanted: Sequence[str]) -> list[str]:
    found = [table.names.find(name) for name in wanted]
    if absent := [name for name, column in zip(wanted, found, strict=True) if column is None]:
        problems = [
            Problem(name, f"The table needs a column `{name}`.{table.hint(name)}")
            for name in absent[:20]
        ]
        message = f"The table has no column for {listing(absent)}.{table.hint(absent[0])}"
        raise InvalidInput("missing_column", message, problems)
    columns = [column for column in found if column is not None]
    for name in columns:
        if not all(table.columns[name].equals(table.columns[o]) for o in table.namesakes(name)):
            raise table.header_clash(name)
    return columns


def prepare_evaluation(table: Table, model: Model, subgroups: Iterable[str] = ()) -> Dataset:
    """The rows that have an outcome and that the model can score, with an account of the rest."""
    classes = _read_outcomes(table, model.outcome)
    predictions = score_table(table, Predictor(model))
    values, findings = predictions.values, predictions.findings
    rows = RowFilter(len(table.rows))
    target = model.outcome.target
    rows.drop("missing_outcome", target, rows.note_missing(target, classes))
    for spec, column in zip(model.inputs, values, strict=True):
        missing = rows.note_missing(spec.name, column)
        if spec.fill is None:
            rows.drop("missing_input", spec.name, missing)

    for error in findings.errors:
        rows.drop(error.cause, error.field, error.rows)
    if not rows.keep.any():
        message = f"No row can be scored: {rows.account()}."
        message += "".join(f" {error.message}" for error in findings.errors[:1])
        raise InvalidInput.about("file" if table.from_file else "rows", "no_rows", message)

    sample = table.sample(classes, len(model.outcome.classes), rows.keep)
    declared = {table.names.find(spec.name) or spec.name: spec for spec in model.inputs}
    values = values.compress(rows.keep, axis=1) if rows.dropped else values
    notices = (
        *table.reading.notices(),
        *rows.notices(),
        *rows.selection_notices(model.outcome, classes),
        *rows.count_imputed([spec.name for spec in model.inputs], values),
        *_extrapolations(findings.warnings, rows.keep),
    )
    return Dataset(
        inputs=model.inputs,
        outcome=model.outcome,
        values=values,
        sample=sample,
        rows=table.rows[rows.keep],
        from_file=table.from_file,
        flow=rows.flow(model.outcome, sample),
        notices=notices,
        subgroups=read_subgroups(table, subgroups, declared, rows.keep),
    )


def _read_outcomes(table: Table, outcome: Outcome) -> Floats:
    (name,) = _locate(table, [outcome.target])
    for fault in table.faults_in(name):
        raise table.fault_error(fault)
    classes = read_cells(table, name, outcome.vocabulary())
    if (unknown := np.flatnonzero(np.isinf(classes))).size:
        known = listing(list(outcome.positions()))
        message = f"The outcome `{name}` must be one of {known}, or empty."
        raise table.refusal("unknown_outcome", name, message, unknown)
    return classes


def _extrapolations(warnings: Sequence[Finding], keep: Mask) -> Iterator[Notice]:
    affected = np.zeros_like(keep)
    columns = []
    for finding in warnings:
        if keep[finding.rows].any():
            affected[finding.rows] = True
            columns.append(finding.field)
    if columns:
        count = np.count_nonzero(affected & keep)
        message = (
            f"{count:,} of the scored rows lie outside the training range, in {listing(columns)}."
        )
        yield Notice(code="extrapolated", message=message, columns=columns)
