"""Every error that riskserve raises on purpose.

    RiskserveError
    └── InvalidInput        the request, file or model cannot be used as it is
        ├── LimitExceeded   it is past a stated limit
        └── FitFailed       the data and options have no usable fit

Messages say what is allowed and how to mend it. They never repeat a patient's values.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

MAX_PROBLEMS = 50


@dataclass(frozen=True, slots=True)
class Remedy:
    """Options that settle a fault once they are deep-merged into the request, with lists joined."""

    label: str
    options: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Problem:
    """One fault, at `index` (from 0) of a JSON list or `row` (as a spreadsheet shows it)."""

    field: str
    message: str
    index: int | None = None
    row: int | None = None
    remedies: tuple[Remedy, ...] = ()  # the likeliest first

    @classmethod
    def at(cls, field: str, message: str, place: int, *remedies: Remedy, in_file: bool) -> Problem:
        index, row = (None, place) if in_file else (place, None)
        return cls(field, message, index, row, remedies)


class RiskserveError(Exception):
    """An error with a stable `code` and the first `MAX_PROBLEMS` faults behind it."""

    def __init__(self, code: str, message: str, problems: Iterable[Problem] = ()) -> None:
        self.code = code
        self.message = message
        self.problems = tuple(islice(problems, MAX_PROBLEMS))
        super().__init__(code, message, self.problems)  # so that it crosses between processes

    def __str__(self) -> str:
        return self.message


class InvalidInput(RiskserveError):
    @classmethod
    def about(cls, field: str, code: str, message: str, *remedies: Remedy) -> InvalidInput:
        """An error with one fault, in one option or column."""
        return cls(code, message, [Problem(field, message, remedies=remedies)])


class LimitExceeded(InvalidInput):
    pass


class FitFailed(InvalidInput):
    pass
