"""What the user should know about how a fit went."""

from collections.abc import Iterator

from model_core.methods import Kind
from model_core.model.evidence import Evidence
from model_core.model.model import Model
from model_core.model.record import Notice
from model_core.options import TrainOptions
from model_core.training.procedure import PENALISE, Run
from model_core.values.names import listing

_OVERSHRUNK = 1.3  # a calibration slope


def lasso_notices(run: Run, model: Model, evidence: Evidence) -> Iterator[Notice]:
    kept = {spec.name for spec in model.inputs}
    if removed := [spec.name for spec in run.dataset.inputs if spec.name not in kept]:
        message = (
            f"The lasso removed {listing(removed)}, which the model does not take. Another sample "
            "may well have kept other inputs."
        )
        yield Notice(code="inputs_removed", message=message, columns=removed)
    slope = evidence.validation and evidence.validation.apparent.calibration_slope
    if run.procedure.options.max_inputs and slope and slope > _OVERSHRUNK:
        message = (
            "To keep so few inputs, the lasso also pulled every risk towards the average. "
            "Recalibrate this version with the `method` `slope`, or raise `max_inputs`."
        )
        yield Notice(code="risks_shrunk", message=message)


def fit_notices(run: Run) -> Iterator[Notice]:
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


def idle_options(options: TrainOptions, kind: Kind) -> Iterator[Notice]:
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
