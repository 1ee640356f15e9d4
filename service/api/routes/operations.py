"""Probes and metrics."""

import asyncio
from typing import Annotated, Literal

from fastapi import Query, Request, Response
from fastapi.responses import PlainTextResponse

from service import metrics
from service.api.context import services_of
from service.api.routing import Routes
from service.schemas.common import Health
from service.store import jobs

routes = Routes(tags=["Operations"])


@routes.get("/health", "no key")
async def health() -> Health:
    """The process is alive."""
    return Health(status="ok")


@routes.get("/ready", "no key")
async def ready(
    request: Request,
    purpose: Annotated[
        Literal["everything", "predictions"],
        Query(alias="for", description="`predictions` leaves the broker out."),
    ] = "everything",
) -> Health:
    """The database takes writes, the disk has room, and any broker answers. Otherwise 503."""
    await services_of(request).check_ready(for_jobs=purpose == "everything")
    return Health(status="ready")


@routes.get("/metrics", "predict", response_class=PlainTextResponse)
async def read_metrics(request: Request) -> Response:
    """In Prometheus's text format."""
    active = await asyncio.to_thread(services_of(request).database.read, jobs.active)
    text = metrics.exposition([job.status for job in active])
    return Response(text, media_type="text/plain; version=0.0.4")
