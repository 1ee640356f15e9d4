"""Which rows are used, why each of the others is not, and the subgroups they fall into."""

from collections.abc import Iterable, Mapping
from functools import reduce

import numpy as np

from model_core.arrays import Floats, Ints, Mask
from model_core.contingency import association, chi2_limit, cross_table
from model_core.data.columns import Column, Request, read_column
from model_core.data.table import Table
from model_core.data.target import relabel
from model_core.errors import InvalidInput, Remedy
from model_core.model.evidence import SMALLEST_GROUP, RowFlow
from model_core.model.inputs import Declaration
from model_core.model.outcome import Outcome
from model_core.model.record import Notice
from model_core.sample.sample import Grouping, Sample
from model_core.values.names import listing, plural

_MOST_SUBGROUPS = 50
_CAUSES = {
    "missing_outcome": "no outcome in",
    "missing_input": "a missing value in",
    "out_of_range": "a value outside the allowed range of",
    "invalid_input": "a value that the model cannot use in",
}


class RowFilter:
    def __init__(self, rows: int) -> None:
        self.keep = np.ones(rows, dtype=bool)
        self.dropped: dict[str, int] = {}
        self.missing: dict[str, int] = {}
        self.imputed: dict[str, int] = {}
        self._blamed: dict[str, dict[str, None]] = {}

    def note_missing(self, column: str, values: Floats) -> Mask:
        missing = np.isnan(values)
        if count := int(np.count_nonzero(missing)):
            self.missing[column] = count
        return missing

    def drop(self, cause: str, column: str, rows: Mask | Ints) -> None:
        """Drop rows. Each counts under the first cause that it meets."""
        hit = self.keep[rows]
        if count := int(np.count_nonzero(hit)):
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
        message = f"{total:,} of {len(self.keep):,} rows were left out: {self.account()}."
        columns = dict.fromkeys(name for names in self._blamed.values() for name in names)
        return [
            Notice(code="rows_dropped", message=message, columns=list(columns), remedies=choices)
        ]

    def selection_notices(
        self, outcome: Outcome, classes: Floats, *choices: Remedy
    ) -> list[Notice]:
        """Where the rows left out differ in outcome from those kept, by more than chance."""
        if self.dropped.keys() <= {"missing_outcome"}:
            return []
        size, known = len(outcome.classes), ~np.isnan(classes)
        lost, kept = table = cross_table(
            self.keep[known], classes[known].astype(np.intp), (2, size)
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
        self.imputed = {name: int(rows.sum()) for name, rows in gaps.items() if rows.any()}
        if not self.imputed:
            return []
        rows = np.count_nonzero(reduce(np.logical_or, gaps.values()))
        most = sorted(self.imputed.items(), key=lambda item: -item[1])[:20]
        by_column = ", ".join(f"{count:,} of `{name}`" for name, count in most)
        message = (
            f"Imputed: {plural(sum(self.imputed.values()), 'missing value')}, in {rows:,} of the "
            f"{plural(values.shape[1], 'row')} used: {by_column}."
        )
        return [Notice(code="imputed", message=message, columns=list(self.imputed))]

    def flow(self, outcome: Outcome | None = None, sample: Sample | None = None) -> RowFlow:
        counts = {}
        if outcome and sample:
            tally = np.bincount(sample.y, minlength=sample.classes).tolist()
            counts = dict(zip(outcome.names(), tally, strict=True))
        return RowFlow(
            rows_read=len(self.keep),
            rows_used=len(self.keep) - sum(self.dropped.values()),
            events=list(counts.values())[1] if len(counts) == 2 else None,
            class_counts=counts,
            dropped=self.dropped,
            missing=self.missing,
            imputed=self.imputed,
        )


def used_levels(positions: Floats, levels: tuple[str, ...]) -> tuple[Floats, tuple[str, ...]]:
    """The column without the levels that no row has."""
    known = np.fmin(positions, len(levels)).astype(np.intp)
    used = np.bincount(known, minlength=len(levels))[: len(levels)] > 0
    if used.all():
        return positions, levels
    kept = tuple(level for level, is_used in zip(levels, used, strict=True) if is_used)
    return relabel(positions, (np.cumsum(used) - 1).tolist()), kept


def read_subgroups(
    table: Table, names: Iterable[str], declared: Mapping[str, Declaration], keep: Mask
) -> dict[str, Grouping]:
    groupings = {}
    for name in (table.require(name, "subgroups") for name in names):
        request = Request(declared.get(name, Declaration()), categorical=True, named=True)
        column = read_column(table, name, request)
        assert isinstance(column, Column)
        positions, levels = used_levels(column.values[keep], column.levels)
        if len(levels) > _MOST_SUBGROUPS:
            message = f"`{name}` makes over {_MOST_SUBGROUPS} subgroups. Group its values first."
            raise InvalidInput.about("subgroups", "invalid_option", message)
        groupings[name] = Grouping(levels, np.fmax(positions, -1).astype(np.intp))
    return groupings
