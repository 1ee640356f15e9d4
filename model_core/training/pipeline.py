"""The whole run: prepare, fit, assess."""

from collections.abc import Callable, Iterator
from dataclasses import replace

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
from model_core.training.inference import aic, infer
from model_core.training.procedure import PENALISE, Procedure, Run
from model_core.values.names import listing

# Told the stage, and the share of the whole run that is done.
Progress = Callable[[str, float], None]


def train_dataset(
    dataset: Dataset, options: TrainOptions, progress: Progress = lambda stage, done: None
) -> Model:
    terms = plan_terms(dataset.inputs, dataset.values, dataset.sample.population_weights, options)
    # A figure that overflows or is undefined is stored as None.
    with single_threaded_blas, np.errstate(all="ignore"):
        procedure = Procedure(dataset, options, terms)
        progress("fitting", 0.3)
        run, inference = procedure.run(), None
        if run.draws and (pooled := (inference := infer(run)).pooled) is not None:
            run = replace(run, fit=replace(run.fit, intercepts=pooled[:, 0]), slopes=pooled[:, 1:])
        model = _model(run)

        progress("assessing", 0.45)
        evidence = gather_evidence(
            run, model, inference, lambda done: progress("validating", 0.5 + 0.45 * done)
        )
    notices = (
        *dataset.notices,
        *_fit_notices(run),
        *_lasso_notices(run, model),
        *(threshold_notices(evidence.validation.apparent) if evidence.validation else ()),
        *_idle_options(options, model.kind),
    )
    return model.model_copy(update={"evidence": evidence, "notices": notices})


def _model(run: Run) -> Model:
    dataset, options, fitted = run.dataset, run.procedure.options, run.fit
    inputs, removed = dataset.inputs, []
    if fitted.l1_ratio:
        kept, used = set(run.terms), {name for term in run.terms for name in term.inputs()}
        inputs = tuple(spec for spec in inputs if spec.name in used)
        removed = [term.name for term in run.procedure.terms if term not in kept]
    return Model(
        kind=fitted.kind,
        outcome=dataset.outcome,
        threshold=options.threshold,
        inputs=inputs,
        terms=run.terms,
        intercepts=fitted.intercepts.tolist(),
        weights=run.slopes.tolist(),
        removed_terms=removed,
        imputation=run.imputation,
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
            l1_ratio=fitted.l1_ratio,
            standardize=options.standardize,
            firth=fitted.firth,
            loss_curve=None if fitted.loss_curve is None else list(fitted.loss_curve),
        ),
    )


def _lasso_notices(run: Run, model: Model) -> Iterator[Notice]:
    kept = {spec.name for spec in model.inputs}
    if removed := [spec.name for spec in run.dataset.inputs if spec.name not in kept]:
        message = (
            f"The lasso removed {listing(removed)}, which the model does not take. Another sample "
            "may well have kept other inputs."
        )
        yield Notice(code="inputs_removed", message=message, columns=removed)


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
        "imputations": options.missing != "multiple" and "`missing` is not `multiple`.",
        "l1_ratio": options.l2 == 0 and "`lambda` is 0.",
        "threshold": kind != "binary"
        and f"a `{kind}` model answers with the likeliest class and its probability. For the "
        "risk of one event, train a binary model with `positive`.",
    }
    for name, reason in reasons.items():
        if reason and getattr(options, name) != TrainOptions.model_fields[name].default:
            yield Notice(code="option_unused", message=f"`{name}` had no effect: {reason}")
