"""The whole run: prepare, fit, assess."""

from collections.abc import Callable, Iterator

import numpy as np

from model_core.data.dataset import Dataset
from model_core.methods import Kind
from model_core.metrics.assessment import threshold_notices
from model_core.model.model import FitSummary, Model
from model_core.model.record import Notice, Study
from model_core.options import TrainOptions
from model_core.parallel import single_threaded_blas
from model_core.terms.plan import plan_terms
from model_core.training.evidence import gather_evidence
from model_core.training.inference import aic
from model_core.training.procedure import PENALISE, Procedure, Run
from model_core.values.names import listing

# Told the stage, and the share of the whole run that is done.
Progress = Callable[[str, float], None]


def train_dataset(
    dataset: Dataset, options: TrainOptions, progress: Progress = lambda stage, done: None
) -> Model:
    terms = plan_terms(dataset.inputs, dataset.values, dataset.sample.weights, options)
    procedure = Procedure(dataset, options, terms)

    progress("fitting", 0.3)
    run = procedure.run()
    fitted = run.fit

    progress("assessing", 0.45)
    # A figure that overflows or is undefined is stored as None.
    with single_threaded_blas, np.errstate(all="ignore"):
        evidence = gather_evidence(run, lambda done: progress("validating", 0.5 + 0.45 * done))

    return Model(
        kind=fitted.kind,
        outcome=dataset.outcome,
        threshold=options.threshold,
        inputs=dataset.inputs,
        terms=run.terms,
        intercepts=fitted.intercepts.tolist(),
        weights=run.slopes.tolist(),
        study=Study(**options.model_dump(include=set(Study.model_fields))),
        data=dataset.flow,
        fit=FitSummary(
            solver=fitted.solver,
            converged=fitted.converged,
            iterations=fitted.iterations,
            loss=fitted.loss,
            log_likelihood=fitted.log_likelihood,
            aic=aic(run),
            l2=fitted.l2,
            standardize=options.standardize,
            firth=fitted.firth,
            loss_curve=None if fitted.loss_curve is None else list(fitted.loss_curve),
        ),
        evidence=evidence,
        notices=[
            *dataset.notices,
            *_fit_notices(run),
            *(threshold_notices(evidence.validation.apparent) if evidence.validation else ()),
            *_idle_options(options, fitted.kind),
        ],
    )


def _fit_notices(run: Run) -> Iterator[Notice]:
    fitted, terms, separating = run.fit, run.procedure.terms, run.separating
    if separating:
        remedy = (
            "Firth's method, with the intercept refitted,"
            if fitted.firth
            else "A ridge penalty chosen by cross-validation"
        )
        yield Notice(
            code="separation",
            message=f"The outcome is separated by {listing(separating)}: some patients' outcomes "
            f"follow from them without exception, so plain maximum likelihood has no finite "
            f"answer. {remedy} was used instead.",
            columns=separating,
        )
    if names := run.procedure.unnoticed_separation():
        yield Notice(
            code="separation",
            message=f"The outcome is separated by {listing(names)}, so there is no optimum, and "
            "the coefficients grow with every step. Use the default solver, or a `lambda`.",
            columns=names,
        )
    if redundant := [terms[position].name for position in fitted.redundant]:
        yield Notice(
            code="redundant_terms",
            message=f"Dropped as constant, or as exact combinations of other terms: "
            f"{listing(redundant)}.",
            columns=redundant,
        )
    if run.procedure.is_too_wide:
        yield Notice(
            code="more_terms_than_rows",
            message="There are more coefficients than rows, so a ridge penalty chosen by "
            "cross-validation was used, which keeps every term.",
        )
    elif redundant and len(terms) >= len(run.dataset.sample):
        yield Notice(
            code="more_terms_than_rows",
            message="There are more coefficients than rows, so the later terms were dropped "
            'whatever their worth. `lambda: "auto"` keeps them all, and suits such data better.',
            remedies=[] if fitted.firth else [PENALISE],
        )
    if not fitted.converged:
        yield Notice(
            code="not_converged",
            message=f"The solver stopped after {fitted.iterations:,} iterations, short of the "
            "optimum. Raise `max_iterations`, change `learning_rate`, or use the default solver "
            "with its defaults.",
        )


def _idle_options(options: TrainOptions, kind: Kind) -> Iterator[Notice]:
    """Options that were given, and that the other options leave with no effect."""
    reasons = {
        "learning_rate": options.solver == "auto"
        and "the default solver finds its own steps. Choose a descent `solver` to use it.",
        "resamples": options.validation == "none" and "`validation` is `none`.",
        "threshold": kind != "binary"
        and f"a `{kind}` model answers with the likeliest class and its probability. For the "
        "risk of one event, train a binary model with `positive`.",
    }
    for name, reason in reasons.items():
        if reason and getattr(options, name) != TrainOptions.model_fields[name].default:
            yield Notice(code="option_unused", message=f"`{name}` had no effect: {reason}")
