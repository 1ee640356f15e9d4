"""Finding a model's inputs and outcome in another site's table, under that site's own names."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from model_core.arrays import Floats
from model_core.data.cells import read_cells
from model_core.data.scoring_data import locate, score_table
from model_core.data.table import Table
from model_core.data.target import read_target, read_target_column
from model_core.errors import InvalidInput
from model_core.methods import refuse
from model_core.model.inputs import Declaration, Input
from model_core.model.model import Model
from model_core.model.outcome import Outcome
from model_core.model.record import Label
from model_core.options import LabelledOptions, TrainOptions
from model_core.scoring.predictor import Predictions, Predictor
from model_core.values.names import Names, did_you_mean, listing


class Labelled(NamedTuple):
    """Of every row, for one model."""

    target: str
    outcome: Outcome  # in this table's words
    classes: Floats
    predictions: Predictions


class LabelledColumns:
    """Where this table holds each input and the outcome, and its own codes for gaps."""

    def __init__(self, table: Table, models: Sequence[Model], options: LabelledOptions) -> None:
        self._options, self._found = options, table.names
        specs = {spec.name: spec for model in models for spec in model.inputs}
        known = [*specs, *(model.outcome.target for model in models)]
        self._renamed: dict[str, str] = {}
        for column, typed in options.rename.items():
            if (name := Names(set(known)).find(typed)) is None or name in self._renamed:
                hint = "" if name else did_you_mean(typed, known)
                message = f"`rename` must give each column another of the model's inputs.{hint}"
                raise InvalidInput.about("rename", "invalid_option", message)
            self._renamed[name] = table.require(column, "rename")
        if options.target:
            target = table.require(options.target, "target")
            self._renamed |= {model.outcome.target: target for model in models}
        own = Names(self._renamed)
        self._codes = {
            table.require(self._renamed.get(own.find(typed) or "", typed), "inputs"): declared
            for typed, declared in options.inputs.items()
        }
        self.taken = set(map(self._column, known))
        self.declared = {self._column(name): self._with_codes(s) for name, s in specs.items()}

    def missing_values(self, column: str) -> Collection[Label]:
        return self._codes[column].missing_values if column in self._codes else ()

    def read(self, table: Table, model: Model) -> Labelled:
        (target,) = locate(table, [self._column(model.outcome.target)])
        for fault in table.faults_in(target):
            raise table.fault_error(fault)
        outcome, classes = self._read_outcomes(table, target, model)
        inputs = tuple(map(self._with_codes, model.inputs))
        predictor = Predictor(model.model_copy(update={"inputs": inputs}))
        columns = [self._column(spec.name) for spec in inputs]
        return Labelled(target, outcome, classes, score_table(table, predictor, None, columns))

    def _column(self, name: str) -> str:
        return self._renamed.get(name) or self._found.find(name) or name

    def _with_codes(self, spec: Input) -> Input:
        codes = (*spec.missing_values, *self.missing_values(self._column(spec.name)))
        return spec.model_copy(update={"missing_values": codes})

    def _read_outcomes(self, table: Table, name: str, model: Model) -> tuple[Outcome, Floats]:
        codes = (*model.outcome.missing_values, *self.missing_values(name))
        if (positive := self._options.positive) is not None:
            if model.kind != "binary":
                refuse("positive", "is for a binary model. Leave it out")
            declared = Declaration().model_copy(update={"missing_values": codes})
            column = read_target_column(table, name, declared, typed=True)
            found = read_target(
                table, column, declared, TrainOptions(target=name, positive=positive)
            )
            return found.outcome, found.classes
        outcome = model.outcome.model_copy(update={"missing_values": codes})
        classes = read_cells(table, name, outcome.vocabulary())
        if (unknown := np.flatnonzero(np.isinf(classes))).size:
            known = listing(list(outcome.positions()))
            message = f"The outcome `{name}` must be one of {known}, or empty."
            message += " Or set `positive` to this table's events." * (model.kind == "binary")
            raise table.refusal("unknown_outcome", name, message, unknown)
        return outcome, classes
