"""Speaking of names that the user typed, without repeating what might be a patient's."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches

_FIELD_NAME = re.compile(r"[a-z][a-z_]{0,30}\d{0,2}", re.ASCII)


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
