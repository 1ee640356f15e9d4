"""Errors about some cells or rows of a table."""

from dataclasses import dataclass

import numpy as np

from model_core.arrays import Ints
from model_core.errors import MAX_PROBLEMS, InvalidInput, Problem, Remedy


@dataclass(frozen=True)
class Fault:
    """Cells with no usable value. They matter only where their column is used."""

    code: str
    column: str | None  # None: the whole row
    message: str
    rows: Ints  # as in `Table.rows`


def cell_error(
    code: str, field: str, message: str, places: Ints, *remedies: Remedy, in_file: bool
) -> InvalidInput:
    first = places[:MAX_PROBLEMS].tolist()
    problems = [Problem.at(field, message, place, *remedies, in_file=in_file) for place in first]
    return InvalidInput(code, f"{message} See {some_rows(places, in_file=in_file)}.", problems)


def some_rows(places: Ints, *, in_file: bool) -> str:
    more = f" and {len(places) - 5:,} more" if len(places) > 5 else ""
    return f"{'row' if in_file else 'index'} {', '.join(map(str, places[:5].tolist()))}{more}"


def are_too_many(faulty: int, rows: int) -> bool:
    """So many faulty rows mean that the file is misread, and keeping them only takes memory."""
    return faulty > max(MAX_PROBLEMS, rows / 2)


def row_error(faults: list[Fault]) -> InvalidInput:
    """For a file whose rows must all be whole."""
    problems = [
        Problem("file", fault.message, row=row)
        for fault in faults
        for row in fault.rows[:MAX_PROBLEMS].tolist()
    ]
    problems.sort(key=lambda problem: problem.row or 0)
    where = some_rows(np.unique(np.concatenate([fault.rows for fault in faults])), in_file=True)
    return InvalidInput(faults[0].code, f"{problems[0].message} See {where}.", problems)
