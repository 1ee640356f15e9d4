"""Missing codes, zeros that may be gaps, and absurd values, in a column of numbers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from model_core.data import remedies
from model_core.data.columns import Column
from model_core.data.doubts.doubt import Doubt
from model_core.data.doubts.tails import find_tails
from model_core.data.doubts.tally import Tail, Tally
from model_core.model.inputs import Declaration, Observed
from model_core.scoring.rules import plausible_range
from model_core.values.levels import level_text
from model_core.values.names import in_words, plural

_SAMPLE = 2_000
_RARE = 0.05


class Ends(NamedTuple):
    column: Column
    tails: list[Tail]
    body: Tally  # the other values

    def without_tails(self) -> Column:
        values, doubtful = self.column.values, [tail.part.values for tail in self.tails]
        usual = np.where(np.isin(values, np.concatenate(doubtful)), np.nan, values)
        return replace(self.column, values=usual)


def find_ends(column: Column, declared: Declaration) -> Ends:
    """A declared limit vouches for the values on its side, codes aside."""
    cells = column.values
    if len(cells) > 2 * _SAMPLE:  # a sample's gaps are wider still, so it can clear a column
        with_ends = np.append(cells[:: len(cells) // _SAMPLE | 1], np.repeat(column.ends, 10))
        if not find_tails(sample := Tally.of(with_ends))[0]:
            return Ends(column, [], sample)
    if declared.min is not None:
        cells = np.where(cells < declared.min, np.nan, cells)
    if declared.max is not None:
        cells = np.where(cells > declared.max, np.nan, cells)
    tails, body = find_tails(Tally.of(cells))

    def is_vouched_for(tail: Tail) -> bool:
        if tail.part.values[0] < body.values[0]:
            return declared.min is not None
        return declared.max is not None and not (tail.kind == "codes" and tail.is_certain)

    doubtful = [tail for tail in tails if not is_vouched_for(tail)]
    return Ends(replace(column, values=cells), doubtful, body)


def is_implausible(tail: Tail, body: Tally) -> bool:
    """Whether it should not widen the allowed range. What many patients may truly have does."""
    is_within_reach = tail.kind == "zeros" and body.values[0] < body.median() / 3
    return tail.is_certain or (tail.part.rows() < _RARE * body.rows() and not is_within_reach)


def tail_doubt(name: str, tail: Tail, body: Tally, place: str) -> Doubt:
    values, rows = tail.part.values, tail.part.rows()
    if tail.kind != "far":
        return code_doubt(name, values.tolist(), rows, is_certain=tail.is_certain)
    # The far values are patients' own, so neither the message nor the limit repeats them.
    first, last = body.values[[0, -1]].tolist()
    low, high = plausible_range(Observed(min=first, median=body.median(), max=last, whole=False))
    side, end, limit = "above", "max", min(high, last * 1.5) if last > 0 else high
    if values[0] < first:
        side, end, limit = "below", "min", max(low, first / 1.5) if first > 0 else low
    return Doubt(
        name,
        f"is far {side} its other values in "
        f"{plural(rows, 'row')}, as a typing slip or another unit would be. See {place}.",
        remedies.declare(name, "Set those rows aside", **{end: float(f"{limit:.6g}")}),
        "They are real values",
        tail.is_certain,
    )


def code_doubt(name: str, codes: Sequence[str | float], rows: int, *, is_certain: bool) -> Doubt:
    shown = [level_text(code) for code in codes]
    typed = [int(code) if isinstance(code, float) and code.is_integer() else code for code in codes]
    means, is_real = (
        ("means", "is a real value") if len(shown) == 1 else ("mean", "are real values")
    )
    both = in_words(shown, "and")
    return Doubt(
        name,
        f"is {in_words(shown, 'or')} in {plural(rows, 'row')}, which is unlike its other values "
        'and like a code for "not recorded".',
        remedies.declare(name, f"{both} {means} not recorded", missing_values=typed),
        f"{both} {is_real}",
        is_certain,
    )
