"""Likely trouble in a table that can be trained on all the same."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from model_core.arrays import Floats, Ints
from model_core.data.column_roles import ColumnRoles
from model_core.data.identifiers import header_words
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
    "empty": "it has no values",
    "constant": "it has only one value",
}
_HIGH_CODES = frozenset({9, 88, 99, 99.9, 777, 888, 998, 999, 999.9, 8888, 9999, 99999, 999999})
_LOW_CODES = frozenset({-1, -7, -8, -9, -77, -88, -99, -888, -999, -9999, -99999})
_NEVER_ZERO = re.compile(r"\b(chol\w*|bmi|weight|height|glucose|creatinine|[sd]?bp|pulse)\b")
_RARE_ROWS = 5
_SAMPLE = 2_000


def column_notices(roles: ColumnRoles) -> Iterator[Notice]:
    yield from roles.table.notices()
    for column in roles.left_out:
        if why := _LEFT_OUT.get(column.reason):
            yield _about(column.name, "column_left_out", f"was left out: {why}.")
    for kept in roles.predictors:
        if marker := next((s for s in kept.levels if level_key(s) in ABBREVIATIONS), None):
            yield _about(
                kept.name,
                "suspected_missing_code",
                f"has `{marker}` as a level. {_declare_it(kept.name)}",
            )
    if roles.target:
        yield from roles.target.notices


def value_notices(inputs: Sequence[Input], values: Floats, y: Ints | None) -> Iterator[Notice]:
    if y is not None:
        classes = [np.flatnonzero(y == label) for label in range(y.max() + 1)]
        sample = np.concatenate([rows[:: len(rows) // _SAMPLE + 1] for rows in classes])
        for spec, column in zip(inputs, values, strict=True):
            if _gives_away(column[sample], y[sample], len(classes)):
                yield _about(
                    spec.name,
                    "outcome_leak",
                    "all but gives the outcome away. If it is not known at the time of "
                    "prediction, name it in `exclude`.",
                )
    for spec, column in zip(inputs, values, strict=True):
        for code in _missing_codes(spec, column):
            yield _about(
                spec.name,
                "suspected_missing_code",
                f"is {code:g} in {np.count_nonzero(column == code):,} rows, which is unlike a real "
                f"value. {_declare_it(spec.name)}",
            )
        if rare := _rare_levels(spec):
            yield _about(
                spec.name,
                "rare_level",
                f"has fewer than {_RARE_ROWS} rows of {listing(rare)}, too few for a reliable "
                "estimate. Consider merging levels.",
            )
    if repeats := _unexpected_repeats(values if y is None else [*values, y.astype(np.float64)]):
        message = (
            f"Rows that repeat an earlier row in every column used: {repeats:,}. All were kept."
        )
        yield Notice(code="duplicate_rows", message=message)


def _about(column: str, code: str, message: str) -> Notice:
    return Notice(code=code, message=f"`{column}` {message}", columns=[column])


def _declare_it(column: str) -> str:
    return f'If that means "not recorded", list it in `inputs.{column}.missing_values`.'


def _gives_away(column: Floats, y: Ints, classes: int) -> bool:
    """Whether a rule on this column alone removes 90% of the majority-class errors."""
    distinct, codes = np.unique(column, return_inverse=True)
    table = np.bincount(y * len(distinct) + codes, minlength=classes * len(distinct))
    table = table.reshape(classes, -1)
    blind = len(y) - table.sum(axis=1).max()
    if len(distinct) <= min(len(y) / 4, max(20, classes)):
        errors = len(y) - table.max(axis=0).sum()
    elif classes == 2 and blind >= 10:
        cut = table[0].sum() + np.cumsum(table[1] - table[0])  # errors of "event above this value"
        errors = min(cut.min(), len(y) - cut.max())
    else:
        return False
    return bool(blind >= 3 and errors <= blind / 10)


def _missing_codes(spec: Input, column: Floats) -> Iterator[float]:
    if not (seen := spec.observed):
        return
    if seen.min == seen.max:
        if seen.min == 0 and _NEVER_ZERO.search(header_words(spec.name)):
            yield 0
        return
    if seen.max in _HIGH_CODES and spec.max is None:
        highest = np.max(column, where=column < seen.max, initial=seen.min)
        if seen.max - highest > max(3, (highest - seen.min) / 2) and (seen.whole or seen.max > 9):
            yield seen.max
    if (seen.min == 0 or seen.min in _LOW_CODES) and spec.min is None:
        sample = column[:: len(column) // (5 * _SAMPLE) + 1]
        rest = np.sort(sample[(sample > seen.min) & (sample < seen.max)])
        if seen.min < -1 and len(rest) and rest[0] >= 0:
            yield seen.min
        elif np.count_nonzero(np.diff(rest)) >= 8:
            lowest, lower, upper = rest[[len(rest) // 100, len(rest) // 4, 3 * len(rest) // 4]]
            if rest[0] >= 0 and (seen.min < 0 or lowest > max(upper - lower, lower / 3)):
                yield seen.min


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
