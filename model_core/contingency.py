"""Tests on a table of counts."""

from statistics import NormalDist

import numpy as np

from model_core.arrays import Floats, Ints, Mask


def cross_table(
    down: Ints | Mask, across: Ints, shape: tuple[int, int], counts: Floats | None = None
) -> Ints:
    """The number of rows with each pair of positions."""
    cells = np.bincount(down * shape[1] + across, counts, shape[0] * shape[1])
    return cells.astype(np.int64, copy=False).reshape(shape)


def association(table: Floats | Ints) -> float:
    """The G statistic: twice the log-likelihood gained by giving each row its own shares."""
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    seen = table > 0
    return 2 * float(table[seen] @ np.log(table[seen] / expected[seen]))


def trend(table: Floats | Ints, scores: Floats) -> float:
    """The score test of a slope over the columns' `scores`, for each row against the rest."""
    totals, sizes = table.sum(axis=0), table.sum(axis=1)
    deviations = scores - totals @ scores / totals.sum()
    between = np.square(table @ deviations)[sizes > 0] @ (1 / sizes[sizes > 0])
    return float(totals.sum() * between / (totals @ np.square(deviations)))


def chi2_limit(degrees: int, chance: float) -> float:
    """The chi-squared value that is exceeded with this chance, by Wilson and Hilferty's formula."""
    variance = 2 / (9 * degrees)
    return float(degrees * (1 - variance - NormalDist().inv_cdf(chance) * variance**0.5) ** 3)
