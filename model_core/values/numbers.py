"""What a number looks like: as programs write it, and as people do."""

import math
import re
import unicodedata
from typing import Literal

Mark = Literal[".", ","]

# 1,234 and 1.234: either a little over one, or over a thousand.
AMBIGUOUS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
OTHER_MARK: dict[Mark, Mark] = {".": ",", ",": "."}


def _unsigned(mark: Mark, whole: str = "[0-9]+") -> str:
    return rf"(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?"


def _with_separators(mark: Mark) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{OTHER_MARK[mark]} '][0-9]{{3}})+"
    in_lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
    return _unsigned(mark, f"[0-9]+|{grouped}{in_lakhs}")


UNSIGNED = _unsigned(".")
# By decimal mark. These patterns also suit polars.
PLAIN = {mark: re.compile(rf"^[+-]?{_unsigned(mark)}$") for mark in OTHER_MARK}
WRITTEN = {mark: re.compile(rf"^[+-]?{_with_separators(mark)}$") for mark in OTHER_MARK}

_TYPESET = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"}
)
_LONGEST = 400
# Whole numbers from here up are codes: a float may not hold all their digits.
LONG_CODE = 10**15
# Digits that a float would not give back: a leading zero, or too many of them.
DIGIT_CODE = re.compile(r"^(?:0[0-9]+|[0-9]{16,})$")


def plain_number(text: str) -> float | None:
    """The finite number, if the text is one with a decimal point and no separators."""
    return number if PLAIN["."].match(text) and math.isfinite(number := float(text)) else None


def whole_number(text: str) -> int | None:
    """A count, length or version, as a header or a URL gives it."""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 12 else None


def parse_number(text: str, only: Mark | None = None) -> float | None:
    """The number, in any usual notation. With no decimal mark given, a point is tried first."""
    if len(text) > _LONGEST:
        return None
    text = _tidy(text)
    for mark in (only,) if only else OTHER_MARK:
        if WRITTEN[mark].match(text):
            digits = text.replace(OTHER_MARK[mark], "").replace(" ", "").replace("'", "")
            return float(digits.replace(mark, "."))
    return None


def is_ambiguous(text: str) -> bool:
    return re.match(AMBIGUOUS, _tidy(text)) is not None


def _tidy(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPESET)
    return text.strip().removeprefix("'")  # a spreadsheet's "keep as text"
