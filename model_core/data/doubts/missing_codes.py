"""Numbers that stand for "not recorded", known by their form and by where they lie."""

import re

import numpy as np

from model_core.data.doubts.tally import APART, PILE, Tail, Tally

_MOST_CODES = 6
_HOLE = 10  # rows that a gap would hold if its edges were joined
# 88, 999, 99.9 and 9997: one high digit throughout, or nines but for the last.
_CODE = re.compile(r"([6-9])\1+|([1-5])\2\2+|9+[6-8]|99+5")


def looks_like_code(value: float) -> bool:
    return bool(_CODE.fullmatch(_digits(value))) and (value % 1 == 0 or _digits(value)[0] in "89")


def _digits(value: float) -> str:
    return f"{abs(value):.15g}".replace(".", "") if abs(value) >= 1 else ""


def _is_all_nines(value: float, fewest: int) -> bool:
    return len(digits := _digits(value)) >= fewest and not digits.strip("9")


def high_codes(tally: Tally) -> Tail | None:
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
        return False if unused > 1 and top.rows() >= PILE else None
    return top.rows() >= PILE or len(body) == 2


def _above_a_measurement(body: Tally, top: Tally) -> bool | None:
    """As `_above_a_scale`. In a single row, a skewed column may reach 88 or 99 by chance."""
    code, last = top.values[0], body.values[-1]
    gap, is_pile = code - last, top.counts.max() >= PILE
    if gap <= max(3, APART * body.top_step()):
        return None
    if gap > (last - body.values[0]) / 2:
        if is_pile or code >= 3 * abs(last) or _is_all_nines(code, 3):
            return True
        return False if _is_all_nines(code, 2) else None
    edge = body[-10:]  # near the rest, they may also be a ceiling
    return False if is_pile and gap * edge.rows() >= _HOLE * np.ptp(edge.values) else None


def low_codes(tally: Tally) -> Tail | None:
    """A few whole numbers below zero, where the rest of the column is not; or else -999."""
    size = int(tally.values.searchsorted(0))
    low, body = tally[:size], tally[size:]
    are_few = 0 < size <= _MOST_CODES and len(body) >= 2 and low.is_whole()
    if are_few and (is_certain := _below_zero(body, low)) is not None:
        are_codes = low.counts.min() >= PILE or all(
            v >= -9 or looks_like_code(v) for v in low.values
        )
        return Tail("codes" if are_codes else "far", low, is_certain)
    return tail.mirrored() if size and (tail := high_codes(tally.mirrored())) else None


def _below_zero(body: Tally, low: Tally) -> bool | None:
    """As `_above_a_scale`."""
    gap, step = body.values[0] - low.values[-1], body.mirrored().top_step()
    piled = bool(low.counts.min() >= PILE)
    if gap >= 3 and gap > APART * step:
        return bool(low.counts.max() >= PILE or gap > 4 * APART * step)
    if not (piled or body.is_yes_no()) or 3 * low.rows() > body.rows():
        return None
    # The rows that the unused numbers among and above them would have, between such neighbours.
    values, counts = np.append(low.values, body.values[0]), np.append(low.counts, body.counts[0])
    absent = np.sqrt(counts[:-1] * counts[1:]) @ (np.diff(values) > step)
    if not body.is_whole() or (len(low) <= PILE and absent >= (1 if body.is_yes_no() else _HOLE)):
        return True
    if body.is_yes_no():
        return False if 2 * low.rows() < body.counts.min() else None
    is_lopsided = body.values[-1] >= -3 * low.values[0]
    return False if absent > 2 * PILE or (is_lopsided and not _thins_out(body, low)) else None


def _thins_out(body: Tally, low: Tally) -> bool:
    """Whether the rows fall away through zero, and no more slowly below it, as at a scale's end."""
    roots = np.sqrt(np.append(low.counts, body.counts[:2]))  # each varies by about 0.5 by chance
    falls = body.counts[:5].max() >= 1.5 * body.counts[0] and (np.diff(roots) > -1.5).all()
    return bool(falls and roots[:-2].max() < roots[-2] ** 2 / roots[-1] + 2)


def spike(tally: Tally) -> Tail | None:
    """A 99 or 999 among the other values, that far more rows have than its neighbours."""
    for place in tally.values.searchsorted([99, 99.9, 999, 999.9, 9999]).tolist():
        if 5 <= place < len(tally) and _is_all_nines(tally.values[place], 2):
            around = np.append(tally.counts[place - 5 : place], tally.counts[place + 1 : place + 6])
            if tally.counts[place] >= max(2 * PILE, 4 * around.max()):
                return Tail("codes", tally[place : place + 1], False)
    return None


def zeros(tally: Tally) -> Tail | None:
    """Zeros under a measurement that stays well clear of zero. A count comes right down to it."""
    body = tally[1:]
    if tally.values[0] or len(body) < 9 or tally.counts[0] > 2 * body.rows():
        return None
    lowest, step = body.values[0], np.median(np.diff(body.values[:6]))
    is_clear = lowest >= max(body.median() / 5, body.quantile(0.9) / 15)
    return Tail("zeros", tally[:1], False) if is_clear and lowest > 2 * APART * step else None
