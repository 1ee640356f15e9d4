"""Filling the templates."""

from functools import cache

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from model_core.model.evidence import SMALLEST_GROUP, Evaluation
from model_core.model.model import Model
from model_core.model.small_counts import Concealer
from model_core.scoring.rules import requirement
from service.report.coefficients import coefficient_sets
from service.report.effects import Effects, curved_inputs
from service.report.forest import forests
from service.report.formats import FILTERS
from service.report.performance_charts import loss_chart, performance_charts

_CONCEALER = Concealer(f"<{SMALLEST_GROUP}")  # a report is passed around


def model_report(model: Model, name: str, version: int) -> str:
    model = _CONCEALER.model(model)
    evidence = model.evidence
    with np.errstate(all="ignore"):  # an imported model can hold any finite numbers
        sets, effects = coefficient_sets(model), Effects(model)
        return _render(
            "model.html",
            model,
            name,
            version,
            evidence=evidence,
            charts=performance_charts(model, evidence.curves, evidence.net_benefit),
            sets=sets,
            forests=forests(model, sets),
            knots=model.knots(),
            curved=curved_inputs(model),
            shapes=effects.shapes(),
            boundary=effects.boundary(),
            loss=loss_chart(model.fit),
        )


def evaluation_report(model: Model, evaluation: Evaluation, name: str, version: int) -> str:
    evaluation = _CONCEALER.evaluation(evaluation)
    charts = performance_charts(model, evaluation.curves, evaluation.net_benefit)
    return _render("evaluation.html", model, name, version, evaluation=evaluation, charts=charts)


def _render(template: str, model: Model, name: str, version: int, **parts: object) -> str:
    page = _environment().get_template(template)
    return page.render(
        model=model,
        name=name,
        version=version,
        classes=model.outcome.names(),
        binary=model.kind == "binary",
        **parts,
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(FILTERS, requirement=requirement)
    environment.globals.update(zip=zip, SMALLEST_GROUP=SMALLEST_GROUP)
    return environment
