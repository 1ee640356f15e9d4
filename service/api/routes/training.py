"""Previewing a table, training on it, and following the job."""

import asyncio
from contextlib import suppress
from typing import Annotated

import orjson
from fastapi import Header, Query, Request, Response

from model_core.data.preview_records import Preview
from service.actions.views import job_view
from service.api.bodies import received_table
from service.api.context import key_of, location, services_of
from service.api.openapi import table_body
from service.api.replies import json_reply, problem
from service.api.routes import examples
from service.api.routing import Routes
from service.errors import Conflict, NotFound
from service.jobs import tasks
from service.schemas.models import ModelView
from service.schemas.uploads import JobList, JobView, PreviewRequest, TrainRequest
from service.store import jobs

routes = Routes(tags=["Training"])
_FORM = {"name": "example", "target": "disease", "positive": ""}


@routes.post(
    "/train",
    "train",
    status_code=201,
    response_model=ModelView,
    responses={202: {"model": JobView, "description": "Still running after `wait` seconds."}},
    openapi_extra=table_body(TrainRequest, examples.TRAIN, **_FORM),
)
async def train(
    request: Request, idempotency_key: Annotated[str | None, Header(max_length=255)] = None
) -> Response:
    """Train a new version from JSON rows or a file. `Idempotency-Key` makes a retry safe."""
    services = services_of(request)
    async with received_table(request, TrainRequest) as received:
        job = await services.training.submit(
            received.upload,
            received.options,
            is_file=received.source.is_file,
            key_id=key_of(request).id,
            idempotency_key=idempotency_key,
        )
    if job.status == "succeeded":
        made = location(request, f"/models/{job.name}?version={job.version}")
        return json_reply(
            await services.describe(job.name, job.version, key_of(request)), 201, made
        )
    if job.error:
        return problem(422, job.error)
    if job.status == "cancelled":
        raise Conflict("job_cancelled", "The job was cancelled.")
    return json_reply(job_view(job).model_dump_json(), 202, location(request, f"/jobs/{job.id}"))


@routes.post(
    "/preview",
    "train",
    response_model=Preview,
    openapi_extra=table_body(PreviewRequest, examples.TRAIN, **_FORM),
)
async def preview(request: Request) -> Response:
    """How `/train` would read each column. Nothing is stored."""
    async with received_table(request, PreviewRequest) as received:
        analyses = services_of(request).analyses
        return json_reply(await analyses.run(tasks.preview, received.source, received.options))


@routes.get("/jobs", "train")
async def list_jobs(request: Request, limit: Annotated[int, Query(ge=1, le=1000)] = 50) -> JobList:
    found = await asyncio.to_thread(services_of(request).database.read, jobs.newest, limit)
    return JobList(jobs=[job_view(job) for job in found])


@routes.get("/jobs/{id}", "train", response_model=JobView)
async def read_job(request: Request, id: str) -> Response:
    """A job's status and progress, and then its `model` or `error`."""
    services = services_of(request)
    job = await services.training.job(id)
    view = job_view(job).model_dump(mode="json")
    if job.version:
        with suppress(NotFound):  # deleted since
            model = await services.describe(job.name, job.version, key_of(request))
            view["model"] = orjson.Fragment(model)
    return json_reply(orjson.dumps(view))


@routes.delete("/jobs/{id}", "train")
async def cancel_job(request: Request, id: str) -> JobView:
    """Stop a queued or running job and erase its upload."""
    return job_view(await services_of(request).training.cancel(id, key_of(request).id))
