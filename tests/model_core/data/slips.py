"""Ordinary tables, and the slips that exports add to them."""

from typing import NamedTuple

import numpy as np

MEASURES = ("age", "sbp", "creatinine")


class Slipped(NamedTuple):
    column: str
    table: dict
    clean: dict  # the table that a person would make of it


def ordinary(rng):
    rows = int(rng.choice([150, 400, 1500, 6000]))
    age = rng.normal(62, 11, rows).clip(25, 95).round()
    sbp = (100 + 0.5 * age + rng.normal(0, 16, rows)).round()
    creatinine = rng.lognormal(4.4, 0.3, rows).round(1)
    grade, smoker, statin = rng.integers(1, 5, rows), *(rng.random((2, rows)) < 0.4)
    terms = np.array([age, sbp, creatinine, grade, smoker, statin], dtype=float)
    effects = rng.choice([-0.4, 0, 0.3, 0.6], len(terms)) / terms.std(axis=1)
    score = effects @ (terms - terms.mean(axis=1, keepdims=True)) - rng.uniform(0, 1.3)
    return {
        **{name: x.tolist() for name, x in zip((*MEASURES, "grade"), terms, strict=False)},
        "smoker": smoker.astype(int).tolist(),
        "statin": np.where(statin, "Yes", "No").tolist(),
        "died": (score + rng.logistic(size=rows) > 0).astype(int).tolist(),
    }


def _overwrite(rng, table, column, wrong, count, *, is_lost=True):
    cells, clean = list(table[column]), list(table[column])
    for row in rng.choice(len(cells), count, replace=False):
        cells[row] = wrong(cells[row])
        clean[row] = None if is_lost else clean[row]
    return Slipped(column, table | {column: cells}, table | {column: clean})


def _pick(rng, choices):
    return choices[rng.integers(len(choices))]


def _some(rng, table):
    return max(8, int(len(table["died"]) * rng.uniform(0.02, 0.2)))


def _codes(rng, table, column, choices):
    codes = _pick(rng, choices)
    return _overwrite(rng, table, column, lambda _: _pick(rng, codes), _some(rng, table))


def codes_in_a_measurement(rng, table):
    choices = [[999], [888, 999], [9999], [-1], [-1, -3], [-9], [-99], [997, 998, 999], [999.9]]
    return _codes(rng, table, _pick(rng, MEASURES), choices)


def codes_in_a_scale(rng, table):
    choices = [[9], [7, 9], [8, 9], [99], [77, 99], [999], [-9], [-1, -3], [-7, -8]]
    return _codes(rng, table, _pick(rng, ["grade", "smoker", "statin", "died"]), choices)


def zeros_for_gaps(rng, table):
    return _codes(rng, table, _pick(rng, MEASURES), [[0]])


def misplaced_point(rng, table):
    factor = _pick(rng, [10, 100, 1000])
    return _overwrite(
        rng, table, _pick(rng, MEASURES[:2]), lambda x: x * factor, rng.integers(1, 3)
    )


def another_unit(rng, table):
    return _overwrite(rng, table, "creatinine", lambda x: round(x / 88.4, 2), _some(rng, table))


def initials(rng, table):
    return _overwrite(rng, table, "statin", lambda x: x[0], _some(rng, table), is_lost=False)


def rescaled_copy(rng, table):
    factor, offset, decimals = _pick(
        rng, [(365.25, 0, 0), (1 / 7.5, 0, 2), (1.37, 32, 1), (1 / 3, 0, 8)]
    )
    copy = (np.array(table[_pick(rng, MEASURES)]) * factor + offset).round(decimals).tolist()
    return Slipped("other", table | {"other": copy}, table)


SLIPS = [
    codes_in_a_measurement,
    codes_in_a_scale,
    zeros_for_gaps,
    misplaced_point,
    another_unit,
    initials,
    rescaled_copy,
]

HONEST = {
    "lognormal": lambda rng, n: rng.lognormal(3, rng.uniform(0.2, 2), n).round(rng.integers(3)),
    "gamma": lambda rng, n: rng.gamma(rng.uniform(0.3, 4), 30, n).round(1),
    "pareto": lambda rng, n: (10 + 10 * rng.pareto(2, n)).round(1),
    "poisson": lambda rng, n: rng.poisson(rng.uniform(0.2, 8), n),
    "overdispersed": lambda rng, n: rng.negative_binomial(0.5, rng.uniform(0.05, 0.6), n),
    "calcium": lambda rng, n: (rng.random(n) < 0.5) * rng.lognormal(4.5, 1.6, n).round(),
    "cigarettes": lambda rng, n: rng.choice(
        [0] * 12 + [1, 2, 3, 5, 9, 10, 15, 20, 20, 30, 40, 60], n
    ),
    "doses": lambda rng, n: rng.choice([0, 5, 10, 20, 40, 80], n),
    "score": lambda rng, n: rng.binomial(9, rng.uniform(0.1, 0.9), n),
    "change": lambda rng, n: rng.normal(rng.uniform(0, 3), rng.uniform(1, 4), n).round(),
    "heavy tails": lambda rng, n: rng.standard_t(4, n).round(2),
    "saturation": lambda rng, n: (100 - rng.gamma(2, 2, n)).round(),
    "stenosis": lambda rng, n: rng.choice([0, 25, 50, 70, 90, 99, 100], n),
}
