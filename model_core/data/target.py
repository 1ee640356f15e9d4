"""Reading the outcome column: its classes, and which of them is the event."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from model_core.arrays import Floats, Ints
from model_core.data import remedies
from model_core.data.columns import Column, Request, as_category, read_column
from model_core.data.table import Table
from model_core.errors import InvalidInput, LimitExceeded, Remedy
from model_core.limits import MAX_CLASSES
from model_core.model.inputs import Declaration
from model_core.model.merges import merged_into
from model_core.model.outcome import Outcome
from model_core.model.record import Label, Notice
from model_core.options import TrainOptions
from model_core.values.levels import (
    ANSWERS,
    are_numbers,
    event_pair,
    find_level,
    level_key,
    level_number,
    level_text,
)
from model_core.values.markers import MARKERS
from model_core.values.names import listing
from model_core.values.numbers import plain_number
from model_core.values.vocabulary import MISSING


@dataclass(frozen=True)
class Target:
    outcome: Outcome
    classes: Floats  # each row's position in outcome.classes, or MISSING
    notices: tuple[Notice, ...] = ()


def read_target_column(table: Table, name: str, declared: Declaration, *, typed: bool) -> Column:
    """The outcome as levels. `typed`: the user has said that it holds classes."""
    head = table.columns[name].head(1_000)
    has_codes = head.dtype == pl.String and head.str.contains("^0[0-9]{2,}$").any()
    try:
        column = read_column(table, name, Request(declared, categorical=has_codes, named=True))
        assert isinstance(column, Column)
        if column.type == "number":
            column = as_category(column)
    except InvalidInput as error:
        if error.code == "mixed_column":
            message = (
                f"The outcome `{name}` mixes numbers with other text. Correct those cells, or "
                f"list them in `inputs.{name}.missing_values`."
            )
            places = [problem.row or problem.index or 0 for problem in error.problems]
            faulty = np.flatnonzero(np.isin(table.rows, places))
            raise table.refusal(error.code, name, message, faulty) from None
        if error.code in ("identifying_column", "too_many_terms"):
            raise _not_classes(name) from None
        # The remedies for a predictor, such as leaving it out, do not suit the outcome.
        problems = (
            replace(p, remedies=tuple(r for r in p.remedies if "exclude" not in r.options))
            for p in error.problems
        )
        raise type(error)(error.code, error.message, problems) from None
    if len(column.levels) > MAX_CLASSES:
        message = f"The outcome `{name}` has over {MAX_CLASSES} classes. Group its values."
        raise LimitExceeded.about("target", "too_many_classes", message)
    numbers = [plain_number(level) for level in column.levels]
    if len(numbers) > 2 and None not in numbers and not typed:
        lonely = int((column.level_counts() <= 2).sum())
        fractional = any(number and number % 0.5 for number in numbers)
        if (fractional and lonely) or (len(numbers) > 10 and lonely >= 3):
            raise _not_classes(name)
    return _without_unknowns(column)


def _not_classes(name: str) -> InvalidInput:
    message = (
        f"`{name}` looks like a measurement or an identifier, not an outcome with a few classes. "
        "Choose another `target`, or add a column that says who had the event."
    )
    return InvalidInput.about("target", "invalid_target", message)


def _without_unknowns(column: Column) -> Column:
    """Beside a plain no and yes, "unknown" is a missing outcome: neither a class nor a "no"."""
    known = [level for level in column.levels if level_key(level) not in MARKERS]
    if len(known) == len(column.levels) or not event_pair(known):
        return column
    positions = [known.index(level) if level in known else MISSING for level in column.levels]
    return Column(column.name, "category", relabel(column.values, positions), tuple(known))


def relabel(positions: Floats, new: Sequence[float] | Floats) -> Floats:
    """Each position replaced by its entry in `new`. Missing stays missing."""
    return np.asarray(np.append(new, MISSING)[np.fmin(positions, len(new)).astype(np.intp)])


def read_target(
    table: Table, column: Column, declared: Declaration, options: TrainOptions
) -> Target:
    codes = table.codes.get(column.name, {})
    into = {level_key(code): level_text(label) for label, code in codes.items()}
    into |= merged_into(declared.merge)
    target = _classes(table, column, options, into)
    update = {"missing_values": declared.missing_values, "merge": declared.merge}
    return replace(target, outcome=target.outcome.model_copy(update=update))


def _classes(table: Table, column: Column, options: TrainOptions, into: dict[str, str]) -> Target:
    """`into` has the level that a merged spelling, or a value label's code, stands for."""
    name, counts = column.name, column.level_counts()
    if np.count_nonzero(counts) < 2:
        message = (
            f"The outcome `{name}` has only one value. It needs rows with and without the event."
        )
        raise InvalidInput.about("target", "one_class", message)
    labels = _labels(table, column)

    def as_level(value: Label) -> Label:
        position = find_level(value, column.levels)
        return into.get(level_key(value), value) if position is None else column.levels[position]

    def is_level(value: Label) -> bool:
        return find_level(as_level(value), column.levels) is not None

    several = options.kind in ("one_vs_all", "softmax")
    if options.positive is not None:
        if several and len(labels) > 2:
            message = "`positive` makes a binary model. Leave out either it or `kind`."
            raise InvalidInput.about("positive", "invalid_option", message)
        positive = options.positive
        if isinstance(positive, str) and not is_level(positive):
            listed: list[Label] = [*positive.split(",")]  # as a list is typed into a form
            positive = listed if all(map(is_level, listed)) else positive
        events = list(map(as_level, positive)) if isinstance(positive, list) else as_level(positive)
        return _binary(column, labels, events)
    if pair := event_pair(column.levels):
        return _binary(column, labels, pair[1])
    if len(labels) == 2 and {into.get("0"), into.get("1")} == set(column.levels):
        return _binary(column, labels, into["1"])
    needs_event = not several or options.follow_up or isinstance(options.prevalence, float)
    if options.kind == "binary" or (len(labels) == 2 and needs_event):
        message = f"Set `positive` to the value of `{name}` that is the event{_choices(column)}."
        rarest_first = [labels[i] for i in np.argsort(counts)[:10]] if _choices(column) else []
        choices = (Remedy(f"The event is {level_text(x)}", {"positive": x}) for x in rarest_first)
        raise InvalidInput.about("positive", "positive_required", message, *choices)
    if not several:
        _refuse_typos(table, column, counts)
    outcome = Outcome(target=name, classes=labels)
    return Target(outcome, column.values, () if several else _class_notices(column))


def _labels(table: Table, column: Column) -> list[Label]:
    """The levels in the data's own type. Only JSON tells the text "1" from the number."""
    if not table.from_file and table.columns[column.name].dtype == pl.String:
        return list(column.levels)
    if column.levels == ("false", "true"):
        return [False, True]
    numbers = [number for number in map(level_number, column.levels) if number is not None]
    if len(numbers) < len(column.levels):
        return list(column.levels)
    return [int(number) if number.is_integer() else number for number in numbers]


def _choices(column: Column) -> str:
    """The values, unless one is so rare that it may be a patient's own."""
    harmless = all(len(level) <= 3 for level in column.levels) or column.level_counts().min() > 1
    return f": one of {listing(column.levels)}" if harmless else ""


def _binary(column: Column, labels: list[Label], positive: Label | list[Label]) -> Target:
    keys = [level_key(level) for level in column.levels]
    given = positive if isinstance(positive, list) else [positive]
    wanted = {level_key(value): value for value in given}
    if column.type == "boolean":
        wanted = {keys[ANSWERS[k]] if k in ANSWERS else k: v for k, v in wanted.items()}
    events = [key in wanted for key in keys]
    # A listed grade may be absent from this table, but an absent word is likelier a typo.
    absent = {key: value for key, value in wanted.items() if key not in keys}
    if not any(events) or any(plain_number(key) is None for key in absent):
        message = f"`positive` must be a value of `{column.name}`{_choices(column)}."
        raise InvalidInput.about("positive", "invalid_option", message)
    if all(events):
        message = f"`positive` covers every value of `{column.name}`. Leave out the non-events."
        raise InvalidInput.about("positive", "one_class", message)
    no = [label for label, event in zip(labels, events, strict=True) if not event]
    yes = [label for label, event in zip(labels, events, strict=True) if event]
    if isinstance(positive, list) or len(labels) > 2:
        outcome = Outcome(target=column.name, classes=(0, 1), groups=(no, [*yes, *absent.values()]))
    else:
        outcome = Outcome(target=column.name, classes=(*no, *yes))
    return Target(outcome, relabel(column.values, events))


def _refuse_typos(table: Table, column: Column, counts: Ints) -> None:
    """A stray value or two beside a plain no and yes would quietly make a third class."""
    common = np.argsort(counts)[-2:]
    strays = counts.sum() - counts[common].sum()
    if event_pair([column.levels[i] for i in common]) and strays <= min(2, counts.sum() / 20):
        message = (
            f"The outcome `{column.name}` has two classes, and a stray value. Correct it or list "
            f"it in `inputs.{column.name}.missing_values`; if it is a class, set `kind`."
        )
        faulty = np.flatnonzero(~np.isin(column.values, common) & ~np.isnan(column.values))
        # A longer stray value may be a patient's, and is not repeated.
        odd = [level for i, level in enumerate(column.levels) if i not in common]
        unknown = remedies.declare(column.name, "It means not recorded", missing_values=odd)
        a_class = Remedy("It is a class", {"kind": "one_vs_all"})
        choices = (unknown, a_class) if max(map(len, odd)) <= 3 else (a_class,)
        raise table.refusal("invalid_target", column.name, message, faulty, *choices)


def _class_notices(column: Column) -> tuple[Notice, ...]:
    keys = [level_key(level) for level in column.levels]
    graded = are_numbers(keys)
    if not graded and {"none", "no", "mild", "severe", "low", "high", "i", "ii"}.isdisjoint(keys):
        return ()
    example = f", such as [{', '.join(map(level_text, column.levels[1:]))}]" if graded else ""
    message = (
        f"`{column.name}` has {len(keys)} values, each fitted as a class of its own. If they are "
        f"grades of one condition, list those that count as the event in `positive`{example}."
    )
    above_lowest = {"positive": [*map(level_number, keys[1:])]}
    choices = [Remedy("All grades above the lowest are the event", above_lowest)] if graded else []
    return (
        Notice(code="several_classes", message=message, columns=[column.name], remedies=choices),
    )
