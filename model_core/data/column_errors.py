"""Why a column cannot be a predictor as it is, and what to do about it."""

import numpy as np

from model_core.arrays import Mask
from model_core.data import remedies
from model_core.data.cells import percentages
from model_core.data.table import Table
from model_core.errors import InvalidInput, LimitExceeded
from model_core.limits import MAX_TERMS

_FEW_LEVELS = 12


def not_numbers(table: Table, name: str, faulty: Mask) -> InvalidInput:
    if fault := percentages(table, name, faulty):
        in_percent = remedies.declare(name, "Read 90% as 90", unit="%")
        return table.fault_error(fault, in_percent, remedies.exclude(name))
    message = (
        f"`{name}` holds numbers, but some cells are not a plain number (such as a limit with <, "
        "brackets, two readings, a unit or a word). Correct them or list them in "
        f"`inputs.{name}.missing_values`; or name the column in `categorical` or `exclude`."
    )
    as_levels = (
        [remedies.categorical(name)] if table.columns[name].n_unique() <= _FEW_LEVELS else []
    )
    rows = np.flatnonzero(faulty)
    return table.refusal("mixed_column", name, message, rows, *as_levels, remedies.exclude(name))


def stray_cells(table: Table, name: str, faulty: Mask) -> InvalidInput:
    message = (
        f"`{name}` has a cell unlike the others that reads as a name, an identifier or a note, "
        "and would be stored in the model. Correct it or empty it. If it is a real level, "
        "shorten it to one word in lower case."
    )
    return table.refusal(
        "stray_cell", name, message, np.flatnonzero(faulty), remedies.exclude(name)
    )


def identifying(name: str) -> InvalidInput:
    message = (
        f"`{name}` cannot be read as a category: its values look like names, identifiers, dates "
        "or notes, and would be stored in the model. Group them into a few levels in a new "
        "column, or choose another."
    )
    return InvalidInput.about(name, "identifying_column", message, remedies.exclude(name))


def check_level_count(name: str, count: int) -> None:
    if count > MAX_TERMS:
        message = f"`{name}` has over {MAX_TERMS:,} levels. Group them, or name it in `exclude`."
        raise LimitExceeded.about(name, "too_many_terms", message, remedies.exclude(name))


def digits_lost(name: str) -> InvalidInput:
    message = (
        f"`{name}` holds codes of over 15 digits as decimal numbers, which lose their last digits. "
        "Export the column as text."
    )
    return InvalidInput.about(name, "invalid_cell", message, remedies.exclude(name))
