"""When two spellings are the same category, and which pairs plainly mean no and yes."""

import unicodedata
from collections.abc import Iterable, Sequence

from model_core.values.numbers import DIGIT_CODE, plain_number

# East Asian keyboards type ASCII at double width.
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_MOST_DIGITS = 35

# The keys of (no, yes).
YES_NO_PAIRS = (("0", "1"), ("false", "true"), ("no", "yes"))
ANSWERS = {key: position for pair in YES_NO_PAIRS for position, key in enumerate(pair)}
INITIALS = {word[0]: word for word in ANSWERS if word.isalpha()}
_EVENT_PAIRS = (*YES_NO_PAIRS, ("-1", "1"), ("negative", "positive"), ("absent", "present"))


def level_text(value: str | float) -> str:
    """A level's tidy spelling: 1, 1.0 and " 1 " all give "1". Codes such as 0117 and 1E5 stay."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        text = " ".join(unicodedata.normalize("NFC", value).split())
        text = text if text.isascii() else text.translate(_FULL_WIDTH)
        number = level_number(text)
        if number is None or "e" in text.lower() or len(text.strip("+-.")) > _MOST_DIGITS + 1:
            return text
        value = number
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value)


def level_number(level: str) -> float | None:
    """The number that a level is, unless it is a code whose digits a number would lose."""
    return None if DIGIT_CODE.match(level) else plain_number(level)


def level_key(value: str | float) -> str:
    """Equal for every spelling of one level."""
    return level_text(value).casefold()


def has_codes(levels: Iterable[str]) -> bool:
    return any(DIGIT_CODE.match(level) for level in levels)


def find_level(value: str | float, levels: Sequence[str]) -> int | None:
    """Its position. Where no level is a code, "01" is one more way of writing 1."""
    keys, key = list(map(level_key, levels)), level_key(value)
    if not has_codes(keys) and key not in keys and (number := plain_number(key)) is not None:
        key = level_key(number)
    return keys.index(key) if key in keys else None


def event_pair(levels: Iterable[str]) -> tuple[str, str] | None:
    """The keys of no event and the event, if these two levels plainly mean that."""
    keys = set(map(level_key, levels))
    return next((pair for pair in _EVENT_PAIRS if keys == set(pair)), None)


def are_numbers(levels: Iterable[str]) -> bool:
    return all(level_number(level) is not None for level in levels)


def sort_levels(levels: Iterable[str]) -> tuple[str, ...]:
    """Numbers by value, then words without regard to case."""

    def order(level: str) -> tuple[bool, float, str]:
        number = plain_number(level)
        return number is None, number or 0.0, level.casefold()

    return tuple(sorted(levels, key=order))
