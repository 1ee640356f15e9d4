"""Standard errors, odds ratios and tests, for the fits that support them."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from model_core.arrays import Floats
from model_core.fitting import firth_profile_intervals
from model_core.fitting.covariance import covariance_roots
from model_core.fitting.losses import make_loss
from model_core.intervals import Interval, finite, interval, normal_p_value, odds, wald
from model_core.methods import Method
from model_core.model.evidence import Covariance, Estimate
from model_core.training.procedure import Run, fit_sample

_MAX_STORED_PARAMETERS = 300
_MAX_PARAMETERS = 2_500  # in one softmax information matrix
_MAX_WORK = 1e12  # multiplications, in forming the information
_MAX_PROFILE_WORK = 5e8  # rows x parameters³
_NEAR_OPTIMUM = 1e-4  # in log-likelihood

_WALD = "Wald intervals and tests, which assume independent patients and terms chosen in advance."
_NOTES = {
    "binary": _WALD,
    "softmax": f"{_WALD} Odds are of each class against the first.",
    "one_vs_all": f"{_WALD} Odds are of each class against all the rest, from separate fits.",
}


def infer(run: Run) -> dict[str, Any]:
    """The fields of `Evidence` that hold the inference, its note and the covariance."""
    if reason := _reason_for_none(run):
        return {"inference_note": f"There are no standard errors or p-values: {reason}"}
    fitted = run.fit
    shift = 0.0 if fitted.firth_intercept is None else fitted.firth_intercept - fitted.intercepts[0]
    loss = make_loss(fitted.kind, run.dataset.sample)
    roots, centres = covariance_roots(run.design, loss, run.scores + shift)
    errors = np.vstack([_standard_errors(root, centres) for root in roots])
    coefficients = np.c_[fitted.intercepts, run.slopes][-len(errors) :]
    names = ["intercept", *(term.name for term in run.terms)]

    if fitted.firth:
        estimates, note = _firth_estimates(run, coefficients[0], errors[0])
        tables = [dict(zip(names, estimates, strict=True))]
    else:
        note = _NOTES[fitted.kind]
        tables = [
            dict(zip(names, map(_wald_estimate, *row), strict=True))
            for row in zip(coefficients.tolist(), errors.tolist(), strict=True)
        ]
    stored = len(roots) == 1 and errors.size <= _MAX_STORED_PARAMETERS and np.isfinite(errors).all()
    covariance = Covariance(centres=centres.tolist(), root=roots[0].tolist()) if stored else None
    inference = run.dataset.outcome.by_class(fitted.kind, tables)
    return {"inference": inference, "inference_note": note, "covariance": covariance}


def aic(run: Run) -> float | None:
    """One-vs-all has no single likelihood, and a ridge fit no whole number of parameters."""
    fitted = run.fit
    if fitted.l2 or not fitted.converged or fitted.kind == "one_vs_all":
        return None
    parameters = (len(run.terms) + 1) * (len(fitted.classes) - 1)
    return 2 * (parameters - fitted.log_likelihood)


def _reason_for_none(run: Run) -> str | None:
    fitted, (terms, rows), classes = run.fit, run.design.shape, len(run.fit.classes)
    if fitted.l2:
        return "a ridge penalty pulls coefficients towards 0, so the usual ones would be wrong."
    if not fitted.converged or not _is_at_optimum(run):
        return "the solver stopped short of the optimum."
    joint = fitted.kind == "softmax"
    grams = math.comb(classes, 2) if joint else len(run.scores)
    too_wide = joint and (terms + 1) * (classes - 1) > _MAX_PARAMETERS
    if too_wide or grams * rows * terms**2 > _MAX_WORK:
        return "the model has too many parameters to work them out."
    return None


def _is_at_optimum(run: Run) -> bool:
    """A loose tolerance, or a small gradient, proves nothing."""
    options = run.procedure.options
    if options.solver == "auto" and options.tolerance is None:
        return True
    best = fit_sample(run.design, run.dataset.sample, Method(run.fit.kind, firth=run.fit.firth))
    gap = abs(best.loss - run.fit.loss) * run.dataset.sample.total()
    return best.converged and gap < _NEAR_OPTIMUM


def _standard_errors(root: Floats, centres: Floats) -> Floats:
    """(score vectors, 1 + terms), with each intercept moved back from the centres to 0."""
    blocks = root.reshape(len(root), -1, len(centres) + 1).copy()
    blocks[..., 0] -= blocks[..., 1:] @ centres
    return np.asarray(np.linalg.norm(blocks, axis=0))


def _wald_estimate(coefficient: float, error: float) -> Estimate:
    if not 0 < error < math.inf:
        return _estimate(coefficient, error, None, math.nan)
    z = coefficient / error
    estimate = _estimate(coefficient, error, wald(coefficient, error), normal_p_value(z))
    return estimate.model_copy(update={"z": finite(z)})


def _estimate(coefficient: float, error: float, limits: Interval | None, p: float) -> Estimate:
    return Estimate(
        standard_error=finite(error),
        coefficient_ci95=limits,
        odds_ratio=finite(odds(coefficient)),
        odds_ratio_ci95=limits and interval(*map(odds, limits)),
        p_value=finite(p),
    )


def _firth_estimates(run: Run, coefficients: Floats, errors: Floats) -> tuple[list[Estimate], str]:
    fitted, (terms, rows) = run.fit, run.design.shape
    if rows * (terms + 1) ** 3 > _MAX_PROFILE_WORK:
        unsure = [False, *(not set(t.inputs()).isdisjoint(run.separating) for t in run.terms)]
        estimates = [
            _estimate(value, error, None, math.nan) if separates else _wald_estimate(value, error)
            for value, error, separates in zip(coefficients, errors, unsure, strict=True)
        ]
        return estimates, (
            "The data are too large for profile intervals, so these are Wald intervals and tests. "
            "They would mislead for a term that separates the outcome, which gets none."
        )
    kept = replace(fitted, slopes=run.slopes)
    sample = run.dataset.sample
    low, high, p = firth_profile_intervals(run.design.T, sample.y, kept, sample.weights)
    note = "Profile penalised-likelihood intervals and penalised likelihood-ratio tests."
    if fitted.firth == "flic":
        shift = fitted.intercepts[0] - np.float64(fitted.firth_intercept)
        low[0], high[0], p[0] = low[0] + shift, high[0] + shift, np.nan
        note += " The intercept's interval is Firth's, moved with the refitted intercept."
    return list(map(_estimate, coefficients, errors, map(interval, low, high), p)), note
