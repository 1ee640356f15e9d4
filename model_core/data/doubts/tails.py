"""Values at either end of a column that do not belong with the rest, judged by its shape alone."""

import numpy as np

from model_core.data.doubts.far_values import far_above, far_below
from model_core.data.doubts.missing_codes import high_codes, low_codes, spike, zeros
from model_core.data.doubts.tally import Tail, Tally

_FEWEST_ROWS = 10
# A column may have both 9 and 999.
_IN_TURN = (low_codes, high_codes, high_codes, spike, zeros, far_above, far_below)


def find_tails(tally: Tally) -> tuple[list[Tail], Tally]:
    """The doubtful values, each group judged without those before it; and the other values."""
    tails: list[Tail] = []
    for find in _IN_TURN:
        if len(tally) > 2 and tally.rows() >= _FEWEST_ROWS and (tail := find(tally)):
            tails.append(tail)
            tally = tally[~np.isin(tally.values, tail.part.values)]
    return tails, tally
