"""How a text file's rows are cut into cells, judged by the first of them."""

import csv
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from model_core.data.identifiers import names_people
from model_core.values.numbers import plain_number
from service.ingest.csv_rows import csv_reader, text_lines
from service.ingest.layout import HEAD_ROWS, Row, filled
from service.ingest.text import Text

HEAD_BYTES = 1 << 20
_DELIMITERS = "\t;|,"  # the first wins a tie: commas may be decimal marks


def find_delimiter(text: Text) -> str:
    scores = {choice: _regularity(text, choice) for choice in _DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    # R's default is a space, which text also holds. So nothing else may fit, and numbers must show.
    header, first_row = (line.split() for line in _first_lines(text))
    may_be_spaced = len(header) > 1 and len(first_row) > 1 and any(map(plain_number, first_row))
    return " " if may_be_spaced and _regularity(text, " ") > 2 * scores[best] else best


def has_row_names(head: Sequence[Row], text: Text) -> bool:
    """R's `write.table` starts each row with its name, and gives that column no header."""
    rows = [row for row in head[1:] if filled(row)]
    if not rows or len(head[0]) < 2 or {len(row) for row in rows} != {len(head[0]) + 1}:
        return False
    names = [row[0] for row in rows]
    if len(set(names)) < len(names) or not any(row[-1].strip() for row in rows):
        return False
    # Else the first column may be the user's own, with a delimiter too many in each row.
    header, first_row = _first_lines(text)
    quotes_text_only = first_row.startswith('"') and first_row.count('"') < 2 * len(rows[0])
    is_quoted_as_by_r = quotes_text_only and header.count('"') == 2 * len(head[0])
    is_counted = len(names) > 4 and names == [str(number + 1) for number in range(len(names))]
    is_own = names_people(head[0][0]) and not (is_quoted_as_by_r and names[0].isdigit())
    return (is_quoted_as_by_r or is_counted) and not is_own


def _first_lines(text: Text) -> list[str]:
    return [*islice(text_lines(text[:HEAD_BYTES], "replace"), 2), "", ""][:2]


def _regularity(text: Text, delimiter: str) -> int:
    """How many of the first rows this delimiter cuts into the same number of cells."""
    try:
        rows = list(
            islice(
                csv_reader(text_lines(text[:HEAD_BYTES], "replace"), delimiter, strict=False),
                HEAD_ROWS,
            )
        )
    except csv.Error:
        return 0
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.values(), default=0) + widths.total() + (delimiter == "," and not widths)
