"""The data on which fitting is timed: seeded simulations, awkward ones too, and public tables."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from model_core.arrays import Floats, Ints
from model_core.methods import Kind

TABLES = Path(__file__).resolve().parents[2] / "shared" / "data"

Data = tuple[Floats, Ints]


@dataclass(frozen=True)
class Case:
    name: str
    load: Callable[[], Data]
    target: float
    kind: Kind = "binary"
    l2: float | Literal["auto"] = 0.0


def simulate(rows: int, columns: int, classes: int = 2, trait: str = "") -> Data:
    rng = np.random.default_rng([rows, columns, classes])
    X = rng.standard_normal((rows, columns))
    if trait == "correlated":
        X = 0.45 * X + 0.9 * rng.standard_normal((rows, 1))
    if trait == "heavy tails":
        X /= np.sqrt(rng.chisquare(3, (rows, columns)))
    if trait == "rare indicators":
        shares = np.geomspace(40 / rows, 0.05, columns // 3)
        X[:, : len(shares)] = rng.random((rows, len(shares))) < shares
    scores = X @ rng.normal(0, 1.1 / np.sqrt(columns), (columns, classes))
    if trait == "1% events":
        scores[:, 1] -= 5.7
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    if trait == "sorted":
        order = np.argsort(y, kind="stable")
        X, y = X[order], y[order]
    if trait == "unscaled":
        X = (X + rng.uniform(0, 10, columns)) * np.geomspace(1e-3, 1e3, columns)
    return X, y


def table(file: str, outcome: str, binary: bool = True, drop: tuple[str, ...] = ()) -> Data:
    frame = pd.read_csv(TABLES / file, na_values="?").drop(columns=list(drop)).dropna()
    labels = frame.pop(outcome).to_numpy()
    X = np.ascontiguousarray(pd.get_dummies(frame, drop_first=True), dtype=np.float64)
    return X, np.unique(labels > 0 if binary else labels, return_inverse=True)[1]


def simulated(
    rows: int,
    columns: int,
    target: float,
    trait: str = "",
    classes: int = 2,
    kind: Kind = "binary",
    l2: float | Literal["auto"] = 0.0,
) -> Case:
    parts = [f"{kind} {rows:,} x {columns}", f"{classes} classes" * (classes > 2), trait]
    name = ", ".join(filter(None, [*parts, f"lambda {l2}" * bool(l2)]))
    return Case(name, partial(simulate, rows, columns, classes, trait), target, kind, l2)


def simulated_cases() -> list[Case]:
    traits = ("correlated", "heavy tails", "rare indicators", "1% events", "sorted", "unscaled")
    several: tuple[Kind, ...] = ("one_vs_all", "softmax")
    return [
        simulated(300, 13, 3),
        simulated(2_000, 10, 3, "unscaled"),
        simulated(5_000, 20, 3),
        simulated(10_000, 30, 3, "correlated"),
        simulated(5_000, 300, 3, "correlated", l2=1.0),
        simulated(50_000, 400, 3),
        simulated(20_000, 400, 3, "correlated"),
        *(simulated(100_000, 50, 5, trait) for trait in ("", *traits)),
        *(simulated(1_000_000, 30, 8, trait) for trait in ("", "correlated", "1% events")),
        *(simulated(20_000, 20, 3, "", 3, kind) for kind in several),
        *(simulated(5_000, 400, 3, "correlated", 10, kind, 1.0) for kind in several),
        simulated(500, 20, 3, l2="auto"),
        simulated(50_000, 30, 3, "correlated", l2="auto"),
        simulated(3_000, 20, 3, "", 4, "softmax", "auto"),
    ]


def table_cases() -> list[Case]:
    if not TABLES.is_dir():
        return []
    framingham = partial(table, "framingham.csv", "TenYearCHD")
    digits = partial(table, "digits_8x8.csv.gz", "digit", False)
    skin = partial(table, "dermatology.csv", "diagnosis", False)
    fetal = partial(table, "cardiotocography.csv", "fetal_health", False)
    return [
        Case("binary Cleveland", partial(table, "heart_cleveland.csv", "num"), 3),
        Case("binary Framingham", framingham, 3),
        Case(
            "binary GUSTO", partial(table, "gusto.csv.gz", "day30", drop=("sho", "ant", "tpa")), 3
        ),
        Case("binary Framingham, lambda auto", framingham, 3, l2="auto"),
        Case("one_vs_all digits, lambda 0.1", digits, 3, "one_vs_all", 0.1),
        Case("softmax digits, lambda 0.1", digits, 3, "softmax", 0.1),
        Case("one_vs_all dermatology, lambda 1", skin, 3, "one_vs_all", 1.0),
        Case("softmax dermatology, lambda 1", skin, 3, "softmax", 1.0),
        Case("softmax cardiotocography, lambda 1", fetal, 3, "softmax", 1.0),
    ]
