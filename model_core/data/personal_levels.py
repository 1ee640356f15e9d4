"""A name, identifier or note typed into a category, which would be stored as a rare level."""

import re
from collections.abc import Mapping

from model_core.data.identifiers import DATE, GIVEN_NAME, PERSONAL_CODE, PLACE, header_words
from model_core.values.markers import MARKERS

_MOST_ROWS = 2
_LONG_TAIL = 5  # a column with this many rare levels is expected to hold unfamiliar phrases
_FIXED_ANSWER = re.compile(r"[fmwyn]|yes|no|true|false|(fe)?male|(wo)?m[ae]n|(posi|nega)tive")
# Words of ordinary levels, which are seldom part of a person's name.
_ORDINARY = re.compile(
    r"not?|non|yes|none|other|unknown|unsure|unclear|maybe|sometimes|never|former|current|missing"
    r"|pending|prefer|known|done|binary|intersex|trans(gender)?|diverse?|(fe)?male|mixed|multiple"
    r"|mild|moderate|severe|low|high|very|heavy|(ab)?normal|borderline|indeterminate|(pre|ab)sent"
    r"|type|stage|grade|class|group|left|right|upper|lower|acute|disease|syndrome|failure|cancer"
    r"|pain|angina|heart|lung|cell|block|care|home|unit|ward|school|degree|time|self|smoker|lost"
    r"|native|pacific|islander|asian|indian|middle|(north|south|east|west)(ern)?|new|san|los|united"
    r"|of|or|and|with|to|in|\w{3,}(itis|oma|osis|emia|pathy|omy|ology|apy|[ts]ion|[aeo]ry|ive|ous)"
    r"|know|don|level|site|rare|trace|transfer|withdrew|\w*gender|(un|in|non)\w{4,}|\w+ican|\w+care"
)
# Surnames end like this too, so only a word with no name before it counts as an adjective.
_ADJECTIVE = re.compile(r"\w{4,}(ic|al|ed|ly)")
_PARTICLES = frozenset({"van", "von", "der", "den", "de", "del", "da", "di", "la", "al", "bin"})
_WORD = re.compile(r"[^\W\d_](?:['-]?[^\W\d_])+|[^\W\d_]\.")
_LONG_NUMBER = re.compile(r"\d{5}")
_CHINESE_NAME = re.compile(r"[王李张刘陈杨赵吴徐孙胡朱郭何林罗郑][\u4e00-\u9fff]{1,2}")


def stray_levels(header: str, rows: Mapping[str, int]) -> list[str]:
    """The rarest levels that are out of keeping with the others, given each level's rows."""
    rare = [level for level, count in rows.items() if count <= _MOST_ROWS]
    usual = [level for level, count in rows.items() if count > _MOST_ROWS][:200]
    # In a tiny table every level is rare, and each is held against the rest.
    return [
        level
        for level in rare
        if _is_stray(
            level[:200],
            header,
            usual or [other for other in rare[:20] if other != level],
            long_tail=len(rare) >= _LONG_TAIL,
        )
    ]


def _is_stray(level: str, header: str, others: list[str], *, long_tail: bool) -> bool:
    if _points_to_a_person(level):
        return not any(map(_points_to_a_person, others))
    if level.count(" ") >= 5 and all(level.count(" ") > 2 * o.count(" ") + 2 for o in others):
        return True  # a sentence
    words = header_words(level).split()
    if len(words) < 2 and (len(level) < 5 or level.islower()):
        return False
    familiar = set(re.findall(r"\w+", " ".join([header_words(header), *others]).casefold()))
    if level.isascii() and all(_FIXED_ANSWER.fullmatch(other.casefold()) for other in others):
        # In a yes/no or male/female column, most other words are suspect.
        odd = [w for w in words if _is_unfamiliar(w, familiar) and not _ADJECTIVE.fullmatch(w)]
        return 2 * sum(len(word) > 2 for word in odd) > len(words) or _has_name(level, familiar)
    if long_tail or not _has_name(level, familiar):
        return False
    return 2 * sum(_has_name(other, set()) for other in others) < len(others)


def _points_to_a_person(level: str) -> bool:
    if PERSONAL_CODE.search(level) and re.search(r"[\d@]", level):
        return True
    if _LONG_NUMBER.search(level) or DATE.fullmatch(level) or _CHINESE_NAME.fullmatch(level):
        return True
    words = header_words(level).split()
    # The shortest given names and titles are also abbreviations, such as ANA and MS.
    return PLACE.isdisjoint(words) and any(len(w) > 3 and GIVEN_NAME.fullmatch(w) for w in words)


def _is_unfamiliar(word: str, familiar: set[str]) -> bool:
    return not (word in familiar or word in PLACE or word in MARKERS or _ORDINARY.fullmatch(word))


def _has_name(level: str, familiar: set[str]) -> bool:
    """Whether two unfamiliar words in a row start with capitals, as in `Ada Lo` or `LO, A.`."""
    words = [word for word in _WORD.findall(level) if word not in _PARTICLES]
    if len(words) < 2 or not PLACE.isdisjoint(map(str.casefold, words)):
        return False
    proper = [word[0].isupper() and _is_unfamiliar(word.casefold(), familiar) for word in words]
    if words[-1][0].isupper() and not proper[-1]:
        return False  # a heading, such as `Chest Wall Pain`
    return any(
        proper[i] and proper[i + 1] and not _ADJECTIVE.fullmatch(words[i].casefold())
        for i in range(len(words) - 1)
    )
