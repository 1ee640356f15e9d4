"""Recognising columns that describe no patient's state: identifiers, names, dates, free text."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from model_core.arrays import Floats
from model_core.data.preview_records import Reason

_PATIENT = "patients?|pat|pt|subject|subj|participant|person|member|client|paciente|patienten"
_PERSON = f"{_PATIENT}|mother|father"
_RECORD = "record|case|study|encounter|visit|admission|chart|sample|accession|row|serial|medical"
_PART_OF_NAME = "first|last|given|middle|maiden|sur|fore|nick|vor|nach"
_NUMBER = "id|no|nr|num|number|code|key|ref|#"
# Patterns over a header's words, in lower case with single spaces.
_ID_HEADER = re.compile(
    rf"(({_PERSON}|{_RECORD}|nhs|hospital(?= n)|insurance|unique) ?)+({_NUMBER})"
    rf"|id|id ({_PERSON}|{_NUMBER})|row ?names?|unnamed \d+|index level \d+|(u?subj|rand|p|u)id"
    r"|(.* )?(mrn|ssn|uuid|guid|identifier|e ?mail|(tele)?phone|passport)( (no|number|address))?"
    r"|.*(编号|住院号|病历号|病案号|身份证号?|序号)"
)
_NAME_HEADER = re.compile(
    rf"(({_PERSON}|{_PART_OF_NAME}|full|family|[fls]) ?)*names?|.* ({_PART_OF_NAME}) ?name"
    rf"|name of ({_PERSON})|nom|prénom|nombre|apellidos?|nome|cognome|naam|initials"
    r"|next of kin|(home |street )?address|.*姓名|氏名|名前|이름|фио|имя|фамилия"
)
_PERSON_HEADER = re.compile("patient|subject|subj|participant|person|paciente|患者|пациент")
# The identifiers that stay with a patient, unlike those of a visit; and those that often do.
_PATIENT_HEADER = re.compile(
    rf"(unique )?({_PATIENT}|nhs|hospital(?= n)|medical ?record) ?({_NUMBER}|identifier|uuid|name)"
    rf"|id ({_PATIENT})|(u?subj|rand|p)id|(.* )?(mrn|ssn)( (no|number))?|病历号|病案号|身份证号?"
    rf"|{_PERSON_HEADER.pattern}"
)
_RECORD_HEADER = re.compile(rf"((record|case|study|chart) ?({_NUMBER}))|u?id|identifier|编号")
_COUNTER_HEADER = re.compile(rf"index|idx|obs|seq|s no|n|{_RECORD}|{_NUMBER}|.* (no|nr|number|key)")
_ORDINAL_HEADER = re.compile(r"(visit|admission|encounter|sample) ?(no|nr|num|number|#)")
_NOTE_HEADER = re.compile(r"(.* )?(notes?|comments?|remarks?|free text|bemerkung(en)?)|备注")
_DATE_HEADER = re.compile(r"\b(date|dob|datum|fecha|timestamp|birthdate|birthday)\b|日期")
_YEAR_HEADER = re.compile(r"\b(year|yr|jahr|année|año|anno|jaar)\b|年")
_MEASURE_HEADER = re.compile(
    r"\b(age|dose|days?|weeks?|months?|years?|time|score|count|weight|height|level|value|cost"
    r"|hours?|minutes?|duration|size|salary|[rw]bc|income|load|platelets?|chol|bp|sbp|rate|x\d*)\b"
)

_MONTH = r"(jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)|(19|20)\d\d[-/][01]\d"
    rf"|\d\d?(st|nd|rd|th|\.)?[- /]?{_MONTH}[- /,]*\d{{2,4}}"
    rf"|{_MONTH}[- ]\d\d?(st|nd|rd|th)?,? ?\d{{2,4}}"
    r"|\d{4}年\d\d?月(\d\d?日)?|\d\d?:\d\d(:\d\d)?( ?[ap]m)?)([T ,:]+\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
PERSONAL_CODE = re.compile(r"\S+@\S+\.\w+|[0-9a-fA-F-]{20,}|\d{3}[- ]\d{2,3}[- ]\d{4}")
_KIND = re.compile(r"[A-Z]|[a-z][a-z -]+")
_SERIAL = re.compile(r"[A-Za-z]{0,10}[-_ #/]?\d[\d-]{2,}[A-Za-z]?")
_FULL_NAME = re.compile(r"[^\W\d_][^\s\d,]*(,? [^\W\d_][^\s\d,]*){1,3}")
GIVEN_NAME = re.compile(
    "ahmed|alice|ali|ana|anna|anne|bob|carlos|carol|charles|daniel|david|dr|elizabeth|emily|emma"
    "|fatima|hans|james|jane|jean|jennifer|john|jose|josé|joseph|juan|linda|maria|mary|michael"
    "|mohammed|mr|mrs|ms|olivia|patricia|paul|peter|richard|robert|sarah|susan|thomas|wei|william"
)
PLACE = frozenset({"st", "saint", "hospital", "clinic", "centre", "center", "infirmary"})
# One patient seldom has more rows than this; a real category's levels usually do.
_MOST_VISITS = 20
_THIN_LEVEL, _MOST_THIN_LEVELS = 10, 10
# 2005 to 2035 as a spreadsheet counts days. A measurement this large would spread wider.
_SHEET_DAYS = 38_353, 49_310


def header_words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:80])
    return " ".join(re.findall(r"[^\W_]+|#", spaced)).casefold()


def names_people(name: str) -> Reason | None:
    """Whether the header alone says that the values point to people."""
    words = header_words(name)
    if _NAME_HEADER.fullmatch(words):
        return "name"
    return "identifier" if _ID_HEADER.fullmatch(words) or _PERSON_HEADER.fullmatch(words) else None


def patient_identifiers(names: Iterable[str]) -> tuple[list[str], bool]:
    """The columns that may say who the patient is, and whether their headers leave no doubt."""
    words = {name: header_words(name) for name in names}
    certain = [name for name in words if _PATIENT_HEADER.fullmatch(words[name])]
    return certain or [n for n in words if _RECORD_HEADER.fullmatch(words[n])], bool(certain)


def speaks_of_dates(name: str) -> bool:
    return bool(_DATE_HEADER.search(words := header_words(name)) or _YEAR_HEADER.search(words))


def numbers_name_people(name: str, numbers: Floats) -> bool:
    """As `names_people`, but a small `visit_number` that recurs says first, second or third."""
    if _ORDINAL_HEADER.fullmatch(header_words(name)) and np.fmax.reduce(numbers) < 100:
        known = numbers[~np.isnan(numbers)]
        return 2 * len(np.unique(known)) > len(known)
    return names_people(name) is not None


def nearly_all_distinct(distinct: int, cells: int) -> bool:
    return distinct > max(2, 0.8 * cells)


def screen_numbers(name: str, numbers: Floats, *, alone: bool) -> Reason | None:
    """Why a column of numbers is no measurement. `alone`: it is the only candidate."""
    head = numbers[:64]
    if (np.abs(head - np.rint(head)) > 0).any():
        return "date" if _DATE_HEADER.search(header_words(name)) and (head > 1e4).any() else None
    low, high = float(np.fmin.reduce(numbers)), float(np.fmax.reduce(numbers))
    if low >= 0 and high <= 1:
        return None
    words = header_words(name)
    if (_DATE_HEADER.search(words) and low > 1e4) or _are_compact_dates(numbers, low, high):
        return "date"
    if numbers_name_people(name, numbers) or words.endswith(" id"):
        return "identifier"
    if alone or low < 0 or _MEASURE_HEADER.search(words):
        return None
    if len(numbers) >= 20 and _SHEET_DAYS[0] <= low < high <= _SHEET_DAYS[1]:
        return "date"
    if high - low < len(numbers) / 2 - 1:
        return None
    present = numbers[~np.isnan(numbers)]
    if not np.array_equal(present, np.rint(present)):
        return None
    counted = len(present) >= 30 and high - low + 1 == len(present)
    issued = low >= 1e6 and len(present) >= 8 and float((present % 10 != 0).mean()) > 0.5
    issued = issued and len(f"{low:.0f}") == len(f"{high:.0f}")
    # In a few rows, a real count may have no value twice.
    numbered = _COUNTER_HEADER.fullmatch(words) and (
        len(present) >= 20 or (np.diff(present) > 0).all()
    )
    if counted or issued or numbered:
        return "identifier" if len(np.unique(present)) == len(present) else None
    return None


def _are_compact_dates(numbers: Floats, low: float, high: float) -> bool:
    if not 1900_01_01 <= low <= high <= 2100_12_31:
        return False
    return not ((numbers % 100 > 31) | (numbers % 100 < 1) | (numbers // 100 % 100 > 12)).any()


def screen_texts(name: str, levels: Sequence[str], cells: int) -> tuple[Reason | None, bool]:
    """Why a column of text is no category, and whether its values would identify people.

    `levels` are the distinct values of its `cells` filled cells.
    """
    count = len(levels)
    sample = levels[:: count // 200 + 1]
    sparse = cells <= _MOST_VISITS * count
    distinct = nearly_all_distinct(count, cells)

    def mostly(pattern: re.Pattern[str]) -> bool:
        return sum(bool(pattern.fullmatch(level[:100])) for level in sample) >= 0.8 * len(sample)

    words = header_words(name)
    # A `patient` column may also just tell inpatients from outpatients, and `address` be "rural".
    kinds = count <= 5 and cells >= 10 * count and all(map(_KIND.fullmatch, levels))
    reason = names_people(name)
    if reason == "identifier" or words == "address":
        reason = None if kinds or (count <= 2 and _PERSON_HEADER.fullmatch(words)) else reason
    if reason:
        return reason, True
    if mostly(DATE):
        return "date", cells < 5 * count or "birth" in words or "dob" in words
    if mostly(PERSONAL_CODE):
        return "identifier", True
    if mostly(_FULL_NAME) and _are_full_names(sample, many=sparse and count >= 10):
        return "name", distinct or cells < 5 * count or _are_full_names(sample, many=False)
    if sum(bool(GIVEN_NAME.fullmatch(level.lower())) for level in sample) >= max(
        2, len(sample) / 4
    ):
        return "name", True
    length = sum(map(len, sample)) / len(sample)
    if _NOTE_HEADER.fullmatch(words) or length > 100 or (length > 40 and sparse and count > 5):
        return "free_text", cells < 5 * count
    if distinct:
        wordy = sum(level.count(" ") for level in sample) >= 2 * len(sample)
        return "free_text" if wordy else "identifier", cells >= 6 or length > 8
    serial = count >= 10 and (words.endswith(" id") or mostly(_SERIAL)) and sparse
    if serial or (count > 20 and cells < 2.5 * count):
        return "identifier", cells < 2.5 * count
    return None, False


def screen_levels(rows: Sequence[int]) -> Reason | None:
    """From each level's rows. Surnames and codes for people are many and thin, under any header."""
    thin = sum(count < _THIN_LEVEL for count in rows)
    if thin > _MOST_THIN_LEVELS and 2 * thin >= len(rows):
        return "thin_levels"
    return "constant" if len(rows) == 1 else None


def _are_full_names(levels: Sequence[str], *, many: bool) -> bool:
    parts = [set(header_words(level).split()) for level in levels]
    if sum(any(map(GIVEN_NAME.fullmatch, words)) for words in parts) >= 0.3 * len(levels):
        return not any(words & PLACE for words in parts)
    # Places and diagnoses share a word ("Hospital", "disease"), or are not in capitals throughout.
    shared = max(Counter(word for words in parts for word in words).values(), default=0)
    capitals = sum(level.istitle() or level.isupper() for level in levels)
    return many and shared < 0.5 * len(levels) and capitals >= 0.8 * len(levels)
