"""Values as a program sends them, in rows or columns, turned into a value matrix."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from operator import itemgetter
from typing import Any

import numpy as np

from model_core.arrays import Floats
from model_core.errors import Problem
from model_core.model.inputs import MISSING, UNREADABLE, Input
from model_core.scoring.rules import requirement
from model_core.values.levels import level_key, level_number
from model_core.values.names import did_you_mean, listing, safe_field

Column = Sequence[Any] | Floats

_NUMBERS = frozenset({int, float})


class _NumberReader:
    def read(self, cells: Column) -> Column:
        if isinstance(cells, np.ndarray):
            return cells
        with suppress(OverflowError):
            if _NUMBERS.issuperset(map(type, cells)) and math.isfinite(sum(cells)):
                return cells
        return [self._cell(cell) for cell in cells]

    @staticmethod
    def _cell(cell: object) -> float:
        if cell is None:
            return MISSING
        if isinstance(cell, int | float) and not isinstance(cell, bool) and abs(cell) < 1e308:
            return cell
        return UNREADABLE


class _LevelReader:
    def __init__(self, spec: Input) -> None:
        self._by_key = spec.positions()
        numbers = {level_number(key): position for key, position in self._by_key.items()}
        numbered = sorted(pair for pair in numbers.items() if pair[0] is not None)
        self._numbers, self._numbered = np.array([*numbered, (math.inf, UNREADABLE)]).T.copy()
        # Exact spellings skip normalisation.
        self._exact: dict[object, float] = dict(numbered)
        self._exact |= {level: self._by_key[level_key(level)] for level in spec.levels}
        # As keys, True and False equal 1 and 0, but they are not those levels of a category.
        self._mistakes_bools = spec.type == "category" and not self._exact.keys().isdisjoint((0, 1))

    def read(self, cells: Column) -> Column:
        if isinstance(cells, np.ndarray):
            nearest = self._numbers[:-1].searchsorted(cells)
            unmatched = np.where(np.isnan(cells), MISSING, UNREADABLE)
            return np.where(self._numbers[nearest] == cells, self._numbered[nearest], unmatched)
        if not (self._mistakes_bools and bool in map(type, cells)):
            with suppress(KeyError, TypeError):
                return np.fromiter(map(self._exact.__getitem__, cells), np.float64, len(cells))
        return [self._cell(cell) for cell in cells]

    def _cell(self, cell: object) -> float:
        if cell is None:
            return MISSING
        if isinstance(cell, str | float) or (isinstance(cell, int) and abs(cell) < 1e18):
            return self._by_key.get(level_key(cell), UNREADABLE)
        return UNREADABLE


class JsonReader:
    def __init__(self, inputs: Sequence[Input]) -> None:
        self._inputs = inputs
        self.names = dict.fromkeys(spec.name for spec in inputs).keys()
        self._readers = [_LevelReader(spec) if spec.levels else _NumberReader() for spec in inputs]
        self._pick = itemgetter(*self.names)

    def name_problems(
        self, given: Mapping[str, object], container: str, index: int | None = None
    ) -> list[Problem]:
        """The unknown and the absent inputs among the keys of a row, or of a set of columns."""
        unknown = [name for name in given if name not in self.names][:20]
        problems = [
            Problem(
                safe_field(name, self.names, container),
                "The model has no such input."
                + (did_you_mean(name, self.names) or f" It takes {listing(list(self.names))}."),
                index,
            )
            for name in unknown
        ]
        for spec in self._inputs:
            if spec.name not in given:
                or_null = "" if spec.fill is None else ", or null to impute it"
                message = f"`{spec.name}` is missing: it must be {requirement(spec)}{or_null}."
                problems.append(Problem(spec.name, message, index))
        return problems

    def read_rows(self, rows: Sequence[Mapping[str, object]]) -> Floats:
        """From at least one row, each holding every input."""
        picked = list(map(self._pick, rows))
        return self.read_columns(
            list(zip(*picked, strict=True)) if len(self.names) > 1 else [picked]
        )

    def read_columns(self, columns: Sequence[Column]) -> Floats:
        """From columns of equal length, in the order of the inputs."""
        values = np.empty((len(columns), len(columns[0])))
        for position, (reader, cells) in enumerate(zip(self._readers, columns, strict=True)):
            values[position] = reader.read(cells)
        return values
