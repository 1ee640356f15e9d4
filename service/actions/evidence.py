"""Reporting on versions, and evaluating, comparing and recalibrating them. These run in a worker.

The web process imports this module to name them, so each imports its own heavy parts.
"""

from collections.abc import Sequence
from typing import Any

from model_core.options import EvaluateOptions, LabelledOptions
from model_core.scoring.points import points_score
from service.jobs.sources import Source
from service.schemas.uploads import CompareRequest, EvaluateRequest, RecalibrateRequest
from service.store import models
from service.store.database import Database
from service.store.models import Draft, Version


def report(database: Database, found: Version) -> str:
    from service.report import model_report

    return model_report(models.load(database, found), found.name, found.version)


def points(database: Database, found: Version) -> str:
    """`PointsScore`, as JSON."""
    return points_score(models.load(database, found)).model_dump_json()


def evaluate(
    database: Database, found: Version, source: Source, request: EvaluateRequest, as_page: bool
) -> str:
    """`Evaluation`, as JSON or as a report."""
    from model_core.library import evaluate

    model = models.load(database, found)
    table = source.table(request, request.categories(model))
    evaluation = evaluate(model, table, **_options(request, EvaluateOptions))
    if not as_page:
        return evaluation.model_dump_json()
    from service.report import evaluation_report

    return evaluation_report(model, evaluation, found.name, found.version)


def compare(
    database: Database,
    versions: Sequence[Version],
    source: Source,
    request: CompareRequest,
    as_page: bool,
) -> str:
    """`Comparison`, as JSON or as a report."""
    from model_core.library import compare

    loaded = [models.load(database, found) for found in versions]
    table = source.table(request, request.categories(*loaded))
    comparison = compare(loaded, table, **_options(request, EvaluateOptions))
    named = tuple(
        one.model_copy(update={"name": found.name, "version": found.version})
        for one, found in zip(comparison.models, versions, strict=True)
    )
    comparison = comparison.model_copy(update={"models": named})
    if not as_page:
        return comparison.model_dump_json()
    from service.report import comparison_report

    return comparison_report(loaded, comparison)


def _options(request: LabelledOptions, schema: type[LabelledOptions]) -> dict[str, Any]:
    return {name: getattr(request, name) for name in schema.model_fields}


def recalibrate(
    database: Database, found: Version, source: Source, request: RecalibrateRequest, by: str
) -> int:
    """Adds a version that is not live, and returns its number."""
    from model_core.library import recalibrate

    model = models.load(database, found)
    table = source.table(request, request.categories(model))
    updated = recalibrate(model, table, request.method, **_options(request, LabelledOptions))
    draft = Draft.of(updated, "recalibrate")
    return database.write(
        models.publish, found.name, draft, promote=False, key_id=by, parent=found.version
    )
