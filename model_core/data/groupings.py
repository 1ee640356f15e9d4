"""Columns that split the rows: into subgroups, or into the sites or years to validate by."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from model_core.arrays import Floats, Mask
from model_core.data import identifiers
from model_core.data.cells import read_cells
from model_core.data.columns import Column, Request, numbers_as_levels, read_column
from model_core.data.dataset import Partition
from model_core.data.row_filter import used_levels
from model_core.data.series import spellings
from model_core.data.table import Table
from model_core.errors import InvalidInput
from model_core.methods import refuse
from model_core.model.inputs import Declaration
from model_core.sample.sample import Grouping
from model_core.values.markers import is_marker
from model_core.values.vocabulary import MISSING, Vocabulary

_MOST_SUBGROUPS = 50
_MOST_LEFT_OUT = 200
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_SHEET_DAY_ZERO = np.datetime64("1899-12-30")


def read_subgroups(
    table: Table, names: Iterable[str], declared: Mapping[str, Declaration], keep: Mask
) -> dict[str, Grouping]:
    groupings = {}
    for name in (table.require(name, "subgroups") for name in names):
        groupings[name] = _grouping(_levels(table, name, declared.get(name, Declaration())), keep)
        if len(groupings[name].levels) > _MOST_SUBGROUPS:
            message = f"`{name}` makes over {_MOST_SUBGROUPS} subgroups. Group its values first."
            raise InvalidInput.about("subgroups", "invalid_option", message)
    return groupings


def read_partition(
    table: Table, name: str, declared: Declaration, keep: Mask, *, as_levels: bool
) -> Partition:
    years = None if as_levels else _years(table, name, declared)
    if years is None:
        grouping = _grouping(_levels(table, name, declared), keep)
    else:
        grouping = _grouping(numbers_as_levels(name, years), keep)
    if not 2 <= len(grouping.levels) <= _MOST_LEFT_OUT:
        what = "levels" if years is None else "years"
        refuse("validate_by", f"needs a column with 2 to {_MOST_LEFT_OUT} {what} in the rows used")
    return Partition(name, grouping, is_by_year=years is not None)


def _levels(table: Table, name: str, declared: Declaration) -> Column:
    column = read_column(table, name, Request(declared, categorical=True, named=True))
    assert isinstance(column, Column)
    return column


def _grouping(column: Column, keep: Mask) -> Grouping:
    positions, levels = used_levels(column.values[keep], column.levels)
    return Grouping(levels, np.fmax(positions, -1).astype(np.intp))


def _years(table: Table, name: str, declared: Declaration) -> Floats | None:
    """Each row's year, if the column holds dates or years."""
    numbers = read_cells(table, name, Vocabulary({}, declared.missing_values))
    if table.columns[name].dtype == pl.String and (is_text := np.isinf(numbers)).any():
        return _written_years(table, name, is_text)
    known = np.unique(numbers[np.isfinite(numbers)])
    # Sites can be numbered 2001 and 2002.
    if not known.size or not (identifiers.speaks_of_dates(name) or len(known) > _MOST_LEFT_OUT):
        return None
    if identifiers.screen_numbers(name, known, alone=False) == "date" and known.max() < 1e8:
        if known.min() > 1e7:  # as in 20240131
            return numbers // 10_000
        days = _SHEET_DAY_ZERO + np.nan_to_num(numbers).astype("timedelta64[D]")
        return np.where(np.isnan(numbers), MISSING, 1970 + days.astype("M8[Y]").astype(np.int64))
    are_years = ((known >= 1900) & (known <= 2100) & (known == known.round())).all()
    return numbers if are_years else None


def _written_years(table: Table, name: str, is_text: Mask) -> Floats | None:
    texts, codes = spellings(table.columns[name])
    filled = [text.strip() for text in texts[:1_000] if not is_marker(text)]
    if 2 * sum(bool(identifiers.DATE.fullmatch(text[:100])) for text in filled) <= len(filled):
        return None
    years = np.array([found[0] if (found := _YEAR.search(t)) else MISSING for t in texts], float)
    if (faulty := np.flatnonzero(np.isnan(years[codes]) & is_text)).size:
        message = f"`{name}` needs dates with a year of four digits, such as 2024-01-31."
        raise table.refusal("invalid_date", name, message, faulty)
    return np.asarray(years[codes])
