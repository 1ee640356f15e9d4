"""Scoring: a model and a value matrix in, checked probabilities out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from model_core.arrays import Floats, Ints, Mask
from model_core.errors import MAX_PROBLEMS, InvalidInput, LimitExceeded, Problem
from model_core.limits import MAX_CELLS, MAX_ROWS
from model_core.links import probabilities
from model_core.model.model import Model
from model_core.model.record import Label
from model_core.scoring.reader import Reader
from model_core.scoring.regression_imputer import imputer_for
from model_core.scoring.rules import Finding, Findings, Rules
from model_core.terms.encoder import Encoder
from model_core.values.python_values import Columns, Records, rows_or_columns


@dataclass(frozen=True, slots=True)
class Predictions:
    """One entry per row. Those of rows named in `findings.errors` mean nothing."""

    classes: tuple[Label, ...]
    values: Floats  # (inputs, rows), as they were sent
    scores: Floats  # (1, rows) for a binary model, else (classes, rows)
    probabilities: Floats  # shaped like scores
    findings: Findings
    threshold: float

    @property
    def probability(self) -> Floats:
        """Of the event in a binary model, else of the likeliest class."""
        rows = self.probabilities
        return np.asarray(rows[0] if len(rows) == 1 else rows.max(axis=0))

    @property
    def positions(self) -> Ints:
        """Each label's position among the classes."""
        if len(self.scores) == 1:
            return (self.probability >= self.threshold).astype(np.intp)
        return np.asarray(self.scores.argmax(axis=0))

    @property
    def labels(self) -> list[Label]:
        return list(np.array(self.classes, dtype=object)[self.positions].tolist())


class Predictor:
    """A model made ready to score. Build it once and keep it; it is safe to share."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.reader = Reader(model.inputs)
        self.encoder = Encoder(model.inputs, model.terms)
        self.slopes = np.array(model.weights, dtype=np.float64)
        self.intercepts = np.array(model.intercepts)[:, None]
        self.imputer = imputer_for(model.inputs, model.imputation)
        self._rules = Rules(model.inputs)
        self._most_rows = min(MAX_ROWS, MAX_CELLS // max(len(model.inputs), len(model.weights)))

    def predict(self, rows: Records, threshold: float | None = None) -> Predictions:
        """Score rows of `{input: value}`, columns or a frame. Any bad row raises `InvalidInput`."""
        if isinstance(rows := rows_or_columns(rows), Mapping):
            return self.predict_columns(rows, threshold)
        self._require_rows("rows", len(rows))
        misnamed = (
            problem
            for index, row in enumerate(rows)
            if row.keys() != self.reader.names
            for problem in self.reader.name_problems(row, "rows", index)
        )
        _refuse(list(islice(misnamed, MAX_PROBLEMS)))
        return self._all_or_none(self.reader.read_rows(rows), threshold)

    def predict_columns(self, columns: Columns, threshold: float | None = None) -> Predictions:
        """As `predict`, for a list or an array of values for each input."""
        if columns.keys() != self.reader.names:
            _refuse(self.reader.name_problems(columns, "columns"))
        rows = max(map(len, columns.values()))
        self._require_rows("columns", rows)
        message = f"Every column needs as many values as the longest, {rows:,}."
        _refuse([Problem(name, message) for name, cells in columns.items() if len(cells) != rows])
        ordered = [columns[name] for name in self.reader.names]
        return self._all_or_none(self.reader.read_columns(ordered), threshold)

    def score(
        self, values: Floats, threshold: float | None = None, faults: Sequence[Finding] = ()
    ) -> Predictions:
        """Score what can be scored, and report the rest. `faults` were met in reading them."""
        findings = self._rules.check(values)
        if faults:
            by_rule, findings.errors = findings.errors, []
            _add_first_causes(findings, faults, values.shape[1])
            findings.errors += _outside(by_rule, findings.refused(values.shape[1]))
        scores = np.empty((len(self.slopes), values.shape[1]))
        undefined: list[Finding] = []
        with np.errstate(all="ignore"):  # refused rows hold NaN and infinity
            for rows in self.encoder.blocks(values.shape[1]):
                block = values[:, rows]
                design = self.encode(block) if findings.imputed else self.encoder.encode(block)
                np.matmul(self.slopes, design, out=scores[:, rows])
                for term, places in self.encoder.undefined(design):
                    message = f"The term `{term.name}` is undefined or too large at this value."
                    field, places = term.inputs()[0], places + rows.start
                    undefined.append(Finding(field, "invalid_input", message, places))
            scores += self.intercepts
            if not np.isfinite(scores).all():
                overflowed = np.flatnonzero(~np.isfinite(scores).all(axis=0))
                message = "The score is too large."
                undefined.append(Finding("features", "invalid_input", message, overflowed))
                scores[:, overflowed] = 0
        _add_first_causes(findings, undefined, values.shape[1])
        return Predictions(
            self.model.outcome.classes,
            values,
            scores,
            probabilities(self.model.kind, scores),
            findings,
            self.model.threshold if threshold is None else threshold,
        )

    def encode(self, values: Floats) -> Floats:
        """The design matrix of values that may have gaps."""
        return self.imputer.encode(self.encoder, values)

    def check_size(self, rows: int, field: str) -> None:
        if rows > self._most_rows:
            message = f"This model takes at most {self._most_rows:,} rows a call. Send fewer."
            raise LimitExceeded.about(field, "too_many_rows", message)

    def _require_rows(self, field: str, count: int) -> None:
        if not count:
            raise InvalidInput.about(field, "invalid_input", "Send at least one row.")
        self.check_size(count, field)

    def _all_or_none(self, values: Floats, threshold: float | None) -> Predictions:
        predictions = self.score(values, threshold)
        problems = [
            Problem(error.field, error.message, index)
            for error in predictions.findings.errors
            for index in error.rows[:MAX_PROBLEMS].tolist()
        ]
        _refuse(sorted(problems, key=lambda problem: problem.index or 0))
        return predictions


def predict(model: Model, rows: Records, threshold: float | None = None) -> Predictions:
    """Score rows once. To score often, keep a `Predictor`."""
    return Predictor(model).predict(rows, threshold)


def _refuse(problems: Sequence[Problem]) -> None:
    if problems:
        raise invalid_inputs(problems)


def invalid_inputs(problems: Sequence[Problem]) -> InvalidInput:
    more = " See `errors` for the other faults." if len(problems) > 1 else ""
    return InvalidInput("invalid_input", problems[0].message + more, problems)


def _add_first_causes(findings: Findings, consequences: Sequence[Finding], rows: int) -> None:
    """A bad input also spoils its terms and the score; a row is told only of the cause."""
    if consequences:
        refused = findings.refused(rows)
        for fresh in _outside(consequences, refused):
            findings.errors.append(fresh)
            refused[fresh.rows] = True


def _outside(errors: Sequence[Finding], refused: Mask) -> Iterator[Finding]:
    """Each error for those of its rows that are not refused by then."""
    for error in errors:
        if (rest := error.rows[~refused[error.rows]]).size:
            yield replace(error, rows=rest)
