"""Finding the names that a user typed, and speaking of them without repeating a patient's."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches

from model_core.errors import InvalidInput

_FIELD_NAME = re.compile(r"[a-z][a-z_]{0,30}\d{0,2}", re.ASCII)


class Names:
    """The one matcher of column names: exactly, or else regardless of case, spaces and `_`."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = names
        self._by_folded: dict[str, list[str]] = {}
        for name in names:
            self._by_folded.setdefault(_fold(name), []).append(name)

    def find(self, typed: str) -> str | None:
        """None if no name fits, or if several fit loosely."""
        if typed in self._names:
            return typed
        matches = self._by_folded.get(_fold(typed), [])
        return matches[0] if len(matches) == 1 else None


def loose_pattern(name: str) -> str:
    """For finding, in a longer text, what `Names` may take for this name."""
    return "(?i:" + re.sub(r"(?<=.)(?:\\ |_)+(?=.)", r"[\\s_]+", re.escape(name)) + ")"


def tidy_name(name: str) -> str:
    return " ".join(name.replace("\ufeff", "").replace("\u200b", "").split())


def _fold(name: str) -> str:
    return tidy_name(name.replace("_", " ")).casefold()


def closest(name: str, known: Collection[str]) -> str | None:
    folded = {candidate.casefold(): candidate for candidate in known}
    matches = get_close_matches(name[:100].strip().casefold(), folded, n=1, cutoff=0.7)
    return folded[matches[0]] if matches else None


def did_you_mean(name: str, known: Collection[str]) -> str:
    """A sentence to append, or nothing."""
    return f" Did you mean `{match}`?" if (match := closest(name, known)) else ""


def safe_field(name: str, known: Collection[str], otherwise: str) -> str:
    """An unknown key, if it reads as a field's name. Other keys may be a patient's values."""
    return name if _FIELD_NAME.fullmatch(name) or closest(name, known) else otherwise


def listing(items: Sequence[object], most: int = 20) -> str:
    shown = ", ".join(f"`{item}`" for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def in_words(items: Sequence[str], joint: str) -> str:
    return f"{', '.join(items[:-1])} {joint} {items[-1]}" if len(items) > 1 else items[0]


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def named_twice(option: str, name: str) -> InvalidInput:
    message = f"`{option}` names `{name}` twice, in different spellings. Keep one."
    return InvalidInput.about(option, "invalid_option", message)
