"""Choosing how to validate. The choice rests on the data, never on a clock, so it is repeatable."""

import numpy as np

from model_core.sample.resampling import Plan, units_by_class
from model_core.training.chained_equations import SWEEPS
from model_core.training.multiple_imputation import IN_RESAMPLES
from model_core.training.procedure import Run
from model_core.training.refits import can_refit_in_bulk

RESAMPLES = 200
FOLDS = 10
_FEW_FOLDS = 5
_MOST_REPEATS = 10
# Measured with benchmarks/validation_bias.py.
_FEW_EVENTS = 5  # for each term
_CLEAR_SIGNAL = 5
_MAX_BOOTSTRAP_ROWS = 50_000
_BUDGET = 2e9  # in the units of `_refit_cost`
_SEARCH_COST = 30  # fits, in a search for the penalty
_FIRTH_COST = 8


def choose_plan(run: Run) -> Plan:
    options = run.procedure.options
    asked, seed = options.resamples, options.seed
    if options.validation == "none":
        return Plan("none")
    by_class = sorted(units_by_class(run.dataset.sample))
    # A fold with no event is scored by a fit rich in events, which drags the AUC down.
    most_folds = max(by_class[-2], 2)
    if options.validation == "cross_validation":
        folds = min(asked, sum(by_class)) if asked else min(FOLDS, most_folds)
        return Plan("cross_validation", folds, seed)
    # A number of resamples given without a method is meant for the bootstrap.
    if options.validation == "bootstrap" or asked:
        return Plan("bootstrap", asked or RESAMPLES, seed)
    rows, cost = len(run.dataset.sample), _refit_cost(run)
    is_quick = rows <= _MAX_BOOTSTRAP_ROWS and run.procedure.method.l2 != "auto"
    folds = min(FOLDS if FOLDS * cost <= _BUDGET / 4 else _FEW_FOLDS, most_folds)
    if _bootstrap_would_flatter(run):
        affordable = int(_BUDGET / 2 / (folds * cost)) if rows <= _MAX_BOOTSTRAP_ROWS else 1
        reason = "This was chosen because the bootstrap flatters a model with so little to go on."
        repeats = min(max(affordable, 1), _MOST_REPEATS)
        return Plan("cross_validation", folds, seed, reason, repeats, auc_by_fold=True)
    if is_quick and RESAMPLES * cost <= _BUDGET:
        return Plan("bootstrap", RESAMPLES, seed)
    reason = f"This was chosen because {RESAMPLES} bootstrap refits would be slow for this model."
    return Plan("cross_validation", folds, seed, reason)


def _bootstrap_would_flatter(run: Run) -> bool:
    """It leaves about a third of the optimism in, which matters where much of the fit is noise."""
    sample, terms = run.dataset.sample, max(run.candidates, 1)
    totals, patients = sample.class_totals(), sample.patients_by_class()
    shares = totals / totals.sum()
    null = totals @ np.log(shares)
    if run.fit.kind == "one_vs_all":
        null += (totals.sum() - totals) @ np.log1p(-shares)
    # The likelihood-ratio statistic of pure noise is about 1 for each coefficient.
    per_coefficient = 2 * (run.fit.log_likelihood - null) / (terms * len(run.scores))
    per_coefficient *= patients.sum() / totals.sum()
    return bool(patients.min() < _FEW_EVENTS * terms or per_coefficient < _CLEAR_SIGNAL)


def _refit_cost(run: Run) -> float:
    """Very roughly, the nanoseconds that one refit and its figures take."""
    if not run.draws:
        return _fit_cost(run)
    per_step = 3e5 + len(run.dataset.sample) * (100 + len(run.dataset.inputs) ** 2 / 5)
    return IN_RESAMPLES * (SWEEPS * len(run.procedure.incomplete) * per_step + _fit_cost(run))


def _fit_cost(run: Run) -> float:
    options, fitted = run.procedure.options, run.fit
    size, rows, vectors = run.candidates + 1, len(run.dataset.sample), len(run.scores)
    overhead = 100.0 * rows * vectors
    if not fitted.l2 and rows < 5 * size:  # most resamples separate, and are slow to settle
        overhead += 5e5 * size
    if can_refit_in_bulk(run):
        return overhead + rows * size**2 * (1.0 if fitted.firth else 0.2)
    if options.solver == "sgd":
        return overhead + 3e3 * vectors * fitted.iterations
    if options.solver != "auto":
        return overhead + fitted.iterations * (3e4 + rows * vectors * (size + 20))
    cost = vectors * (5e5 + rows * size * (10 + size / 10) + size**3 / 5)
    if run.procedure.method.l2 == "auto" or (run.separating and vectors > 1):
        return overhead + _SEARCH_COST * cost
    if vectors > 1 and options.l2 is None:
        # The smaller the smallest class, the more resamples separate and search for a penalty.
        searching = max(1 - np.bincount(run.dataset.sample.y).min() / (5 * size), 0.0) ** 2
        return float(overhead + cost * (1 + searching * _SEARCH_COST))
    return overhead + cost * (_FIRTH_COST if fitted.firth or fitted.l1_ratio else 1)
