"""Likely trouble in a table that can be trained on all the same."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from model_core.arrays import Floats, Ints
from model_core.contingency import association, chi2_limit, cross_table, trend
from model_core.data import remedies
from model_core.data.column_roles import ColumnRoles
from model_core.errors import Remedy
from model_core.model.inputs import Input
from model_core.model.record import Notice
from model_core.values.levels import level_key
from model_core.values.markers import ABBREVIATIONS
from model_core.values.names import listing

_LEFT_OUT = {
    "identifier": "it looks like an identifier. If it is not, name it in `features`",
    "name": "it looks like people's names or addresses",
    "date": "it looks like dates or times. To use it, give a number and name it in `features`",
    "free_text": "it looks like free text",
    "thin_levels": "it has many levels of a few rows each, as names have. If it holds none, name "
    "it in `features`",
    "follow_up": "it looks like the time to the event or to the end of follow-up, which is not "
    "known when a risk is asked for. For the risk by a set time, name it in `follow_up`. If it is "
    "known beforehand, name it in `features`",
    "empty": "it has no values",
    "constant": "it has only one value",
}
_RARE_ROWS = 5
_SAMPLE = 2_000
_MOST_CODES = 12


def column_notices(roles: ColumnRoles) -> Iterator[Notice]:
    yield from roles.table.reading.notices()
    for column in roles.left_out:
        if why := _LEFT_OUT.get(column.reason):
            choices = [remedies.accept(column.name, "Use it anyway")] if column.is_usable else []
            yield _about(column.name, "column_left_out", f"was left out: {why}.", *choices)
    yield from roles.notices
    for kept in roles.predictors:
        if marker := next((s for s in kept.levels if level_key(s) in ABBREVIATIONS), None):
            yield _about(
                kept.name,
                "suspected_missing_code",
                f'has `{marker}` as a level. If that means "not recorded", list it in '
                f"`inputs.{kept.name}.missing_values`.",
                remedies.declare(
                    kept.name, f"{marker} means not recorded", missing_values=[marker]
                ),
            )
    if roles.target:
        yield from roles.target.notices


def value_notices(
    roles: ColumnRoles, inputs: Sequence[Input], values: Floats, y: Ints | None
) -> Iterator[Notice]:
    if y is not None:
        classes = [np.flatnonzero(y == label) for label in range(y.max() + 1)]
        sample = np.concatenate([rows[:: len(rows) // _SAMPLE + 1] for rows in classes])
        curved = {roles.table.names.find(name) for name in roles.options.splines}
        outcomes = y[sample]
        for spec, column in zip(inputs, values, strict=True):
            if _gives_away(cells := column[sample], outcomes, len(classes)):
                yield _about(
                    spec.name,
                    "outcome_leak",
                    "all but gives the outcome away. If it is not known at the time of "
                    "prediction, name it in `exclude`.",
                    remedies.exclude(spec.name),
                )
            is_slope = spec.linear and spec.name not in curved and not roles.accepts(spec.name)
            if is_slope and _levels_fit_better(spec, cells, outcomes, len(classes)):
                yield _about(
                    spec.name,
                    "number_codes",
                    "was fitted as one slope, but a level for each value fits far better. If its "
                    "numbers are codes, name it in `categorical`.",
                    remedies.categorical(spec.name),
                )
    for spec in inputs:
        if rare := _rare_levels(spec):
            yield _about(
                spec.name,
                "rare_level",
                f"has fewer than {_RARE_ROWS} rows of {listing(rare)}, too few for a reliable "
                "estimate. Consider merging levels.",
                *_merging(spec, rare),
            )
    columns = values if y is None else [*values, y.astype(np.float64)]
    if not roles.options.counts and (repeats := _unexpected_repeats(columns)):
        message = (
            f"Rows that repeat an earlier row in every column used: {repeats:,}. All were kept."
        )
        yield Notice(code="duplicate_rows", message=message)


def _about(column: str, code: str, message: str, *choices: Remedy) -> Notice:
    return Notice(code=code, message=f"`{column}` {message}", columns=[column], remedies=choices)


def _merging(spec: Input, rare: list[str]) -> Iterator[Remedy]:
    """Several rare levels can become one, unless other options name them."""
    if 1 < len(rare) < len(spec.levels) and not spec.merge and spec.reference is None:
        yield remedies.declare(spec.name, "Merge them into one level", merge={"other": rare})


def _levels_fit_better(spec: Input, column: Floats, y: Ints, classes: int) -> bool:
    """Whether a few whole numbers, as levels, explain clearly more, and over twice as much."""
    if (
        not spec.observed
        or not spec.observed.whole
        or len(np.unique(column[:100])) > _MOST_CODES + 1
    ):
        return False
    known = ~np.isnan(column)
    distinct, codes = np.unique(column[known], return_inverse=True)
    if not 3 <= len(distinct) <= _MOST_CODES:
        return False
    table = cross_table(y[known], codes, (classes, len(distinct)))
    as_levels, as_slope = association(table), trend(table, distinct)
    limit = chi2_limit((len(distinct) - 2) * (classes - 1), 0.005)
    return as_levels - as_slope > max(limit, as_slope)


def _gives_away(column: Floats, y: Ints, classes: int) -> bool:
    """Whether a rule on this column alone removes 90% of the majority-class errors."""
    distinct, codes = np.unique(column, return_inverse=True)
    table = cross_table(y, codes, (classes, len(distinct)))
    blind = len(y) - table.sum(axis=1).max()
    if len(distinct) <= min(len(y) / 4, max(20, classes)):
        errors = len(y) - table.max(axis=0).sum()
    elif classes == 2 and blind >= 10:
        cut = table[0].sum() + np.cumsum(table[1] - table[0])  # errors of "event above this value"
        errors = min(cut.min(), len(y) - cut.max())
    else:
        return False
    return bool(blind >= 3 and errors <= blind / 10)


def _rare_levels(spec: Input) -> list[str]:
    if not spec.levels or not spec.distribution:
        return []
    counts = zip(spec.levels, spec.distribution.counts, strict=True)
    small_table = sum(spec.distribution.counts) < 4 * _RARE_ROWS
    return [level for level, count in counts if 0 < count < (2 if small_table else _RARE_ROWS)]


def _unexpected_repeats(columns: Sequence[Floats] | Floats) -> int:
    """The number of repeated rows, unless so few values are possible that chance explains it."""
    rows = len(columns[0])
    frame = pl.DataFrame({str(i): column for i, column in enumerate(columns)})
    # Three measurements often tell all rows apart already.
    for part in (frame[:, :3], frame):
        hashes = np.sort(part.hash_rows().to_numpy())
        if not (repeats := int(np.count_nonzero(hashes[1:] == hashes[:-1]))):
            return 0
    by_chance = rows * (rows - 1) / 2
    for column in columns:
        counts = np.unique(column[:: rows // _SAMPLE + 1], return_counts=True)[1]
        by_chance *= float((counts * (counts - 1)).sum() / (counts.sum() * (counts.sum() - 1)))
    return repeats if repeats > 10 * by_chance else 0
