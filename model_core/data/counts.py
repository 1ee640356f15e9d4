"""A table whose rows each stand for a number of patients."""

import numpy as np

from model_core.data.cells import read_cells
from model_core.data.table import Table, check_size
from model_core.limits import MAX_ROWS
from model_core.values.vocabulary import Vocabulary


def one_row_each(table: Table, name: str) -> Table:
    """The table with a row for each patient that the column `name` counts."""
    counts = read_cells(table, name, Vocabulary({}))
    is_count = np.isfinite(counts) & (counts >= 0) & (counts == np.floor(counts))
    if not is_count.all() or not counts.any():
        message = (
            f"`{name}` counts patients, so it needs whole numbers from 0 up, not all of them 0."
        )
        faulty = np.flatnonzero(~is_count if counts.any() else is_count)
        raise table.refusal("invalid_count", name, message, faulty)
    check_size(int(np.minimum(counts, MAX_ROWS + 1).sum()), len(table.columns), "counts")
    return table.take(np.repeat(np.arange(len(counts)), counts.astype(np.intp)))
