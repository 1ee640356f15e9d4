"""Deciding what one column is: a number, a yes/no answer, a category, or nothing to learn from."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import polars as pl

from model_core.arrays import Floats, Ints
from model_core.data import column_errors, identifiers, remedies
from model_core.data.cells import read_cells
from model_core.data.notations import are_measurements, holds_numbers
from model_core.data.personal_levels import stray_levels
from model_core.data.preview_records import Reason
from model_core.data.series import spellings, spread
from model_core.data.table import Table
from model_core.errors import InvalidInput
from model_core.limits import LARGEST_VALUE, MAX_TERMS
from model_core.model.inputs import Declaration, InputType
from model_core.model.merges import Merges, merged_into
from model_core.values.levels import ANSWERS, YES_NO_PAIRS, level_key, level_text, sort_levels
from model_core.values.markers import ABBREVIATIONS, MARKERS, markers_among, missing_abbreviations
from model_core.values.numbers import DIGIT_CODE, LONG_CODE
from model_core.values.vocabulary import MISSING, Vocabulary

_SAMPLE = 20_000


@dataclass(frozen=True)
class Column:
    name: str
    type: InputType
    values: Floats  # numbers or level positions, and MISSING
    levels: tuple[str, ...] = ()
    ends: tuple[float, float] = (0, 0)  # a number's lowest and highest

    def level_counts(self) -> Ints:
        present = self.values[~np.isnan(self.values)]
        return np.bincount(present.astype(np.intp), minlength=len(self.levels))


@dataclass(frozen=True)
class LeftOut:
    name: str
    reason: Reason
    is_usable: bool = False  # if it is asked for


@dataclass(frozen=True)
class Request:
    """What the user has said about a column."""

    declared: Declaration
    categorical: bool = False
    named: bool = False
    """It was asked for, so it is used or refused but never left out."""
    alone: bool = False
    """It is the only candidate for a predictor."""


def read_column(table: Table, name: str, request: Request) -> Column | LeftOut:
    if table.headers.get(name) == "" and not request.named:
        return LeftOut(name, "identifier")
    for fault in table.faults_in(name):
        if not request.named and (reason := identifiers.names_people(name)):
            return LeftOut(name, reason)
        raise table.fault_error(fault, remedies.exclude(name))
    if request.declared.merge:
        table = _with_merges(table, name, request.declared.merge)
    if _holds_digit_codes(table.columns[name], request):
        return _from_texts(table, name, request, Counter())
    if table.columns[name].dtype.is_numeric():
        return _from_numbers(table, name, request)
    seen = _sample_counts(table, name, request.declared)
    if seen and seen.keys() <= ANSWERS.keys() and not seen.keys() <= {"0", "1"}:
        if not request.categorical and (column := _from_answers(table, name, request, seen)):
            return column
    elif holds_numbers(seen) and not request.declared.merge:
        return _from_numbers(table, name, request)
    return _from_texts(table, name, request, seen)


def _with_merges(table: Table, name: str, merges: Merges) -> Table:
    texts, codes = spellings(table.columns[name])
    into, labels = merged_into(merges), table.codes.get(name, {})
    merged = [into.get(level_key(t)) or into.get(level_key(labels.get(t, t)), t) for t in texts]
    series = pl.Series(name, merged, pl.String).gather(codes)
    return replace(table, frame=table.frame.with_columns(series))


def _holds_digit_codes(series: pl.Series, request: Request) -> bool:
    """Whether as numbers its levels would lose digits. A padded number, 063, may be measured."""
    if series.dtype.is_integer():
        return cast(int, series.max() or 0) >= LONG_CODE
    if series.dtype != pl.String:
        return False
    if request.categorical:
        return series.str.strip_chars().str.contains(DIGIT_CODE.pattern).any()
    return 2 * (head := series.head(100)).str.contains("^[0-9]{16,}$").sum() > head.count()


def _sample_counts(table: Table, name: str, declared: Declaration) -> Counter[str]:
    """Rows by `level_key`, in a sample of the cells that cannot mean "missing"."""
    ignored = MARKERS | set(map(level_key, declared.missing_values))
    texts, codes = spellings(spread(table.columns[name].drop_nulls(), 1_000))
    counts, unit = Counter[str](), "" if declared.merge else declared.suffix()
    for text, count in zip(texts, np.bincount(codes).tolist(), strict=True):
        if (key := level_key(text.strip().removesuffix(unit))) not in ignored:
            counts[key] += count
    return counts


def _from_numbers(table: Table, name: str, request: Request) -> Column | LeftOut:
    numbers = read_cells(
        table, name, Vocabulary({}, request.declared.missing_values), request.declared.suffix()
    )
    low, high = float(np.fmin.reduce(numbers)), float(np.fmax.reduce(numbers))
    if np.isnan(low):
        return _empty(name, request)
    readable = max(-low, high) <= LARGEST_VALUE
    if not request.named:
        finite = numbers if readable else numbers[~(np.abs(numbers) > LARGEST_VALUE)]
        if finite.size and (why := identifiers.screen_numbers(name, finite, alone=request.alone)):
            return LeftOut(name, why, is_usable=readable)
    if not readable:
        if request.categorical and not table.columns[name].dtype.is_numeric():
            return _from_texts(table, name, request, Counter())
        raise column_errors.not_numbers(table, name, np.abs(numbers) > LARGEST_VALUE)
    if request.categorical:
        return as_category(Column(name, "number", numbers))
    ranged = request.declared.min is not None or request.declared.max is not None
    if (low, high) == (0, 1) and not ranged and not ((numbers > 0) & (numbers < 1)).any():
        return Column(name, "boolean", numbers, YES_NO_PAIRS[0])
    return Column(name, "number", numbers, ends=(low, high))


def as_category(column: Column) -> Column:
    """A column of numbers, with each distinct number as a level."""
    present = ~np.isnan(column.values)
    distinct = np.unique(column.values[present])
    cells = int(present.sum())
    if (cells >= 20 and identifiers.nearly_all_distinct(len(distinct), cells)) or (
        len(distinct) > 2 and identifiers.numbers_name_people(column.name, column.values)
    ):
        raise column_errors.identifying(column.name)
    if distinct[-1] >= LONG_CODE:
        raise column_errors.digits_lost(column.name)
    column_errors.check_level_count(column.name, len(distinct))
    return _as_levels(column.name, column.values, distinct)


def numbers_as_levels(name: str, numbers: Floats) -> Column:
    """For numbers that are known to name no one."""
    return _as_levels(name, numbers, np.unique(numbers[~np.isnan(numbers)]))


def _as_levels(name: str, numbers: Floats, distinct: Floats) -> Column:
    positions = np.where(np.isnan(numbers), MISSING, distinct.searchsorted(numbers))
    return Column(name, "category", positions, tuple(map(level_text, distinct.tolist())))


def _from_answers(table: Table, name: str, request: Request, seen: Counter[str]) -> Column | None:
    """A yes/no column, unless it also holds other answers such as "unknown"."""
    markers = markers_among(ANSWERS, abbreviations=True)
    values = read_cells(table, name, Vocabulary(ANSWERS, request.declared.missing_values, markers))
    if np.isinf(values).any():
        return None
    pair = max(YES_NO_PAIRS, key=lambda pair: seen[pair[0]] + seen[pair[1]])
    if pair == ("no", "yes"):  # these name a term, so they keep the table's spelling
        _, spelled = _tally(*spellings(spread(table.columns[name], _SAMPLE)))
        pair = (spelled.get("no", "no"), spelled.get("yes", "yes"))
    return Column(name, "boolean", values, pair)


def _tally(texts: list[str], codes: Ints) -> tuple[Counter[str], dict[str, str]]:
    """Each key's rows, and its commonest spelling; lower case wins a tie."""
    by_spelling: Counter[str] = Counter()
    for text, count in zip(texts, np.bincount(codes).tolist(), strict=True):
        by_spelling[level_text(text)] += count
    counts: Counter[str] = Counter()
    spelled = {}
    for count, text in sorted((count, text) for text, count in by_spelling.items()):
        counts[text.casefold()] += count
        spelled[text.casefold()] = text
    return counts, spelled


def _once_for_each_patient(table: Table, codes: Ints) -> Ints:
    """A surname is no less a patient's own for being on each of their visits."""
    if table.patients is None:
        return codes
    size = int(codes.max()) + 1
    return np.unique(table.patients * size + codes) % size


def _from_texts(table: Table, name: str, request: Request, seen: Counter[str]) -> Column | LeftOut:
    series = table.columns[name]
    is_free = not (request.categorical or request.declared.merge or identifiers.names_people(name))
    if is_free and are_measurements(seen):
        return _from_numbers(table, name, replace(request, named=True))
    if len(series) > _SAMPLE and spread(series, 2 * _SAMPLE).n_unique() > _SAMPLE / 2:
        # Far too many to be levels, so a sample is enough to say what they are.
        sample = list(seen)
        reason, _ = identifiers.screen_texts(name, sample, len(sample)) if sample else (None, True)
        if request.named:
            raise column_errors.identifying(name)
        return LeftOut(name, reason or "identifier")

    texts, codes = spellings(series)
    counts, spelled = _tally(texts, _once_for_each_patient(table, codes))
    declared = set(map(level_key, request.declared.missing_values))
    keys = counts.keys() - markers_among(counts, abbreviations=False)
    keys -= declared or missing_abbreviations(counts, spelled, lambda: table.markers)
    if not keys - ABBREVIATIONS:
        return _empty(name, request)
    levels = sort_levels(spelled[key] for key in keys)
    reason, identifying = identifiers.screen_texts(name, levels, sum(counts[key] for key in keys))
    if identifying and request.named:
        raise column_errors.identifying(name)
    reason = reason or identifiers.screen_levels([counts[key] for key in keys])
    if not request.named and reason:
        is_usable = not identifying and 1 < len(levels) <= MAX_TERMS
        return LeftOut(name, reason, is_usable)
    column_errors.check_level_count(name, len(levels))
    positions = {level.casefold(): float(i) for i, level in enumerate(levels)}
    values = np.array([positions.get(level_key(text), MISSING) for text in texts])[codes]
    if strays := stray_levels(name, {level: counts[level.casefold()] for level in levels}):
        raise column_errors.stray_cells(
            table, name, np.isin(values, [levels.index(s) for s in strays])
        )
    return Column(name, "category", values, levels)


def _empty(name: str, request: Request) -> LeftOut:
    if request.named:
        raise InvalidInput.about(
            name, "empty_column", f"`{name}` has no values.", remedies.exclude(name)
        )
    return LeftOut(name, "empty")
