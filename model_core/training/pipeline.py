"""The whole run: prepare, fit, assess."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from model_core.data.dataset import Dataset
from model_core.metrics.assessment import threshold_notices
from model_core.model.model import FitSummary, Model
from model_core.model.record import Study
from model_core.options import TrainOptions
from model_core.parallel import single_threaded_blas
from model_core.terms.plan import plan_terms
from model_core.training.evidence import gather_evidence
from model_core.training.inference import aic, infer
from model_core.training.notices import fit_notices, idle_options, lasso_notices
from model_core.training.procedure import Procedure, Run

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
        *fit_notices(run),
        *lasso_notices(run, model, evidence),
        *(threshold_notices(evidence.validation.apparent) if evidence.validation else ()),
        *idle_options(options, model.kind),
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
