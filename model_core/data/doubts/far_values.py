"""Values that are far from the rest on both the raw and the log scale."""

import numpy as np

from model_core.data.doubts.tally import APART, PILE, Tail, Tally

_FEW_ROWS = 0.05  # slips are rarer than this share; more far values are a group of their own
_ABSURD = 3  # times the nearest other value
_MANY = 10  # distinct values that show how far a column reaches, or rows that show a group
_SIGNED_REACHES = 8


def far_above(tally: Tally) -> Tail | None:
    if not _are_few(tally[tally.values < 0], tally):
        return _far_among_signed(tally)
    positive = tally[tally.values > 0]
    if (found := _beyond_a_gap(positive)) is None:
        return None
    top, is_certain = found
    return Tail("far", positive[-top:], is_certain and _are_few(positive[-top:], tally))


def far_below(tally: Tally) -> Tail | None:
    if not _are_few(tally[tally.values < 0], tally):
        return tail.mirrored() if (tail := _far_among_signed(tally.mirrored())) else None
    positive = tally[tally.values > 0]
    if len(positive) < _MANY or not _are_few(tally[tally.values <= 0], tally):
        return None
    # As reciprocals, the lowest values are the highest, at the same distances on the log scale.
    reciprocals = Tally(1 / positive.values[::-1], positive.counts[::-1])
    size, is_certain = _beyond_a_gap(reciprocals) or (0, True)  # with none, a sign may have slipped
    low, body = tally[: size - len(positive)], positive[size:]
    if not len(low) or len(body) < _MANY or (not size and low.values[0] == 0):
        return None
    first, median, last = body.quantile(0.01), body.median(), body.quantile(0.99)
    usual = max(median - first, (last - median) / 2, APART * body.mirrored().top_step())
    if first - low.values[-1] > usual * (1 if size else 2) and first >= median / 5:
        are_zeros = 2 * low[low.values == 0].rows() > low.rows()  # which may be real
        return Tail("far", low, is_certain and _are_few(low, tally) and not are_zeros)
    # Near on the raw scale, they may be in a larger unit. One value is a limit of detection.
    is_apart = size >= PILE and body.values[0] >= 2 * _ABSURD * low.values[-1]
    return Tail("far", low, False) if is_apart else None


def _are_few(part: Tally, tally: Tally) -> bool:
    return part.rows() <= max(2, _FEW_ROWS * tally.rows())


def _beyond_a_gap(positive: Tally) -> tuple[int, bool] | None:
    """How many of the highest values lie beyond a gap on the log scale, and if that is absurd.

    A gap runs from a value to its double. A large group beyond it may have a few stragglers in it.
    """
    values, rows = positive.values, np.append(0, positive.counts.cumsum())
    ends = values.searchsorted(2 * values)
    within, beyond = rows[ends] - rows[1:], rows[-1] - rows[ends]
    is_gap = (beyond > 0) & (_MANY * within <= beyond) & (2 * rows[1:] >= rows[-1])
    for last in np.flatnonzero(is_gap).tolist():
        body, far = positive[: last + 1], positive[ends[last] :]
        is_group, is_sparse, median = far.rows() >= _MANY, len(body) < _MANY, body.median()
        # One or two values are held against the highest of the rest, and a group against most.
        edge = body.quantile(0.99) if is_group else body.values[-1]
        leap, reach = far.quantile(0.1) / edge, max(edge / median, 4 if is_sparse else 1)
        own_reach = 1 if _are_few(far, positive) else far.quantile(0.99) / far.median()
        if leap >= max(reach, own_reach) ** 1.5:
            # The cut is at the gap's widest step, or lower where stragglers are out of reach too.
            gap = values[last : values.searchsorted(far.quantile(0.1)) + 1]
            first = min(gap[1:][np.argmax(gap[1:] / gap[:-1])], max(edge * reach**2, gap[1]))
            is_absurd = leap >= max(_ABSURD, reach**2) and not is_sparse
            return int((values >= first).sum()), bool(is_absurd)
    return None


def _far_among_signed(tally: Tally) -> Tail | None:
    """With no log scale to check against, it takes a much longer way."""
    median = tally.median()
    reaches = np.maximum(tally.values[:-1] - median, median - tally.values[1])
    for last in np.flatnonzero(tally.values[1:] - median >= _SIGNED_REACHES * reaches).tolist():
        if last >= _MANY and _are_few(top := tally[last + 1 :], tally):
            return Tail("far", top, True)
    return None
