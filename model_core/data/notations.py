"""Whether a column of text is meant to be numbers, given its rows by `level_key`."""

import re
from collections import Counter

from model_core.data.identifiers import DATE, PERSONAL_CODE
from model_core.values.levels import ANSWERS, INITIALS
from model_core.values.numbers import parse_number

_GRADE = re.compile(r"\d[a-e+]\d?|[<>≤≥]=? ?[1-9]|[1-9] or more")
_DIGITS = r"\d[\d.,' ]*|[.,]\d+"
# With signs alone: (0.2), 0.2-, $12, 90%. A limit or a plus may also name a band, as in <50 or 3+.
_SIGNED = re.compile(rf"[^\w<>≤≥#]{{0,3}}({_DIGITS})[^\w+]{{0,3}}")
# With a limit, a currency, a unit or a second part: <0.01, eur 1.50, 120/80, 5'11", 1.2 x 10^3.
_WORDED = re.compile(
    rf"(\W{{0,3}}|[a-z]{{1,3}} ?(?=\d+[.,]\d\d$))({_DIGITS})"
    rf"(([/±*·:]| ?[^\W\d]{{1,4}} ?) ?({_DIGITS}))?\D{{0,12}}(\^-?\d+\D{{0,4}}|(?<=m)[23])?"
)
_MOST_BANDS = 12


def holds_numbers(seen: Counter[str]) -> bool:
    """Most cells are plain numbers, though some may not be."""
    words = [key for key in seen if parse_number(key) is None]
    numbers = len(seen) - len(words)
    if words and numbers <= 6 and all(key.isdigit() or _GRADE.fullmatch(key) for key in seen):
        return False  # stages such as 1, 2a, 2b, or counts that end in 3+
    if words and seen.keys() <= ANSWERS.keys() | INITIALS.keys():
        return False
    limits = [word for word in words if word[0] in "<>≤≥" and parse_number(word[1:]) is not None]
    if numbers and len(limits) == len(words):
        return True  # a test with a limit of detection, however many rows are beyond it
    by_rows = 2 * sum(seen[word] for word in words) <= seen.total()
    return numbers > 0 and (by_rows or numbers > max(5, len(words)))


def are_measurements(seen: Counter[str]) -> bool:
    """Nearly all cells are numbers in another notation. A few doses such as `5 mg` are levels."""
    notation = _WORDED if len(seen) > _MOST_BANDS else _SIGNED
    found = sum(
        bool(notation.fullmatch(key[:40]) and not (DATE.fullmatch(key) or PERSONAL_CODE.match(key)))
        for key in seen
    )
    return len(seen) > 4 and found > 0.9 * len(seen)
