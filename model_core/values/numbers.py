"""Numbers as people write them: either decimal mark, thousands separators, a typeset minus."""

import re
import unicodedata

import polars as pl

from model_core.data.preview_records import Mark

# 1,234 and 1.234: either a little over one, or over a thousand.
AMBIGUOUS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
OTHER_MARK: dict[Mark, Mark] = {".": ",", ",": "."}


def _grammar(mark: Mark) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{OTHER_MARK[mark]} '][0-9]{{3}})+"
    in_lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
    whole = rf"(?:[0-9]+|{grouped}{in_lakhs})"
    return rf"^[+-]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?$"


_GRAMMARS = {mark: re.compile(_grammar(mark)) for mark in OTHER_MARK}
_TYPESET = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"}
)
_LONGEST = 400


def parse_number(text: str, only: Mark | None = None) -> float | None:
    """The number, if the text is one. With no mark given, a point is tried first."""
    if len(text) > _LONGEST:
        return None
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPESET)
    text = text.strip().removeprefix("'")  # a spreadsheet's "keep as text"
    for mark in (only,) if only else OTHER_MARK:
        if _GRAMMARS[mark].match(text):
            digits = text.replace(OTHER_MARK[mark], "").replace(" ", "").replace("'", "")
            return float(digits.replace(mark, "."))
    return None


def marks_shown(texts: pl.Series) -> set[Mark]:
    """The decimal marks of the cells that can be read in only one way."""
    texts = texts.str.strip_chars()
    point, comma = (texts.str.contains(grammar.pattern) for grammar in _GRAMMARS.values())
    only: dict[Mark, pl.Series] = {".": point & ~comma, ",": comma & ~point}
    return {mark for mark, cells in only.items() if cells.any()}
