"""A table whose rows each stand for a number of patients."""

from dataclasses import replace

import numpy as np

from model_core.data.cells import read_cells
from model_core.data.table import Table, check_size
from model_core.errors import LimitExceeded
from model_core.limits import MAX_COUNTED
from model_core.values.vocabulary import Vocabulary

_MOST_ROWS = 20_000


def with_counts(table: Table, name: str, *, row_for_each: bool) -> Table:
    """Rows are repeated, so that the checks on columns and levels see patients.

    Past `_MOST_ROWS`, each copy stands for several patients, unless there must be a `row_for_each`.
    """
    counts = read_cells(table, name, Vocabulary({}))
    is_count = np.isfinite(counts) & (counts >= 0) & (counts == np.floor(counts))
    if not is_count.all() or not counts.any():
        message = (
            f"`{name}` counts patients, so it needs whole numbers from 0 up, not all of them 0."
        )
        faulty = np.flatnonzero(~is_count if counts.any() else is_count)
        raise table.refusal("invalid_count", name, message, faulty)
    if (total := np.minimum(counts, 2 * MAX_COUNTED).sum()) > MAX_COUNTED:
        message = f"`{name}` may count at most {MAX_COUNTED:,} patients. Is it a sampling weight?"
        raise LimitExceeded.about("counts", "too_many_rows", message)
    most = total if row_for_each or total <= _MOST_ROWS else max(_MOST_ROWS // len(counts), 1)
    copies = np.minimum(counts, most).astype(np.intp)
    check_size(int(copies.sum()), len(table.columns), "counts")
    source = np.repeat(np.arange(len(counts)), copies)
    turn = np.arange(len(source)) - (copies.cumsum() - copies)[source]
    each = (counts[source] + turn) // copies[source]
    return replace(table.take(source), counts=None if each.max() == 1 else each)
