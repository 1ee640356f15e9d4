"""Missing codes and second spellings among the levels of a category or of the outcome."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from model_core.data import remedies
from model_core.data.columns import Column
from model_core.data.doubts.doubt import Doubt
from model_core.data.doubts.missing_codes import looks_like_code
from model_core.data.doubts.numbers import code_doubt
from model_core.data.doubts.tails import find_tails
from model_core.data.doubts.tally import Tally
from model_core.data.target import Target
from model_core.model.record import Label
from model_core.values.levels import ANSWERS, INITIALS, level_key, level_number, level_text
from model_core.values.markers import MARKERS, UNKNOWNS
from model_core.values.names import listing, plural

# The marks that "non-smoker", "non smoker" and "nonsmoker." differ in.
_PUNCTUATION = re.compile(r"(?<=[^\W\d]{2})(?:[ ._-]+(?=[^\W\d])|\.$)")
_ROMAN = re.compile("[ivx]+[a-c]?")
_MOST_ABBREVIATED = 12


def spelling_doubt(column: Column) -> Doubt | None:
    """Y beside Yes, and levels that differ only in punctuation."""
    rows = dict(zip(column.levels, column.level_counts().tolist(), strict=True))
    alike: dict[str, list[str]] = defaultdict(list)
    for level in sorted(rows, key=lambda level: -rows[level]):
        alike[_PUNCTUATION.sub("", level_key(level))].append(level)
    for short, word in _abbreviations([key for key in alike if key not in MARKERS]).items():
        alike[word] = [*(alike[word] or [word]), *alike.pop(short)]
    merges = {first: others for first, *others in alike.values() if others}
    if not merges:
        return None
    count = sum(rows[other] for others in merges.values() for other in others)
    pairs = ", ".join(f"{listing(others)} beside `{first}`" for first, others in merges.items())
    return Doubt(
        column.name,
        f"has a second spelling in {plural(count, 'row')}: {pairs}.",
        remedies.declare(column.name, "Each pair is one level", merge=merges),
        "They are different levels",
        is_certain=True,
    )


def _abbreviations(keys: list[str]) -> dict[str, str]:
    """The word that each short key stands for."""
    if len(keys) > _MOST_ABBREVIATED:
        return {}
    answers = {key for key in keys if key.isalpha() or key in ANSWERS}
    if answers <= {*ANSWERS, *INITIALS} and answers & ANSWERS.keys():
        return {key: INITIALS[key] for key in keys if key in INITIALS}
    words = [key for key in keys if key.isalpha() and not _ROMAN.fullmatch(key)]
    found = {}
    for short in (key for key in keys if key.isalpha() and len(key) <= 3):
        longer = [word for word in words if word.startswith(short) and len(word) > len(short) + 1]
        if len(longer) == 1:
            found[short] = longer[0]
    # One match may be chance, as of "no" and "normal", unless it is an initial in a column of two.
    is_one_of_two = len(keys) == 3 and all(len(short) == 1 for short in found)
    return found if len(found) > 1 or is_one_of_two else {}


def codes_among_words(column: Column) -> Doubt | None:
    numbers = {level: n for level in column.levels if (n := level_number(level)) is not None}
    words = {level_key(level) for level in column.levels if level not in numbers} - MARKERS
    is_yes_no = words <= ANSWERS.keys()
    codes = {
        level: number
        for level, number in numbers.items()
        if number < 0 or looks_like_code(number) or (is_yes_no and number in (7, 8, 9))
    }
    others = numbers.keys() - codes.keys() - ({"0", "1"} if is_yes_no else set())
    if len(words) < 2 or not codes or others or any(re.search(r"\d", word) for word in words):
        return None
    rows = column.level_counts()[[column.levels.index(level) for level in codes]].sum()
    return code_doubt(column.name, list(codes.values()), int(rows), is_certain=True)


def codes_among_classes(column: Column, positive: Label | list[Label] | None) -> Iterator[Doubt]:
    """In an outcome whose values are numbers. One that is named as the event is no code."""
    numbers = [level_number(level) for level in column.levels]
    if None in numbers:
        return
    events = set(map(level_key, positive if isinstance(positive, list) else [str(positive)]))
    for tail in find_tails(Tally(np.array(numbers, np.float64), column.level_counts()))[0]:
        codes = tail.part.values.tolist()
        if tail.kind == "codes" and events.isdisjoint(map(level_key, codes)):
            yield code_doubt(column.name, codes, tail.part.rows(), is_certain=tail.is_certain)


def unknowns_as_no_event(column: Column, target: Target) -> Doubt | None:
    """Where `positive` leaves "Unknown" among the values that mean no event."""
    others = [level_text(label) for label in (target.outcome.groups or [()])[0]]
    unknown = [level for level in others if level_key(level) in UNKNOWNS]
    if not 0 < len(unknown) < len(others):
        return None
    rows = np.isin(column.values, [column.levels.index(level) for level in unknown])
    count = plural(int(rows.sum()), "row")
    return replace(
        code_doubt(column.name, unknown, 0, is_certain=False),
        sign=f"is {listing(unknown)} in {count}, which would count as no event.",
        otherwise="Count them as no event",
        rows=rows,
    )
