"""Which cells mean "not recorded"."""

import re
from collections.abc import Callable, Collection, Mapping

import polars as pl

from model_core.values.levels import level_key
from model_core.values.numbers import parse_number

_DASHES = frozenset({"-", "--", "---", "\N{EN DASH}", "\N{EM DASH}"})
_SIGNS = _DASHES | {
    "",
    "?",
    "??",
    ".",
    "..",
    "*",
    "nan",
    "<na>",
    "nat",
    "\\n",
    "#n/a",
    "#na",
    "#nv",
}
_SHEET_ERRORS = frozenset({"#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?"})
ALWAYS_MISSING = _SIGNS | _SHEET_ERRORS
# In a category these may also be a real level: North America, sodium, "not applicable".
ABBREVIATIONS = frozenset({"na", "n/a", "n.a.", "n.a", "null", "(null)"})
# In a category these are answers in their own right.
_WORDS = frozenset(
    {"none", "nil", "missing", "unknown", "unk", "nd", "n/d", "n.d.", "nk", "k.a."}
    | {
        f"not {word}"
        for word in ("available", "applicable", "done", "known", "measured", "recorded")
    }
)
MARKERS = ALWAYS_MISSING | ABBREVIATIONS | _WORDS

_SHORT_CODE = re.compile(r"[A-Z][A-Za-z]")
_COMMON_SHARE = 0.1


def is_marker(text: str) -> bool:
    return level_key(text) in MARKERS


def markers_among_numbers(texts: pl.Series) -> set[str]:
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


def missing_levels(
    counts: Mapping[str, int],
    spelled: Mapping[str, str],
    table_markers: Callable[[], Collection[str]],
) -> set[str]:
    """The keys that mean "missing" in a category, given each key's rows and spelling."""
    missing = counts.keys() & ALWAYS_MISSING
    if any(key.startswith("+") for key in counts):
        missing -= _DASHES  # a test read as -, +, ++
    others = [spelled[key] for key in counts.keys() - MARKERS]
    for key in counts.keys() & ABBREVIATIONS:
        among_codes = (
            key == "na"
            and any(_SHORT_CODE.fullmatch(level) and level.lower() != "no" for level in others)
            and all(len(level) <= 5 for level in others)
        )
        common = counts[key] >= max(2, _COMMON_SHARE * sum(counts.values()))
        if not (among_codes or (common and key not in table_markers())):
            missing.add(key)
    return missing
