"""A table with known outcomes, read to check one model or several against it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from model_core.arrays import Floats, Mask
from model_core.data.dataset import Dataset
from model_core.data.design import DesignColumns
from model_core.data.groupings import read_subgroups
from model_core.data.horizon import censoring_notices
from model_core.data.labelled_columns import LabelledColumns
from model_core.data.row_filter import RowFilter
from model_core.data.table import Table
from model_core.errors import InvalidInput, Remedy
from model_core.methods import refuse
from model_core.model.design import StudyDesign
from model_core.model.model import Model
from model_core.model.outcome import Outcome
from model_core.model.record import Notice
from model_core.options import LabelledOptions
from model_core.scoring.predictor import Predictions
from model_core.scoring.rules import Finding
from model_core.values.names import listing


class Evaluated(NamedTuple):
    dataset: Dataset
    scores: Floats  # the model's own, (score vectors, rows)


def prepare_evaluation(
    table: Table, models: Sequence[Model], options: LabelledOptions, subgroups: Sequence[str] = ()
) -> list[Evaluated]:
    """The rows that have an outcome and that every model can score, with an account of the rest."""
    columns = LabelledColumns(table, models, options)
    design = DesignColumns(
        table, _design(table, models, options), columns.taken, columns.missing_values
    )
    table, rows = design.table, RowFilter(design.table)
    readings = [columns.read(table, model) for model in models]
    for reading in readings:
        rows.drop(
            "missing_outcome", reading.target, rows.note_missing(reading.target, reading.classes)
        )
    design.drop_unusable(rows)
    for model, reading in zip(models, readings, strict=True):
        _drop_unscored(rows, model, reading.predictions)
    if not rows.keep.any():
        errors = [error for reading in readings for error in reading.predictions.findings.errors]
        message = f"No row can be scored: {rows.account()}."
        message += "".join(f" {error.message}" for error in errors[:1])
        raise InvalidInput.about("file" if table.from_file else "rows", "no_rows", message)

    first = readings[0]
    _require_one_outcome(models, [reading.classes[rows.keep] for reading in readings])
    sample = design.sample(first.target, first.outcome, first.classes, rows.keep)
    groupings = read_subgroups(table, subgroups, columns.declared, rows.keep)
    shared = (
        *table.reading.notices(),
        *design.notices(first.outcome, sample),
        *rows.notices(),
        *rows.selection_notices(first.outcome, first.classes),
    )

    def evaluated(model: Model, predictions: Predictions) -> Evaluated:
        values, scores = (
            x.compress(rows.keep, axis=1) if rows.dropped else x
            for x in (predictions.values, predictions.scores)
        )
        notices = (
            *shared,
            *censoring_notices(model.inputs, values, sample),
            *rows.count_imputed([spec.name for spec in model.inputs], values),
            *_extrapolations(predictions.findings.warnings, rows),
            *_other_horizon(model.outcome, design.design),
        )
        dataset = Dataset(
            inputs=model.inputs,
            outcome=model.outcome,
            values=values,
            sample=sample,
            rows=table.rows[rows.keep],
            from_file=table.from_file,
            flow=rows.flow_into(sample, model.outcome, design.design),
            notices=notices,
            subgroups=groupings,
        )
        return Evaluated(dataset, scores)

    return [evaluated(m, reading.predictions) for m, reading in zip(models, readings, strict=True)]


def _design(table: Table, models: Sequence[Model], options: LabelledOptions) -> StudyDesign:
    """A risk by a horizon is judged by that horizon, unless the user says otherwise."""
    own = {model.outcome.follow_up for model in models}
    if options.follow_up is not None or own == {None}:
        return options
    if len(own) > 1:
        refuse("follow_up", "must be given, or be false, since the models' own differ")
    follow_up = own.pop()
    assert follow_up
    if options.prevalence or table.names.find(follow_up.time) is None:
        message = (
            f"The model gives the risk{models[0].outcome.horizon()}. Name this table's time column "
            "in `follow_up`, or set that to false if its outcomes are already those by then."
        )
        known = Remedy("The outcomes are those by the horizon", {"follow_up": False})
        raise InvalidInput.about("follow_up", "follow_up_required", message, known)
    if options.positive is not None:
        follow_up = follow_up.model_copy(update={"censored": ()})
    return options.model_copy(update={"follow_up": follow_up})


def _drop_unscored(rows: RowFilter, model: Model, predictions: Predictions) -> None:
    for spec, column in zip(model.inputs, predictions.values, strict=True):
        missing = rows.note_missing(spec.name, column)
        if spec.fill is None:
            rows.drop("missing_input", spec.name, missing)
    for error in predictions.findings.errors:
        rows.drop(error.cause, error.field, error.rows)


def _require_one_outcome(models: Sequence[Model], classes: Sequence[Floats]) -> None:
    shapes = {(len(model.outcome.classes), len(model.intercepts)) for model in models}
    if len(shapes) > 1 or not all(np.array_equal(classes[0], other) for other in classes[1:]):
        events = list(dict.fromkeys(model.outcome.event(model.kind) for model in models))
        message = (
            f"Only models of one outcome can be compared, all binary or none. These give "
            f"{listing(events)}. `target` and `positive` hold binary models to the same one."
        )
        raise InvalidInput.about("models", "different_outcomes", message)


def _other_horizon(outcome: Outcome, design: StudyDesign) -> Iterator[Notice]:
    own, given = outcome.follow_up, design.follow_up
    if own and given and own.horizon != given.horizon:
        message = (
            f"The model gives the risk{outcome.horizon()}, but was judged by `{given.time}` = "
            f"{given.horizon:.10g}. Unless those are the same time, its risks will seem wrong."
        )
        yield Notice(code="other_horizon", message=message, columns=[given.time])


def _extrapolations(warnings: Sequence[Finding], rows: RowFilter) -> Iterator[Notice]:
    affected: Mask = np.zeros_like(rows.keep)
    columns = []
    for finding in warnings:
        if rows.keep[finding.rows].any():
            affected[finding.rows] = True
            columns.append(finding.field)
    if columns:
        count = rows.count(affected & rows.keep)
        message = (
            f"{count:,} of the scored rows lie outside the training range, in {listing(columns)}."
        )
        yield Notice(code="extrapolated", message=message, columns=columns)
