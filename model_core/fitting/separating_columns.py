"""Naming the columns that separate the classes."""

import numpy as np

from model_core.arrays import Ints
from model_core.fitting.design import Design, design_in
from model_core.fitting.losses import Loss
from model_core.fitting.optimum import Settings, find_optimum
from model_core.fitting.result import Solution
from model_core.fitting.separation import separate_alone

_MAX_PRUNED = 16  # each column costs a fit, and a longer list is no use to a reader anyway
_TRIAL = Settings(max_iterations=100)


def responsible_columns(design: Design, solution: Solution) -> tuple[int, ...]:
    """Every column that separates alone, and a small set of the others if they do so together.

    `design` is the unrotated one of the fit that was found separated.
    """
    loss, at = solution.objective.loss, solution.objective.design.coordinates
    theta = solution.theta
    places = np.searchsorted(design.coordinates.kept, at.kept)
    alone = separate_alone(design, loss)[places]
    strength = np.ptp(np.vstack([at.unrotated(theta), np.zeros(len(places) + 1)]), axis=0)[1:]
    others = places[~alone][np.argsort(-strength[~alone], kind="stable")]
    named = places[alone]
    if not len(named) or _separate(design, loss, others):
        named = np.append(named, _few_that_separate(design, loss, others))
    return tuple(sorted(design.coordinates.kept[named].tolist()))


def _few_that_separate(design: Design, loss: Loss, ranked: Ints) -> Ints:
    """The shortest head of `ranked` that separates, less the columns it can do without."""
    too_few, enough = 1, len(ranked)
    while enough - too_few > max(1, enough // _MAX_PRUNED):
        count = min(2 * too_few, (too_few + enough) // 2)
        if _separate(design, loss, ranked[:count]):
            enough = count
        else:
            too_few = count
    chosen = ranked[:enough]
    if enough <= _MAX_PRUNED:
        for place in chosen[-2::-1]:  # the last is known to be needed
            if len(chosen) > 2 and _separate(design, loss, chosen[chosen != place]):
                chosen = chosen[chosen != place]
    return chosen


def _separate(design: Design, loss: Loss, places: Ints) -> bool:
    if len(places) < 2:
        return False
    part = design_in(design.coordinates.subset(np.sort(places)), design.columns)
    return find_optimum(part, loss, _TRIAL).separated
