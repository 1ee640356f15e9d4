"""How good a model is: its report, evaluation elsewhere, monitoring in use, and recalibration."""

import asyncio
from datetime import date

from fastapi import Request, Response
from fastapi.responses import HTMLResponse

from model_core.model.evidence import Evaluation
from service.actions import monitoring, registry
from service.api.bodies import received_table
from service.api.context import Name, VersionQuery, key_of, services_of
from service.api.openapi import table_body
from service.api.replies import accepts, model_reply
from service.api.routes import examples
from service.api.routing import Routes
from service.jobs import tasks
from service.schemas.models import ModelView
from service.schemas.monitoring import Monitoring, Period
from service.schemas.uploads import EvaluateRequest, RecalibrateRequest

routes = Routes(prefix="/models/{name}", tags=["Evidence"])
_REPORT_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "X-Content-Type-Options": "nosniff",
}


@routes.get("/report", "train", response_class=HTMLResponse)
async def read_report(request: Request, name: Name, version: VersionQuery = None) -> Response:
    """One offline, printable page for a clinician."""
    from service.report import model_report  # Jinja is left out of start-up

    served = await services_of(request).catalog.model(name, version)
    page = await asyncio.to_thread(model_report, served.model, name, served.version)
    return HTMLResponse(page, headers=_REPORT_HEADERS)


@routes.post(
    "/evaluate",
    "train",
    response_model=Evaluation,
    responses={200: {"content": {"text/html": {"schema": {"type": "string"}}}}},
    openapi_extra=table_body(EvaluateRequest, examples.LABELLED_PATIENTS),
)
async def evaluate(request: Request, name: Name, version: VersionQuery = None) -> Response:
    """Performance on other patients, whose outcomes are known. `Accept: text/html` gives a page."""
    services = services_of(request)
    async with received_table(request, EvaluateRequest, version=version) as received:
        served = await services.catalog.model(name, received.options.version)
        found = await services.analyses.run(
            tasks.evaluate, received.source, served, received.options
        )
    if not accepts(request, b"text/html"):
        return model_reply(found)
    from service.report import evaluation_report

    page = await asyncio.to_thread(evaluation_report, served.model, found, name, served.version)
    return HTMLResponse(page, headers=_REPORT_HEADERS)


@routes.post(
    "/recalibrate",
    "train",
    status_code=201,
    openapi_extra=table_body(RecalibrateRequest, examples.LABELLED_PATIENTS, method="auto"),
)
async def recalibrate(request: Request, name: Name, version: VersionQuery = None) -> ModelView:
    """Fit the model's risks to local outcomes, as a new version. The live one does not change."""
    services = services_of(request)
    async with received_table(request, RecalibrateRequest, version=version) as received:
        served = await services.catalog.model(name, received.options.version)
        model = await services.analyses.run(
            tasks.recalibrate, received.source, served, received.options
        )
    added = await asyncio.to_thread(
        registry.add_recalibration,
        services.database,
        name,
        served.version,
        model,
        key_of(request).id,
    )
    return await services.describe(name, added)


@routes.get("/monitoring", "train")
async def read_monitoring(
    request: Request,
    name: Name,
    version: VersionQuery = None,
    period: Period = "month",
    since: date | None = None,
    until: date | None = None,
) -> Monitoring:
    """Volume, performance and drift in use, for every version or the one named."""
    services = services_of(request)
    await services.tally.save()
    found = await asyncio.to_thread(registry.versions_of, services.database, name, version)
    versions = [(await services.catalog.model(name, v.version), v.live) for v in found]
    return await asyncio.to_thread(
        monitoring.monitor, services.database, versions, period, since, until
    )
