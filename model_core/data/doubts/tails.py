"""Values at either end of a column that do not belong with the rest, judged by its shape alone."""

import re
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from model_core.arrays import Floats, Ints, Mask

_MOST_CODES = 6
_PILE = 3  # rows that share a value, where a thinning tail would have one each
_APART = 2.5  # a gap, in the widest of the steps beside it
_HOLE = 10  # rows that a gap would hold if its edges were joined
_FEW_ROWS = 0.05  # slips are rarer than this share; more far values are a group of their own
_FEWEST_ROWS = 10
_LEAP = 3  # a value this many times the next may be absurd
# 88, 999, 99.9 and 9997: one high digit throughout, or nines but for the last.
_CODE = re.compile(r"([6-9])\1+|([1-5])\2\2+|9+[6-8]|99+5")


@dataclass(frozen=True)
class Tally:
    """Distinct values in rising order, and their rows."""

    values: Floats
    counts: Ints

    @classmethod
    def of(cls, cells: Floats) -> "Tally":
        return cls(*np.unique(cells[~np.isnan(cells)], return_counts=True))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, part: slice | Mask) -> "Tally":
        return Tally(self.values[part], self.counts[part])

    def mirrored(self) -> "Tally":
        return Tally(-self.values[::-1], self.counts[::-1])

    def rows(self) -> int:
        return int(self.counts.sum())

    def median(self) -> float:
        return float(self.values[self.counts.cumsum().searchsorted(self.rows() / 2)])

    def is_whole(self) -> bool:
        return not (self.values % 1).any()

    def is_yes_no(self) -> bool:
        return len(self) == 2 and self.values.tolist() == [0, 1]

    def top_step(self) -> float:
        return float(np.diff(self.values[-6:]).max())


@dataclass(frozen=True)
class Tail:
    kind: Literal["codes", "zeros", "far"]
    part: Tally
    is_certain: bool

    def mirrored(self) -> "Tail":
        return replace(self, part=self.part.mirrored())


def find_tails(tally: Tally) -> tuple[list[Tail], Tally]:
    """The doubtful values, each group judged without those before it; and the other values."""
    tails: list[Tail] = []
    for find in (_low_codes, _high_codes, _high_codes, _spike, _zeros, _far_above, _far_below):
        if len(tally) > 2 and tally.rows() >= _FEWEST_ROWS and (tail := find(tally)):
            tails.append(tail)
            tally = tally[~np.isin(tally.values, tail.part.values)]
    return tails, tally


def looks_like_code(value: float) -> bool:
    return _CODE.fullmatch(_digits(value)) is not None


def _digits(value: float) -> str:
    return f"{abs(value):.15g}".replace(".", "") if abs(value) >= 1 else ""


def _is_all_nines(value: float, fewest: int) -> bool:
    return len(digits := _digits(value)) >= fewest and not digits.strip("9")


def _high_codes(tally: Tally) -> Tail | None:
    """Numbers such as 999, or 7 and 9 above a short scale, with a gap below them."""
    for size in range(min(_MOST_CODES, len(tally) - 2), 0, -1):
        body, top = tally[:-size], tally[-size:]
        if top.values[0] > 0 and all(v in (7, 8, 9) or looks_like_code(v) for v in top.values):
            judge = _above_a_scale if top.values[0] <= 9 else _above_a_measurement
            if (is_certain := judge(body, top)) is not None:
                return Tail("codes", top, is_certain)
    return None


def _above_a_scale(body: Tally, top: Tally) -> bool | None:
    """Whether these are codes for certain, or perhaps; None if they are not."""
    first, last = body.values[[0, -1]]
    if first not in (0, 1) or last - first + 1 != len(body) or not body.is_whole():
        return None
    unused = top.values[0] - last - 1
    if unused * np.sqrt(body.counts[-1] * top.counts.mean()) < _HOLE or top.rows() > body.rows():
        return None
    if top.values[-1] < 9:  # days of the week, for one, end at 7
        return False if unused > 1 and top.rows() >= _PILE else None
    return top.rows() >= _PILE or len(body) == 2


def _above_a_measurement(body: Tally, top: Tally) -> bool | None:
    code, last = top.values[0], body.values[-1]
    gap, is_pile = code - last, top.counts.max() >= _PILE
    if gap <= max(3, _APART * body.top_step()):
        return None
    if gap > (last - body.values[0]) / 2:
        if is_pile or code >= 3 * abs(last) or _is_all_nines(code, 3):
            return True
        return False if _is_all_nines(code, 2) else None
    edge = body[-10:]  # near the rest, they may also be a ceiling
    return False if is_pile and gap * edge.rows() >= _HOLE * np.ptp(edge.values) else None


def _low_codes(tally: Tally) -> Tail | None:
    """A few whole numbers below zero, where the rest of the column is not; or else -999."""
    size = int(tally.values.searchsorted(0))
    low, body = tally[:size], tally[size:]
    are_few = 0 < size <= _MOST_CODES and len(body) >= 2 and low.is_whole()
    if are_few and (is_certain := _below_zero(body, low)) is not None:
        return Tail("codes", low, is_certain)
    return tail.mirrored() if size and (tail := _high_codes(tally.mirrored())) else None


def _below_zero(body: Tally, low: Tally) -> bool | None:
    gap, step = body.values[0] - low.values[-1], body.mirrored().top_step()
    piled = bool(low.counts.min() >= _PILE)
    if gap >= 3 and gap > _APART * step:
        return bool(low.counts.max() >= _PILE or gap > 4 * _APART * step)
    if not (piled or body.is_yes_no()) or 3 * low.rows() > body.rows():
        return None
    if not body.is_whole() or (np.diff(low.values) > step).any() or gap > step == 1:
        return True
    # Beside zero, they may be the end of a scale that thins out towards them.
    rising = np.diff(np.append(low.counts, body.counts[: 2 if len(low) == 1 else 1])) > 0
    is_lopsided = body.values[-1] >= -3 * low.values[0] and not rising.all()
    is_third_answer = body.is_yes_no() and 2 * low.rows() < body.counts.min()
    return False if is_lopsided or is_third_answer else None


def _spike(tally: Tally) -> Tail | None:
    """A 99 or 999 among the other values, that far more rows have than its neighbours."""
    for place in tally.values.searchsorted([99, 99.9, 999, 999.9, 9999]).tolist():
        if 5 <= place < len(tally) and _is_all_nines(tally.values[place], 2):
            around = np.append(tally.counts[place - 5 : place], tally.counts[place + 1 : place + 6])
            if tally.counts[place] >= max(2 * _PILE, 4 * around.max()):
                return Tail("codes", tally[place : place + 1], False)
    return None


def _zeros(tally: Tally) -> Tail | None:
    """Zeros under a measurement that stays well clear of zero. A count comes right down to it."""
    body = tally[1:]
    if tally.values[0] or len(body) < 9 or tally.counts[0] > 2 * body.rows():
        return None
    lowest, step = body.values[0], np.median(np.diff(body.values[:6]))
    is_clear = lowest > 2 * _APART * step and lowest >= body.median() / 5
    return Tail("zeros", tally[:1], False) if is_clear else None


def _far_above(tally: Tally) -> Tail | None:
    if tally.values[0] < 0:
        return _far_among_signed(tally)
    positive = tally[tally.values > 0]
    for cut in _leaps(positive):
        body, top = positive[:cut], positive[cut:]
        if top.rows() > body.rows():
            continue
        # A few distinct values say little of how far the column reaches.
        is_sparse = len(body) < 10
        reach = max(body.values[-1] / body.median(), 4 if is_sparse else 1)
        if (is_certain := _is_far(top.values[0] / body.values[-1], reach, top, tally)) is not None:
            return Tail("far", top, is_certain and not is_sparse)
    return None


def _far_below(tally: Tally) -> Tail | None:
    if tally.values[0] < 0:
        return tail.mirrored() if (tail := _far_among_signed(tally.mirrored())) else None
    for cut in reversed(_leaps(tally)) if tally.values[0] else ():
        low, body = tally[:cut], tally[cut:]
        first, median, last = body.values[0], body.median(), body.values[-1]
        gap, leap = first - low.values[-1], first / low.values[-1]
        if low.rows() > body.rows() or len(body) < 10:
            continue
        is_certain = _is_far(leap, median / first, low, tally)
        usual = max(median - first, (last - median) / 2, _APART * body.mirrored().top_step())
        if is_certain is not None and gap > usual:
            return Tail("far", low, is_certain)
        # Near on the raw scale, they may be in a larger unit. One value is a limit of detection.
        if leap >= 2 * _LEAP and len(low) >= (_HOLE if is_certain is None else _PILE):
            return Tail("far", low, False)
    return None


def _leaps(positive: Tally) -> list[int]:
    """The places at which a value is at least twice the one before."""
    return list((np.flatnonzero(positive.values[1:] >= 2 * positive.values[:-1]) + 1).tolist())


def _is_far(leap: float, reach: float, far: Tally, tally: Tally) -> bool | None:
    """On the log scale: the `leap` to them, against the others' `reach` from their median."""
    own_reach = np.sqrt(far.values[-1] / far.values[0]) if far.rows() > _PILE else 1
    if leap < max(reach, own_reach) ** 1.5:
        return None
    return bool(leap >= max(_LEAP, reach**2)) and _are_few(far, tally)


def _are_few(far: Tally, tally: Tally) -> bool:
    return far.rows() <= max(2, _FEW_ROWS * tally.rows())


def _far_among_signed(tally: Tally) -> Tail | None:
    """With no log scale to check against, it takes a much longer way."""
    median = tally.median()
    reaches = np.maximum(tally.values[:-1] - median, median - tally[1:].values[0])
    for cut in np.flatnonzero(tally.values[1:] - median >= 8 * reaches).tolist():
        top = tally[cut + 1 :]
        if cut >= 10 and _are_few(top, tally):
            return Tail("far", top, True)
    return None
