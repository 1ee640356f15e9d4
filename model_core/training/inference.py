"""Standard errors, odds ratios and tests, for the fits that support them."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from model_core.arrays import Floats
from model_core.distributions import t_95, t_p_value
from model_core.fitting import firth_profile_intervals
from model_core.fitting.api import fit_sample
from model_core.intervals import Interval, finite, interval, odds
from model_core.limits import MAX_CELLS
from model_core.methods import Kind, Method
from model_core.model.evidence import Covariance, Estimate, JointTest
from model_core.training.joint_tests import joint_tests
from model_core.training.procedure import Run
from model_core.training.uncertainty import Uncertainty, uncertainty
from model_core.values.names import in_words

_MAX_STORED_PARAMETERS = 300
_MAX_PARAMETERS = 2_500  # in one softmax information matrix
_MAX_WORK = 1e12  # multiplications, in forming the information
_MAX_PROFILE_WORK = 5e8  # rows x parameters³
_NEAR_OPTIMUM = 1e-4  # in log-likelihood
_MAX_JOINT_WORK = 2e10  # for the softmax fit behind a one-vs-all model's joint tests

_WALD = "Wald intervals and tests, which assume independent patients and terms chosen in advance."
_TOO_LARGE = "The data are too large for profile intervals, so these are Wald intervals and tests."
_BY_KIND = {
    "binary": "",
    "softmax": " Odds are of each class against the first.",
    "one_vs_all": " Odds are of each class against all the rest, from separate fits. Joint tests "
    "come from a softmax fit to the same terms.",
}


class Inference(NamedTuple):
    fields: dict[str, Any]  # of `Evidence`
    pooled: Floats | None = None  # the mean coefficients of the imputations, intercepts first


def infer(run: Run) -> Inference:
    fitted, reason = run.fit, _reason_for_none(run)
    if reason or (found := uncertainty(run, fitted.kind)) is None:
        reason = reason or "some imputations separate the outcome, or lose a term. Try `firth`."
        return Inference({"inference_note": f"There are no standard errors or p-values: {reason}"})
    errors = found.standard_errors()
    coefficients = found.coefficients[-len(errors) :]
    degrees = found.degrees + np.zeros_like(errors)
    by_class = zip(coefficients.tolist(), errors.tolist(), degrees.tolist(), strict=True)
    estimates = [list(map(_wald_estimate, *row, strict=True)) for row in by_class]
    note = _assumptions(run) + _BY_KIND[fitted.kind]
    if fitted.firth:
        # Firth's method hides separation, under which Wald's tests mislead.
        run = replace(run, separating=run.separating or run.procedure.plain_separation())
        estimates[0], note = _for_firth(run, coefficients[0], errors[0], estimates[0])
    names = ["intercept", *(term.name for term in run.terms)]
    tables = [dict(zip(names, row, strict=True)) for row in estimates]
    fields: dict[str, Any] = {
        "inference": run.dataset.outcome.by_class(fitted.kind, tables),
        "inference_note": note,
        "joint_tests": _joint_tests(run, found),
    }
    is_small = len(found.roots) == 1 and errors.size <= _MAX_STORED_PARAMETERS
    if is_small and np.isfinite(errors).all():
        centres, root = found.centres.tolist(), found.roots[0].tolist()
        fields["covariance"] = Covariance(centres=centres, root=root)
    return Inference(fields, found.coefficients if run.draws else None)


def aic(run: Run) -> float | None:
    """It needs one true likelihood, and a whole number of parameters."""
    fitted = run.fit
    if fitted.l2 or not fitted.converged or fitted.kind == "one_vs_all" or not _is_textbook(run):
        return None
    parameters = (len(run.terms) + 1) * (len(fitted.classes) - 1)
    return 2 * (parameters - fitted.log_likelihood)


def _is_textbook(run: Run) -> bool:
    return run.dataset.sample.is_simple and not run.draws


def _assumptions(run: Run) -> str:
    sample = run.dataset.sample
    allowed = {
        "repeated patients": sample.groups is not None,
        "the sampling": sample.sampling,
        "censoring": sample.censoring,
    }
    note = _WALD
    if reasons := [reason for reason, holds in allowed.items() if holds]:
        note += f" They use sandwich errors, which allow for {in_words(reasons, 'and')}."
    if run.draws:
        note += f" {len(run.draws):,} imputations were pooled by Rubin's rules."
    return note


def _joint_tests(run: Run, found: Uncertainty) -> dict[str, JointTest] | None:
    if run.fit.kind != "one_vs_all":
        return joint_tests(run, found)
    is_quick = _can_work_out(run, "softmax", _MAX_JOINT_WORK)
    return joint_tests(run, joint) if is_quick and (joint := uncertainty(run, "softmax")) else None


def _reason_for_none(run: Run) -> str | None:
    fitted, sample = run.fit, run.dataset.sample
    if fitted.l1_ratio:
        return "the lasso chose the terms and shrank them, so the usual ones would be wrong."
    if fitted.l2:
        return "a ridge penalty pulls coefficients towards 0, so the usual ones would be wrong."
    if not fitted.converged or not _is_at_optimum(run):
        return "the solver stopped short of the optimum."
    if not _can_work_out(run, fitted.kind, _MAX_WORK):
        return "the model has too many parameters to work them out."
    if not sample.is_simple and sample.patients_by_class().sum() <= len(run.terms) + 1:
        return "there are no more patients than coefficients."
    return None


def _can_work_out(run: Run, kind: Kind, most_work: float) -> bool:
    (terms, rows), classes = run.design.shape, len(run.fit.classes)
    joint = kind == "softmax"
    grams = math.comb(classes, 2) if joint else len(run.scores)
    parameters = (terms + 1) * (classes - 1 if joint else 1)
    if not run.dataset.sample.is_simple and parameters * rows > 2 * MAX_CELLS:
        return False
    work = grams * rows * terms**2 * max(len(run.draws), 1)
    return not (joint and parameters > _MAX_PARAMETERS) and work <= most_work


def _is_at_optimum(run: Run) -> bool:
    """A loose tolerance, or a small gradient, proves nothing."""
    options = run.procedure.options
    if (options.solver == "auto" and options.tolerance is None) or run.draws:  # those are refitted
        return True
    best = fit_sample(run.design, run.dataset.sample, Method(run.fit.kind, firth=run.fit.firth))
    gap = abs(best.loss - run.fit.loss) * run.dataset.sample.total()
    return best.converged and gap < _NEAR_OPTIMUM


def _wald_estimate(coefficient: float, error: float, degrees: float) -> Estimate:
    if not 0 < error < math.inf:
        return _estimate(coefficient, error, None, math.nan)
    z, margin = coefficient / error, t_95(degrees) * error
    limits = interval(coefficient - margin, coefficient + margin)
    estimate = _estimate(coefficient, error, limits, t_p_value(z, degrees))
    return estimate.model_copy(update={"z": finite(z)})


def _estimate(coefficient: float, error: float, limits: Interval | None, p: float) -> Estimate:
    return Estimate(
        standard_error=finite(error),
        coefficient_ci95=limits,
        odds_ratio=finite(odds(coefficient)),
        odds_ratio_ci95=limits and interval(*map(odds, limits)),
        p_value=finite(p),
    )


def _for_firth(
    run: Run, coefficients: Floats, errors: Floats, wald: list[Estimate]
) -> tuple[list[Estimate], str]:
    """The estimates and their note: by profile likelihood, where there is one to profile."""
    fitted, (terms, rows) = run.fit, run.design.shape
    if not _is_textbook(run) or rows * (terms + 1) ** 3 > _MAX_PROFILE_WORK:
        unsure = [False, *(not set(t.inputs()).isdisjoint(run.separating) for t in run.terms)]
        estimates = [
            _estimate(value, error, None, math.nan) if separates else own
            for value, error, own, separates in zip(coefficients, errors, wald, unsure, strict=True)
        ]
        note = _TOO_LARGE if _is_textbook(run) else _assumptions(run)
        return estimates, (
            f"{note} They would mislead for a term that separates the outcome, which gets none."
        )
    kept = replace(fitted, slopes=run.slopes)
    sample = run.dataset.sample
    low, high, p = firth_profile_intervals(run.design.T, sample.y, kept, sample.weights)
    note = "Profile penalised-likelihood intervals and penalised likelihood-ratio tests."
    if fitted.firth == "flic":
        shift = fitted.intercepts[0] - np.float64(fitted.firth_intercept)
        low[0], high[0], p[0] = low[0] + shift, high[0] + shift, np.nan
        note += " The intercept's interval is Firth's, moved with the refitted intercept."
    return list(
        map(_estimate, coefficients, errors, map(interval, low, high, strict=True), p, strict=True)
    ), note
