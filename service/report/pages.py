"""Filling the templates."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from model_core.errors import InvalidInput
from model_core.model.comparison import Comparison
from model_core.model.evidence import SMALLEST_GROUP, Evaluation
from model_core.model.model import Model
from model_core.model.points import PointsScore
from model_core.model.small_counts import Concealer
from model_core.scoring.points import points_score
from model_core.scoring.rules import requirement
from service.report.chart import Axis
from service.report.coefficients import coefficient_sets
from service.report.effects import Effects, curved_inputs
from service.report.forest import forests
from service.report.formats import FILTERS
from service.report.performance_charts import loss_chart, overlaid_charts, performance_charts

_CONCEALER = Concealer(f"<{SMALLEST_GROUP}")  # a report is passed around


def model_report(model: Model, name: str, version: int) -> str:
    model = _CONCEALER.model(model)
    evidence, validation = model.evidence, model.evidence.validation
    with np.errstate(all="ignore"):  # an imported model can hold any finite numbers
        sets, effects = coefficient_sets(model), Effects(model)
        return _render(
            "model.html",
            model,
            name,
            f"version {version}",
            evidence=evidence,
            charts=performance_charts(model, evidence.curves, evidence.net_benefit, validation),
            points=_points(model),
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
    title = name, f"version {version}"
    return _render("evaluation.html", model, *title, evaluation=evaluation, charts=charts)


def comparison_report(models: Sequence[Model], comparison: Comparison) -> str:
    found = list(map(_CONCEALER.evaluation, comparison.models))
    names = [f"{one.name} version {one.version}" for one in found]
    return _render(
        "comparison.html",
        models[0],
        names[0],
        f"against {', '.join(names[1:])}",
        models=models,
        names=names,
        evaluations=found,
        differences=comparison.differences,
        notices={notice.message: notice for one in found for notice in one.notices}.values(),
        charts=overlaid_charts(names, found),
    )


def _points(model: Model) -> PointsScore | None:
    with suppress(InvalidInput):
        return points_score(model)
    return None


def _render(template: str, model: Model, title: str, subtitle: str, **parts: object) -> str:
    page = _environment().get_template(template)
    return page.render(
        model=model,
        title=title,
        subtitle=subtitle,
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
    environment.globals.update(zip=zip, Axis=Axis, SMALLEST_GROUP=SMALLEST_GROUP)
    return environment
