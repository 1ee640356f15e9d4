"""A table read for a model that already exists, and scored."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import polars as pl

from model_core.data.cells import percentages, read_cells
from model_core.data.faults import Fault
from model_core.data.table import Table
from model_core.errors import InvalidInput, Problem
from model_core.parallel import map_columns
from model_core.scoring.predictor import Predictions, Predictor
from model_core.scoring.rules import Finding
from model_core.values.names import listing


def score_table(
    table: Table,
    predictor: Predictor,
    threshold: float | None = None,
    columns: Sequence[str] | None = None,
) -> Predictions:
    """Every row is scored or has an error. `columns` hold the inputs, by default by name."""
    inputs, names = predictor.model.inputs, locate(table, columns or list(predictor.reader.names))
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


def locate(table: Table, wanted: Sequence[str]) -> list[str]:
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
