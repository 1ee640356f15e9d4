"""A table of cells, from a file or from JSON, before any column has a type."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl

from model_core.arrays import Floats, Ints, Mask
from model_core.data.faults import Fault, cell_error, some_rows
from model_core.data.headers import column_names, made_up
from model_core.data.preview_records import Reading
from model_core.data.series import is_nested, marks_shown, spread, to_series
from model_core.errors import InvalidInput, LimitExceeded, Remedy
from model_core.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS
from model_core.values.levels import level_key
from model_core.values.markers import is_marker
from model_core.values.names import Names, did_you_mean, safe_field, tidy_name
from model_core.values.numbers import Mark, parse_number
from model_core.values.python_values import Records, plain, rows_or_columns


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame  # columns of numbers, booleans or text; NaN is as null
    rows: Ints  # each row's number in the file, or its index in the JSON list
    from_file: bool = False
    reading: Reading = field(default_factory=Reading)
    decimal_is_certain: bool = False
    """Whether a number written with the other decimal mark is a fault."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """By the name made up for it: the header of a column whose own is empty or repeated."""
    faults: Sequence[Fault] = ()
    codes: Mapping[str, Mapping[str, float | str]] = field(default_factory=dict)
    """By column: the code behind each value label of an SPSS or Stata file."""
    descriptions: Mapping[str, str] = field(default_factory=dict)
    parsed_markers: frozenset[str] = frozenset()
    """Missing markers that the reader has already turned into nulls."""
    matrix: Floats | None = None
    """The memory that the columns of numbers share, if they do: (columns, rows)."""
    counts: Floats | None = None
    """How many patients each row stands for, where that is not one."""
    patients: Ints | None = None
    """Each row's patient, numbered from 0, where some have several rows."""

    @classmethod
    def of(cls, data: Table | Records) -> Table:
        """From rows, in which an absent key is a missing value, from columns, or from a frame."""
        if isinstance(data, Table):
            return data
        records = rows_or_columns(data)
        columns = records if isinstance(records, Mapping) else columns_of(records)
        lengths = set(map(len, columns.values()))
        if len(lengths) > 1:
            message = "Every column needs the same number of values."
            raise InvalidInput.about("columns", "ragged_rows", message)
        if not any(lengths):
            raise InvalidInput.about("rows", "no_rows", "Send at least one row with values.")
        rows = np.arange(lengths.pop())
        check_size(len(rows), len(columns), "rows")
        series, faults = typed_columns(columns, rows, in_file=False)
        names = column_names(list(series))
        frame = pl.DataFrame(dict(zip(names, series.values(), strict=True)))
        return cls(frame, rows, headers=made_up(names), faults=faults)

    @cached_property
    def columns(self) -> dict[str, pl.Series]:
        return self.frame.to_dict()

    @cached_property
    def decimal(self) -> Mark | None:
        """The decimal mark, if it was given or the table uses only one."""
        if self.reading.decimal:
            return self.reading.decimal
        shown = {mark for texts in self._texts() for mark in marks_shown(texts)}
        return shown.pop() if len(shown) == 1 else None

    @cached_property
    def markers(self) -> frozenset[str]:
        """The words that stand for "missing" in this table's columns of numbers."""
        found = (_markers_among_numbers(spread(texts, 5_000)) for texts in self._texts())
        return self.parsed_markers.union(*found)

    def _texts(self) -> list[pl.Series]:
        return [series for series in self.columns.values() if series.dtype == pl.String]

    @cached_property
    def names(self) -> Names:
        return Names(self.columns)

    def faults_in(self, name: str) -> list[Fault]:
        return [f for f in self.faults if f.column is not None and tidy_name(f.column) == name]

    def namesakes(self, name: str) -> list[str]:
        """The other columns that have this one's header."""
        if not (header := self.headers.get(name, name)) or not self.headers:
            return []
        others = [header, *(other for other, own in self.headers.items() if own == header)]
        return [other for other in others if other != name]

    def take(self, positions: Ints) -> Table:
        return replace(self, frame=self.frame[positions], rows=self.rows[positions], matrix=None)

    def require(self, name: str, option: str) -> str:
        """The column that an option names."""
        if (found := self.names.find(name)) is not None:
            return found
        shown = safe_field(name, self.columns, "")
        message = f"`{option}` names a column that the table does not have"
        message += f": `{shown}`." if shown else "."
        raise InvalidInput.about(option, "unknown_column", message + self.hint(name))

    def hint(self, name: str) -> str:
        """A sentence on why a column may not have been found, or nothing."""
        if self.reading.format == "text" and len(self.columns) == 1:
            return " The file was read as a single column: if that is wrong, set `delimiter`."
        return did_you_mean(name, self.columns)

    def refusal(
        self, code: str, column: str, message: str, positions: Ints, *remedies: Remedy
    ) -> InvalidInput:
        """An error about some cells of one column."""
        places = np.unique(self.rows[positions])
        return cell_error(code, column, message, places, *remedies, in_file=self.from_file)

    def place_of(self, cells: Mask) -> str:
        return some_rows(np.unique(self.rows[cells]), in_file=self.from_file)

    def fault_error(self, fault: Fault, *remedies: Remedy) -> InvalidInput:
        field = tidy_name(fault.column or "file")
        # The key of a nested value may be a patient's name, as in {"Ada Lo": {"age": 60}}.
        if fault.code == "invalid_cell" and not safe_field(field, (), ""):
            field, remedies = "file" if self.from_file else "rows", ()
        return cell_error(
            fault.code, field, fault.message, fault.rows, *remedies, in_file=self.from_file
        )

    def header_clash(self, name: str, *remedies: Remedy) -> InvalidInput:
        sharing = {name, *self.namesakes(name)}
        numbers = [str(number) for number, other in enumerate(self.columns, 1) if other in sharing]
        # Words with spaces or digits may be a patient's, in a file that has no header row.
        header = self.headers.get(name, name)
        field, shown = (header, f"`{header}`") if header.isidentifier() else ("file", "the same")
        message = f"Columns {' and '.join(numbers[:5])} are named {shown}. Rename or remove one."
        return InvalidInput.about(field, "duplicate_header", message, *remedies)


def check_size(rows: int, columns: int, field: str) -> None:
    for count, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            message = f"A table may have at most {limit:,} {what}. Send a part of it."
            raise LimitExceeded.about(field, f"too_many_{what}", message)


def columns_of(rows: Sequence[Mapping[str, Any]], field: str = "rows") -> dict[str, Sequence[Any]]:
    names = list(rows[0]) if rows else []
    if set(map(len, rows)) <= {len(names)}:
        with suppress(KeyError):
            return {name: list(map(itemgetter(name), rows)) for name in names}
    names = list(dict.fromkeys(chain.from_iterable(rows)))
    check_size(len(rows), len(names), field)
    return {name: [row.get(name) for row in rows] for name in names}


def typed_columns(
    columns: Mapping[str, Any], rows: Ints, *, in_file: bool
) -> tuple[dict[str, pl.Series], list[Fault]]:
    typed, faults = {}, []
    for name, cells in zip(map(str, columns), columns.values(), strict=True):
        try:
            name.encode()
            try:
                typed[name] = to_series(cells)
            except TypeError:
                cells = list(map(plain, cells))
                message = (
                    "A cell must be a number, text, true, false or null; not a list or an object."
                )
                faults.append(
                    Fault("invalid_cell", name, message, rows[list(map(is_nested, cells))])
                )
                typed[name] = to_series(
                    [json.dumps(c, default=str) if is_nested(c) else c for c in cells]
                )
        except UnicodeError:
            message = "The table holds text that is not valid Unicode."
            raise InvalidInput.about(
                "file" if in_file else "rows", "invalid_cell", message
            ) from None
    return typed, faults


def _markers_among_numbers(texts: pl.Series) -> set[str]:
    """The markers in a column that otherwise holds numbers."""
    found, numbers = set(), False
    for text in texts.drop_nulls().unique().to_list():
        if parse_number(text) is not None:
            numbers = True
        elif is_marker(text):
            found.add(level_key(text))
        else:
            return set()
    return found if numbers else set()
