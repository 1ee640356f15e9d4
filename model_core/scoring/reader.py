"""Values as a program sends them, in rows or columns, turned into a value matrix."""

from collections.abc import Mapping, Sequence
from operator import itemgetter

import numpy as np

from model_core.arrays import Floats
from model_core.errors import Problem
from model_core.model.inputs import Input
from model_core.scoring.rules import requirement
from model_core.values.names import did_you_mean, listing, safe_field
from model_core.values.vocabulary import Cells


class Reader:
    def __init__(self, inputs: Sequence[Input]) -> None:
        self._inputs = inputs
        self.names = dict.fromkeys(spec.name for spec in inputs).keys()
        self.vocabularies = [spec.vocabulary() for spec in inputs]
        self._pick = itemgetter(*self.names)

    def name_problems(
        self, given: Mapping[str, object], container: str, index: int | None = None
    ) -> list[Problem]:
        """The unknown and the absent inputs among the keys of a row, or of a set of columns."""
        unknown = [str(name) for name in given if name not in self.names][:20]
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

    def read_columns(self, columns: Sequence[Cells]) -> Floats:
        """From columns of equal length, in the order of the inputs."""
        values = np.empty((len(columns), len(columns[0])))
        for position, (vocabulary, cells) in enumerate(
            zip(self.vocabularies, columns, strict=True)
        ):
            values[position] = vocabulary.read_all(cells)
        return values
