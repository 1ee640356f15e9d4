"""A table read for a model that already exists: to score it, or to check the model against it."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from model_core.arrays import Floats, Mask
from model_core.data.cells import read_cells
from model_core.data.dataset import Dataset
from model_core.data.row_filter import RowFilter, read_subgroups
from model_core.data.table import Table
from model_core.errors import InvalidInput, Problem
from model_core.model.model import Model
from model_core.model.outcome import Outcome
from model_core.model.record import Notice
from model_core.parallel import map_columns
from model_core.scoring.predictor import Predictor
from model_core.scoring.rules import Finding
from model_core.values.names import listing


def read_values(table: Table, predictor: Predictor) -> Floats:
    """The value matrix for `Predictor.score`. Columns that the model does not use are ignored."""
    names = _locate(table, list(predictor.reader.names))
    values = np.empty((len(names), len(table.rows)))

    def read(position: int) -> None:
        vocabulary = predictor.reader.vocabularies[position]
        values[position] = read_cells(table, names[position], vocabulary)

    map_columns(read, range(len(names)), len(table.rows))
    return values


def _locate(table: Table, wanted: Sequence[str]) -> list[str]:
    found = [table.names.find(name) for name in wanted]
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
    predictor = Predictor(model)
    values = read_values(table, predictor)
    rows = RowFilter(len(table.rows))
    target = model.outcome.target
    rows.drop("missing_outcome", target, rows.note_missing(target, classes))
    for spec, column in zip(model.inputs, values, strict=True):
        missing = rows.note_missing(spec.name, column)
        if spec.fill is None:
            rows.drop("missing_input", spec.name, missing)

    findings = predictor.score(values).findings
    for error in findings.errors:
        rows.drop(error.cause, error.field, error.rows)
    if not rows.keep.any():
        message = f"No row can be scored: {rows.account()}."
        raise InvalidInput.about("file" if table.from_file else "rows", "no_rows", message)

    sample = table.sample(classes, len(model.outcome.classes), rows.keep)
    declared = {table.names.find(spec.name) or spec.name: spec for spec in model.inputs}
    return Dataset(
        inputs=model.inputs,
        outcome=model.outcome,
        values=values.compress(rows.keep, axis=1) if rows.dropped else values,
        sample=sample,
        rows=table.rows[rows.keep],
        from_file=table.from_file,
        flow=rows.flow(model.outcome, sample),
        notices=(
            *table.notices(),
            *rows.notices(),
            *_count("imputed", "had a missing value imputed", findings.imputed, rows.keep),
            *_count("extrapolated", "lie outside the training range", findings.warnings, rows.keep),
        ),
        subgroups=read_subgroups(table, subgroups, declared, rows.keep),
    )


def _read_outcomes(table: Table, outcome: Outcome) -> Floats:
    (name,) = _locate(table, [outcome.target])
    classes = read_cells(table, name, outcome.vocabulary())
    if (unknown := np.flatnonzero(np.isinf(classes))).size:
        known = listing(list(outcome.positions()))
        message = f"The outcome `{name}` must be one of {known}, or empty."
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
