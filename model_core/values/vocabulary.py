"""The one reading of a value. JSON, tensors, files and outcomes all ask a `Vocabulary`.

Values travel as float64: a number is itself, and a level or class is its position. `MISSING` and
`UNREADABLE` mark the other cells.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats
from model_core.values.levels import are_numbers, has_codes, level_key, level_number
from model_core.values.markers import MARKERS
from model_core.values.numbers import parse_number, plain_number
from model_core.values.python_values import plain

MISSING = math.nan
UNREADABLE = math.inf

Cells = Sequence[Any] | NDArray[Any]

_NUMBERS = frozenset({int, float})
_BOOLEANS = frozenset({bool, np.bool_})


class Vocabulary:
    def __init__(
        self,
        positions: Mapping[str, int],
        missing_values: Collection[str | float] = (),
        markers: Collection[str] = MARKERS,
    ) -> None:
        """`positions` is by spelling. Without any, every number is accepted as itself."""
        self._has_levels = bool(positions)
        self._by_key = dict.fromkeys(markers, MISSING)
        self._by_key |= {level_key(level): float(place) for level, place in positions.items()}
        for key in map(level_key, missing_values):
            self._by_key[key] = MISSING
            if (code := parse_number(key)) is not None:
                self._by_key[level_key(code)] = MISSING
        # What the numbers that are a level or a missing code stand for.
        self.numbers = {
            number: self._by_key.get(level_key(number), value)
            for key, value in self._by_key.items()
            if (number := (level_number if positions else plain_number)(key)) is not None
        }
        # Codes such as 0117 and 18-digit ones are matched digit for digit.
        self.has_codes = has_codes(positions)
        self.expects_numbers = are_numbers(positions)
        self._numbers, self._values = np.array(
            [*sorted(self.numbers.items()), (np.inf,) * 2]
        ).T.copy()
        self._exact: dict[Any, float] = {level: self.read(level) for level in positions}
        self._exact |= self.numbers
        self._exact[None] = MISSING
        # As keys, True and False equal 1 and 0, which they may not mean.
        self._mistakes_booleans = any(
            answer in self._exact and self._exact[answer] != self.read(answer)
            for answer in (False, True)
        )

    def read(self, cell: object) -> float:
        """One value. Text is a level or a code, never a measurement: "63" is not 63."""
        if not isinstance(cell, str | int | float):
            cell = plain(cell)
        if self.has_codes and type(cell) is int and cell < 10**100:
            cell = str(cell)
        if isinstance(cell, str | bool):
            if (value := self._by_key.get(key := level_key(cell))) is not None:
                return value
            number = level_number(key) if self.has_codes else plain_number(key)
            return UNREADABLE if number is None else self.numbers.get(number, UNREADABLE)
        if cell is None or (isinstance(cell, float) and math.isnan(cell)):
            return MISSING
        if isinstance(cell, int | float) and abs(cell) <= 1.7e308:
            return self.numbers.get(float(cell), UNREADABLE if self._has_levels else float(cell))
        return UNREADABLE

    def read_all(self, cells: Cells) -> Cells:
        """`read` of each cell, by quicker ways where they allow. The cells are never changed."""
        if isinstance(cells, np.ndarray) and cells.ndim == 1:
            if cells.dtype.kind == "f" or (cells.dtype.kind in "iu" and not self.has_codes):
                return self.read_numbers(cells)
            if cells.dtype.kind == "b":
                return np.where(cells, self.read(True), self.read(False))
            cells = cells.tolist() if cells.dtype.kind in "iuU" else cells
        with suppress(KeyError, TypeError, OverflowError):
            if self._has_levels:
                if not self._mistakes_booleans or _BOOLEANS.isdisjoint(map(type, cells)):
                    return np.fromiter(map(self._exact.__getitem__, cells), np.float64, len(cells))
            elif _NUMBERS.issuperset(map(type, cells)) and math.isfinite(sum(cells)):
                return self.read_numbers(np.array(cells, np.float64)) if self.numbers else cells
        return [self.read(cell) for cell in cells]

    def read_numbers(self, numbers: NDArray[Any]) -> Floats:
        if not (self.numbers or self._has_levels):
            return numbers
        nearest = self._numbers[:-1].searchsorted(numbers)
        others = np.where(np.isnan(numbers), MISSING, UNREADABLE) if self._has_levels else numbers
        return np.where(self._numbers[nearest] == numbers, self._values[nearest], others)
