"""The remedies that several refusals and notices share."""

from collections.abc import Iterable
from itertools import islice

from model_core.errors import Remedy

IMPUTE = Remedy("Fill the gaps in", {"missing": "impute"})
IMPUTE_MULTIPLY = Remedy("Estimate the gaps from the other inputs", {"missing": "multiple"})


def exclude(*columns: str) -> Remedy:
    label = f"Leave out `{columns[0]}`" if len(columns) == 1 else "Leave these columns out"
    return Remedy(label, {"exclude": list(columns)})


def accept(column: str, label: str) -> Remedy:
    return Remedy(label, {"accept": [column]})


def categorical(column: str) -> Remedy:
    return Remedy(f"Read `{column}` as categories", {"categorical": [column]})


def sheets(numbers: Iterable[int]) -> list[Remedy]:
    return [Remedy(f"Read sheet {number}", {"sheet": number}) for number in islice(numbers, 10)]


def declare(column: str, label: str, **declared: object) -> Remedy:
    return Remedy(label, {"inputs": {column: declared}})
