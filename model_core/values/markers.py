"""Which texts mean "not recorded". All are given as level keys."""

import re
from collections.abc import Callable, Collection, Mapping
from string import ascii_lowercase

from model_core.values.levels import level_key

_DASHES = frozenset({"-", "--", "---", "\N{EN DASH}", "\N{EM DASH}"})
_SIGNS = frozenset({"", "?", "??", ".", "..", "*", "nan", "<na>", "nat", "\\n"}) | {
    f".{letter}"
    for letter in ascii_lowercase + "_"  # the kinds of missing in Stata and SAS
}
_SHEET_ERRORS = frozenset(
    {"#n/a", "#na", "#nv", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}
)
# In a category these may also be a real level: North America, sodium, "not applicable".
ABBREVIATIONS = frozenset({"na", "n/a", "n.a.", "n.a", "null", "(null)"})
# In a category these are answers in their own right.
_NOTHING = frozenset({"none", "nil"})
_WORDS = frozenset(
    {"missing", "unknown", "unk", "nd", "n/d", "n.d.", "nk", "k.a."}
    | {f"not {w}" for w in ("available", "applicable", "done", "known", "measured", "recorded")}
)
# Among numbers, all of them are missing.
MARKERS = _DASHES | _SIGNS | _SHEET_ERRORS | ABBREVIATIONS | _WORDS | _NOTHING
# As levels, these say that the answer is not known.
UNKNOWNS = ABBREVIATIONS | _WORDS

_SHORT_CODE = re.compile(r"[A-Z][A-Za-z]")
_COMMON_SHARE = 0.1


def is_marker(text: str) -> bool:
    return level_key(text) in MARKERS


def markers_among(levels: Collection[str], *, abbreviations: bool) -> frozenset[str]:
    """The markers that mean "missing" beside these words."""
    is_test = any(level.startswith("+") for level in levels)  # read as -, +, ++
    markers = _SIGNS | _SHEET_ERRORS | (frozenset() if is_test else _DASHES)
    return markers | ABBREVIATIONS if abbreviations else markers


def missing_abbreviations(
    counts: Mapping[str, int],
    spelled: Mapping[str, str],
    table_markers: Callable[[], Collection[str]],
) -> set[str]:
    """Those in a training column that are no level, given each key's rows and spelling."""
    missing, others = set(), [spelled[key] for key in counts.keys() - MARKERS]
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
