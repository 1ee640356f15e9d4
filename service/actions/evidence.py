"""Reporting on a version, evaluating it and recalibrating it. Each of these runs in a worker.

The web process imports this module to name them, so each imports its own heavy parts.
"""

from service.jobs.sources import Source
from service.schemas.uploads import EvaluateRequest, RecalibrateRequest
from service.store import models
from service.store.database import Database
from service.store.models import Draft, Version


def report(database: Database, found: Version) -> str:
    from service.report import model_report

    return model_report(models.load(database, found), found.name, found.version)


def evaluate(
    database: Database, found: Version, source: Source, request: EvaluateRequest, as_page: bool
) -> str:
    """`Evaluation`, as JSON or as a report."""
    from model_core.library import evaluate

    model = models.load(database, found)
    asked = model.model_copy(update={"threshold": request.threshold or model.threshold})
    table = source.table(request, [*model.categories(), *request.subgroups])
    evaluation = evaluate(asked, table, request.subgroups)
    if not as_page:
        return evaluation.model_dump_json()
    from service.report import evaluation_report

    return evaluation_report(asked, evaluation, found.name, found.version)


def recalibrate(
    database: Database, found: Version, source: Source, request: RecalibrateRequest, by: str
) -> int:
    """Adds a version that is not live, and returns its number."""
    from model_core.library import recalibrate

    model = models.load(database, found)
    updated = recalibrate(model, source.table(request, model.categories()), request.method)
    draft = Draft.of(updated, "recalibrate")
    return database.write(
        models.publish, found.name, draft, promote=False, key_id=by, parent=found.version
    )
