"""When two spellings are the same category, and which pairs plainly mean no and yes."""

import re
import unicodedata
from collections.abc import Iterable

from model_core.model.record import Label

_PLAIN_NUMBER = re.compile(r"[+-]?(\d{1,15}\.?\d{0,20}|\.\d{1,20})", re.ASCII)
# East Asian keyboards type ASCII at double width.
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}

# The keys of (no, yes).
YES_NO_PAIRS = (("0", "1"), ("false", "true"), ("no", "yes"))


def level_text(value: Label) -> str:
    """A level's tidy spelling: 1, 1.0 and " 1 " all give "1"."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        text = " ".join(unicodedata.normalize("NFC", value).split())
        text = text if text.isascii() else text.translate(_FULL_WIDTH)
        if not _PLAIN_NUMBER.fullmatch(text):
            return text
        value = float(text)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value)


def level_key(value: Label) -> str:
    """Equal for every spelling of one level."""
    return level_text(value).casefold()


def level_number(level: str) -> float | None:
    return float(level) if _PLAIN_NUMBER.fullmatch(level) else None


def sort_levels(levels: Iterable[str]) -> tuple[str, ...]:
    """Numbers by value, then words without regard to case."""

    def order(level: str) -> tuple[bool, float, str]:
        number = level_number(level)
        return number is None, number or 0.0, level.casefold()

    return tuple(sorted(levels, key=order))
