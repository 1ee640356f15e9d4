"""Why a patient got their score: each input's share of it, and how sure the probability is."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from weakref import WeakKeyDictionary

import numpy as np

from model_core.arrays import Floats, Mask
from model_core.intervals import Interval
from model_core.limits import LARGEST_VALUE
from model_core.model.expressions import Term, compile_expression
from model_core.model.record import Record
from model_core.scoring.predictor import Predictions, Predictor
from model_core.scoring.risk_interval import RiskInterval


class Explanation(Record):
    """With several classes, `baseline` and `contributions` are given by class."""

    baseline: float | dict[str, float]
    """The log odds of the typical patient."""
    contributions: dict[str, float] | dict[str, dict[str, float]]
    """What each input adds to the baseline, in log odds."""
    probability_ci95: Interval | None = None
    """From the size of the training data and from estimated inputs, where the fit supports it."""


def explain(predictor: Predictor, predictions: Predictions, row: int = 0) -> Explanation:
    if (explainer := _EXPLAINERS.get(predictor)) is None:
        explainer = _EXPLAINERS[predictor] = _Explainer(predictor)
    with np.errstate(all="ignore"):
        return explainer.explain(predictions.values[:, row], predictions.scores[:, row])


class _Explainer:
    """Holds no reference to its predictor, so that the two are dropped together."""

    def __init__(self, predictor: Predictor) -> None:
        model = predictor.model
        self._encoder, self._slopes = predictor.encoder, predictor.slopes
        self._imputer = predictor.imputer
        self._names = [spec.name for spec in model.inputs]
        self._by_class = partial(model.outcome.by_class, model.kind)
        self._typical = np.array([spec.typical for spec in model.inputs])
        # A term that is undefined for the typical patient, such as log(0), is measured from 0.
        self._typical_terms = _defined(self._encoder.encode(self._typical[:, None])[:, 0], 0.0)
        with np.errstate(all="ignore"):
            baselines = predictor.intercepts[:, 0] + self._slopes @ self._typical_terms
        self._baselines = np.nan_to_num(baselines).tolist()

        rows = {name: row for row, name in enumerate(self._names)}
        by_inputs: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for position, term in enumerate(model.terms):
            by_inputs[tuple(sorted(rows[name] for name in term.inputs()))].append(position)
        self._interactions = [
            _Interaction(inputs, positions, self._names, model.terms)
            for inputs, positions in by_inputs.items()
            if len(inputs) > 1
        ]
        # Each term's share is summed into its input's bin. Interactions go to one last, unused bin.
        owners = np.full(len(model.terms), len(rows))
        for inputs, positions in by_inputs.items():
            if len(inputs) == 1:
                owners[positions] = inputs[0]
        self._shape = len(self._slopes), len(rows) + 1
        self._places = (owners + self._shape[1] * np.arange(self._shape[0])[:, None]).ravel()

        covariance = model.evidence.covariance
        self._interval = RiskInterval(covariance) if covariance else None

    def explain(self, values: Floats, scores: Floats) -> Explanation:
        encoder, imputer, from_gaps = self._encoder, self._imputer, None
        if np.isnan(values).any():
            from_gaps = self._slopes @ imputer.doubt(encoder, values)
            terms = imputer.encode(encoder, values[:, None])[:, 0]
            values = imputer.apply(values[:, None])[:, 0]
        else:
            terms = encoder.encode(values[:, None])[:, 0]
        shares = (self._slopes * (terms - self._typical_terms)).ravel()
        sums = np.bincount(self._places, shares, math.prod(self._shape))
        totals = sums.astype(np.float64, copy=False).reshape(self._shape)
        for interaction in self._interactions:
            positions = interaction.positions
            split = interaction.split(values, self._typical, self._typical_terms[positions])
            totals[:, interaction.inputs] += self._slopes[:, positions] @ split
        if not math.isfinite(totals.sum()):
            totals = np.nan_to_num(totals)
        parts = [dict(zip(self._names, row, strict=False)) for row in totals.tolist()]
        return Explanation(
            baseline=self._by_class(self._baselines),
            contributions=self._by_class(parts),
            probability_ci95=self._interval.at(terms, scores, from_gaps)
            if self._interval
            else None,
        )


class _Interaction:
    """The terms that use one set of several inputs."""

    def __init__(
        self, inputs: Sequence[int], positions: list[int], names: list[str], terms: Sequence[Term]
    ) -> None:
        self.inputs, self.positions = np.array(inputs), np.array(positions)
        rows = {names[row]: place for place, row in enumerate(inputs)}
        self._terms = [compile_expression(terms[at].expression, rows) for at in positions]

    def split(self, values: Floats, typical: Floats, typical_terms: Floats) -> Floats:
        """Shapley's shares, (terms, inputs), of each term's change from the typical patient."""
        subsets, credit = _shapley(len(self.inputs))
        mixed = np.where(subsets, values[self.inputs, None], typical[self.inputs, None])
        terms = np.array([compute(mixed) for compute in self._terms])
        # Where a mixture of the two patients is undefined, the term has not changed yet.
        return np.asarray(_defined(terms, typical_terms[:, None]) @ credit)


@cache
def _shapley(count: int) -> tuple[Mask, Floats]:
    """Every subset of the inputs, (inputs, subsets), and its weight in each share, transposed."""
    subsets = (np.arange(2**count) >> np.arange(count)[:, None] & 1).astype(bool)
    weights = np.array([1 / (count * math.comb(count - 1, others)) for others in range(count)])
    others = subsets.sum(axis=0) - subsets
    return subsets, (np.where(subsets, 1, -1) * weights[others]).T


def _defined(terms: Floats, otherwise: Floats | float) -> Floats:
    return np.where(np.abs(terms) <= LARGEST_VALUE, terms, otherwise)


_EXPLAINERS: WeakKeyDictionary[Predictor, _Explainer] = WeakKeyDictionary()
