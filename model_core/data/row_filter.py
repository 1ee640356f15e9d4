"""Which rows are used, and why each of the others is not."""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from model_core.arrays import Floats, Ints, Mask
from model_core.contingency import association, chi2_limit, cross_table
from model_core.data.table import Table
from model_core.data.target import relabel
from model_core.errors import Remedy
from model_core.model.design import StudyDesign
from model_core.model.evidence import SMALLEST_GROUP, RowFlow
from model_core.model.outcome import Outcome
from model_core.model.record import Notice
from model_core.sample.sample import Sample
from model_core.values.names import listing, plural

_CAUSES = {
    "missing_outcome": "no outcome in",
    "missing_input": "a missing value in",
    "out_of_range": "a value outside the allowed range of",
    "no_weight": "no weight in",
    "invalid_input": "a value that the model cannot use in",
}


class RowFilter:
    def __init__(self, table: Table) -> None:
        self.keep, self._counts = np.ones(len(table.rows), dtype=bool), table.counts
        self.rows_read = self.count(self.keep)
        self.dropped: dict[str, int] = {}
        self.missing: dict[str, int] = {}
        self.imputed: dict[str, int] = {}
        self._blamed: dict[str, dict[str, None]] = {}

    def count(self, chosen: Mask, among: Mask | Ints | slice = slice(None)) -> int:
        """A row that stands for several patients counts as that many."""
        if self._counts is None:
            return int(np.count_nonzero(chosen))
        return round(float(self._counts[among] @ chosen))

    def note_missing(self, column: str, values: Floats) -> Mask:
        missing = np.isnan(values)
        if count := self.count(missing):
            self.missing[column] = count
        return missing

    def drop(self, cause: str, column: str, rows: Mask | Ints) -> None:
        """Drop rows. Each counts under the first cause that it meets."""
        hit = self.keep[rows]
        if count := self.count(hit, rows):
            self.dropped[cause] = self.dropped.get(cause, 0) + count
            self.keep[rows] = False
        if hit.size and cause in self.dropped:
            self._blamed.setdefault(cause, {})[column] = None

    def account(self) -> str:
        return "; ".join(
            f"{count:,} with {_CAUSES[cause]} {listing(list(self._blamed[cause]))}"
            for cause, count in self.dropped.items()
        )

    def notices(self, *choices: Remedy) -> list[Notice]:
        if not self.dropped:
            return []
        total = sum(self.dropped.values())
        message = f"{total:,} of {self.rows_read:,} rows were left out: {self.account()}."
        columns = dict.fromkeys(name for names in self._blamed.values() for name in names)
        return [
            Notice(code="rows_dropped", message=message, columns=list(columns), remedies=choices)
        ]

    def selection_notices(
        self, outcome: Outcome, classes: Floats, *choices: Remedy
    ) -> list[Notice]:
        """Where the rows left out differ in outcome from those kept, by more than chance."""
        if self.dropped.keys() <= {"missing_outcome", "no_weight"}:
            return []
        size, known = len(outcome.classes), ~np.isnan(classes)
        counts = None if self._counts is None else self._counts[known]
        lost, kept = table = cross_table(
            self.keep[known], classes[known].astype(np.intp), (2, size), counts
        )
        if lost.sum() < SMALLEST_GROUP or association(table) <= chi2_limit(size - 1, 0.05):
            return []
        kept_shares, lost_shares = kept / kept.sum(), lost / lost.sum()
        at = 1 if size == 2 else int(np.abs(kept_shares - lost_shares).argmax())
        what = "the event" if size == 2 else f"the outcome `{outcome.names()[at]}`"
        message = (
            f"The rows left out differ from those kept: {lost_shares[at]:.1%} of them have {what}, "
            f"against {kept_shares[at]:.1%}. The results may not hold for patients like them."
        )
        return [Notice(code="dropped_rows_differ", message=message, remedies=choices)]

    def count_imputed(self, names: Iterable[str], values: Floats) -> list[Notice]:
        """From the value matrix of the kept rows."""
        gaps = {
            name: np.isnan(x) for name, x in zip(names, values, strict=True) if name in self.missing
        }
        self.imputed = {name: self.count(x, self.keep) for name, x in gaps.items() if x.any()}
        if not self.imputed:
            return []
        rows = self.count(reduce(np.logical_or, gaps.values()), self.keep)
        most = sorted(self.imputed.items(), key=lambda item: -item[1])[:20]
        by_column = ", ".join(f"{count:,} of `{name}`" for name, count in most)
        message = (
            f"Imputed: {plural(sum(self.imputed.values()), 'missing value')}, in {rows:,} of the "
            f"{plural(self.count(self.keep), 'row')} used: {by_column}."
        )
        return [Notice(code="imputed", message=message, columns=list(self.imputed))]

    def flow(self) -> RowFlow:
        return RowFlow(
            rows_read=self.rows_read,
            rows_used=self.rows_read - sum(self.dropped.values()),
            dropped=self.dropped,
            missing=self.missing,
            imputed=self.imputed,
        )

    def flow_into(self, sample: Sample, outcome: Outcome, design: StudyDesign) -> RowFlow:
        sizes, is_binary = sample.class_sizes(), sample.classes == 2
        found = {
            "events": sizes[1] if is_binary else None,
            "patients": sample.patients(),
            "design": design,
            "class_counts": dict(zip(outcome.names(), sizes, strict=True)),
        }
        if is_binary and sample.groups is not None:
            found["patients_with_event"] = len(np.unique(sample.groups[sample.y == 1]))
        if sample.censoring:
            found["censored"] = self.count(sample.censoring.is_lost, self.keep)
        return self.flow().model_copy(update=found)


def used_levels(positions: Floats, levels: tuple[str, ...]) -> tuple[Floats, tuple[str, ...]]:
    """The column without the levels that no row has."""
    known = np.fmin(positions, len(levels)).astype(np.intp)
    used = np.bincount(known, minlength=len(levels))[: len(levels)] > 0
    if used.all():
        return positions, levels
    kept = tuple(level for level, is_used in zip(levels, used, strict=True) if is_used)
    return relabel(positions, (np.cumsum(used) - 1).tolist()), kept
