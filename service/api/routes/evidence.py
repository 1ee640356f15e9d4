"""How good a model is: reports, evaluation, comparison, monitoring in use, and recalibration."""

from datetime import date

from fastapi import Request, Response
from fastapi.responses import HTMLResponse

from model_core.model.comparison import Comparison
from model_core.model.evidence import Evaluation
from model_core.model.points import PointsScore
from service.actions import evidence, monitoring
from service.api.bodies import received_table
from service.api.context import Name, VersionQuery, key_of, services_of
from service.api.openapi import table_body
from service.api.replies import json_reply, prefers
from service.api.routes import examples
from service.api.routing import Routes
from service.schemas.models import ModelView
from service.schemas.monitoring import Monitoring, Period
from service.schemas.uploads import CompareRequest, EvaluateRequest, RecalibrateRequest

routes = Routes(tags=["Evidence"])
_REPORT_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "X-Content-Type-Options": "nosniff",
}
_OR_AS_PAGE = {200: {"content": {"text/html": {"schema": {"type": "string"}}}}}


@routes.get("/models/{name}/report", "train", response_class=HTMLResponse)
async def read_report(request: Request, name: Name, version: VersionQuery = None) -> Response:
    """One offline, printable page for a clinician."""
    services = services_of(request)
    found = await services.catalog.version(name, version)
    page = await services.brief.run(evidence.report, services.database, found)
    return HTMLResponse(page, headers=_REPORT_HEADERS)


@routes.get("/models/{name}/points", "predict", response_model=PointsScore)
async def read_points(request: Request, name: Name, version: VersionQuery = None) -> Response:
    """The model as a bedside score: points by input, the risk of each total, and what is lost."""
    services = services_of(request)
    found = await services.catalog.version(name, version)
    return json_reply(await services.brief.run(evidence.points, services.database, found))


@routes.post(
    "/models/{name}/evaluate",
    "train",
    response_model=Evaluation,
    responses=_OR_AS_PAGE,
    openapi_extra=table_body(EvaluateRequest, examples.LABELLED_PATIENTS),
)
async def evaluate(request: Request, name: Name, version: VersionQuery = None) -> Response:
    """Performance on other patients, whose outcomes are known. `Accept: text/html` gives a page."""
    services, as_page = services_of(request), prefers(request, b"text/html")
    async with received_table(request, EvaluateRequest, version=version) as received:
        found = await services.catalog.version(name, received.options.version)
        text = await services.analyses.run(
            evidence.evaluate, services.database, found, received.source, received.options, as_page
        )
    return HTMLResponse(text, headers=_REPORT_HEADERS) if as_page else json_reply(text)


@routes.post(
    "/compare",
    "train",
    response_model=Comparison,
    responses=_OR_AS_PAGE,
    openapi_extra=table_body(CompareRequest, examples.COMPARISON, models=examples.COMPARED),
)
async def compare(request: Request) -> Response:
    """Several models on the rows that all of them can score. `Accept: text/html` gives a page."""
    services, as_page = services_of(request), prefers(request, b"text/html")
    async with received_table(request, CompareRequest) as received:
        asked = received.options
        versions = [await services.catalog.version(m.name, m.version) for m in asked.models]
        text = await services.analyses.run(
            evidence.compare, services.database, versions, received.source, asked, as_page
        )
    return HTMLResponse(text, headers=_REPORT_HEADERS) if as_page else json_reply(text)


@routes.post(
    "/models/{name}/recalibrate",
    "train",
    status_code=201,
    response_model=ModelView,
    openapi_extra=table_body(RecalibrateRequest, examples.LABELLED_PATIENTS, method="auto"),
)
async def recalibrate(request: Request, name: Name, version: VersionQuery = None) -> Response:
    """Fit the model's risks to local outcomes, as a new version. The live one does not change."""
    services, key = services_of(request), key_of(request)
    async with received_table(request, RecalibrateRequest, version=version) as received:
        found = await services.catalog.version(name, received.options.version)
        added = await services.analyses.run(
            evidence.recalibrate,
            services.database,
            found,
            received.source,
            received.options,
            key.id,
        )
    return json_reply(await services.describe(name, added, key), 201)


@routes.get("/models/{name}/monitoring", "train", response_model=Monitoring)
async def read_monitoring(
    request: Request,
    name: Name,
    version: VersionQuery = None,
    period: Period = "month",
    since: date | None = None,
    until: date | None = None,
) -> Response:
    """Volume, performance and drift in use, for every version or the one named."""
    services = services_of(request)
    await services.tally.save()
    arguments = services.database, name, version, period, since, until
    return json_reply(await services.analyses.run(monitoring.monitor, *arguments))
