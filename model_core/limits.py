"""The largest job that riskserve accepts, and the operator's cap on threads."""

import os

MAX_ROWS = 10_000_000
MAX_COUNTED = 10_000_000_000  # patients, in a column of `counts`
MAX_COLUMNS = 10_000
MAX_TERMS = 2_000
MAX_CLASSES = 100
MAX_DEGREE = 20
# Numbers, and levels beyond each input's first.
MAX_IMPUTATION_VARIABLES = 200
MAX_COMPARED = 6
# Rows x terms (or x columns, or x classes): 2 GB as float64. Training needs about three times that.
MAX_CELLS = 250_000_000
# A file's size, as sent and after unpacking.
MAX_FILE_BYTES = 1 << 30
# The rectangle that a workbook's sheet spans. Reading one takes about 80 bytes a cell.
MAX_SHEET_CELLS = 40_000_000
# Beyond this no measurement is real, and a sum of terms could overflow.
LARGEST_VALUE = 1e100


def thread_cap() -> int | None:
    """`RISKSERVE_THREADS`: None if it is not set, and 0 if it is not a whole number."""
    if not (text := os.environ.get("RISKSERVE_THREADS")):
        return None
    return int(text) if text.strip().isdecimal() else 0
