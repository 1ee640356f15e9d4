"""Predictions, their record and their outcomes."""

import asyncio
import json
from typing import Annotated

import orjson
from fastapi import Query, Request, Response

from model_core.data.preview_records import Reading
from model_core.errors import InvalidInput
from model_core.model.parsing import parse_object
from model_core.values.numbers import whole_number
from service.actions import records
from service.actions.outcomes import attach_outcomes
from service.api import bodies
from service.api.context import VersionQuery, caller_of, key_of, services_of
from service.api.openapi import json_body, table_body
from service.api.replies import file_reply, json_reply, prefers
from service.api.routing import Routes
from service.ingest.json_body import text_of
from service.jobs import tasks
from service.protocols import fhir
from service.schemas.predictions import (
    BatchPrediction,
    BatchRequest,
    OutcomesRecorded,
    OutcomesRequest,
    Prediction,
    PredictionRecord,
    PredictRequest,
    ScoringOptions,
)
from service.schemas.uploads import ScoreFileRequest

routes = Routes(tags=["Predicting"])
_OUTCOMES_BODY_BYTES = 4 << 20
_FEW_ROWS = 1_000
_FEW_OUTCOMES_BYTES = 32 << 10  # about 400 of them


@routes.post(
    "/predict",
    "predict",
    direct=True,
    response_model=Prediction,
    responses={200: {"content": fhir.DESCRIPTION}},
    openapi_extra=json_body(PredictRequest),
)
async def predict(request: Request) -> Response:
    """One patient's probability and label."""
    body = await bodies.read_json(request, PredictRequest)
    if request.scope["query_string"]:
        body = parse_object(
            PredictRequest, _with_query(body.model_dump(exclude_unset=True), request)
        )
    if prefers(request, fhir.FHIR_JSON):
        return await _assess_risk(request, body)
    answer = await services_of(request).predicting.one(body, caller_of(request))
    return json_reply(orjson.dumps(answer))


@routes.post(
    "/predict/batch",
    "predict",
    direct=True,
    response_model=BatchPrediction,
    openapi_extra=json_body(BatchRequest),
)
async def predict_batch(request: Request) -> Response:
    """Many patients, as `rows` or `columns`. If any row is bad, none is scored."""
    services, caller = services_of(request), caller_of(request)
    async with bodies.received_json(request) as body:
        may_be_light = isinstance(body, bytes) and not request.scope["query_string"]
        if may_be_light and (reply := await services.predicting.light_batch(text_of(body), caller)):
            return json_reply(reply)
        fields = _with_query(await bodies.json_options(services.scoring, body), request)
        options = parse_object(ScoringOptions, fields)
        served = await services.catalog.model(options.model, options.version)
        async with bodies.new_upload(request) as place:
            await services.predicting.in_worker(tasks.score_batch, served, caller, body, place.path)
            return file_reply(place.path, "application/json")


@routes.post(
    "/predict/file",
    "predict",
    response_class=Response,
    responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}},
    openapi_extra=table_body(None, model="heart"),
)
async def predict_file(request: Request, version: VersionQuery = None) -> Response:
    """The file as CSV with `probability`, `label` and `error` added. Bad rows spoil no others."""
    async with bodies.received_table(request, ScoreFileRequest, version=version) as received:
        if not received.source.is_file:
            message = "Upload the table as `file`. For JSON, use /predict/batch."
            raise InvalidInput.about("file", "invalid_request", message)
        services, options, path = services_of(request), received.options, received.upload.path
        served = await services.catalog.model(options.model, options.version)
        reply = path.with_name("reply")
        scored, reading = await services.predicting.in_worker(
            tasks.score_file, served, caller_of(request), path, options, reply
        )
        headers = {
            "Content-Disposition": 'attachment; filename="scored.csv"',
            "X-Prediction-Id": scored.id,
            "X-Model-Version": str(served.version),
            "X-Rows-Scored": str(scored.scored),
            "X-Rows-Refused": str(scored.rows - scored.scored),
        }
        return file_reply(reply, "text/csv", headers | _passed_over(reading))


def _passed_over(reading: Reading) -> dict[str, str]:
    """As JSON in ASCII, and short enough for a proxy's buffer."""
    lists = {
        "X-Sheets-Skipped": [name[:31] for name in reading.skipped_sheets.values()][:10],
        "X-Rows-Skipped": reading.skipped_rows[:100],
        "X-Notices": [{"code": n.code, "message": n.message} for n in reading.notices()],
    }
    return {header: json.dumps(entries) for header, entries in lists.items() if entries}


@routes.get("/predictions/{id}", "predict", response_model=PredictionRecord)
async def read_prediction(
    request: Request,
    id: str,
    offset: Annotated[int, Query(ge=0, description="A batch's first row to show.")] = 0,
    limit: Annotated[int, Query(ge=1, le=records.PAGE_ROWS)] = records.PAGE_ROWS,
) -> Response:
    """What was answered, and any outcome that has been attached. A large batch comes in pages."""
    services = services_of(request)
    found = await asyncio.to_thread(services.database.read, records.existing, id)
    arguments = services.database, id, key_of(request), offset, limit
    are_few = min(found.entry.rows, limit) <= _FEW_ROWS
    return json_reply(await services.brief.run(records.record_json, *arguments, is_light=are_few))


@routes.delete("/predictions/{id}", "admin", status_code=204)
async def erase_prediction(
    request: Request,
    id: str,
    index: Annotated[int | None, Query(ge=0, description="Erase only this row of a batch.")] = None,
) -> None:
    """Erase a record for good, with its inputs and outcomes."""
    database = services_of(request).database
    await asyncio.to_thread(records.erase, database, id, index, key_of(request).id)


@routes.post("/outcomes", "predict", openapi_extra=json_body(OutcomesRequest))
async def record_outcomes(request: Request) -> OutcomesRecorded:
    """Attach what really happened to earlier predictions. Sending one again corrects it."""
    services, by = services_of(request), key_of(request).id
    async with bodies.received_json(request, _OUTCOMES_BODY_BYTES) as body:
        are_few = isinstance(body, bytes) and len(body) <= _FEW_OUTCOMES_BYTES
        recorded = await services.brief.run(
            attach_outcomes, services.database, body, by, is_light=are_few
        )
    return OutcomesRecorded(recorded=recorded)


def _with_query(fields: dict[str, object], request: Request) -> dict[str, object]:
    """`?version=N` works wherever a model is named."""
    text = request.query_params.get("version")
    return bodies.with_query(fields, {"version": whole_number(text or "") or text})


async def _assess_risk(request: Request, body: PredictRequest) -> Response:
    subject, services = fhir.checked_subject(body.subject), services_of(request)
    served = await services.catalog.model(body.model, body.version)
    pinned = body.model_copy(update={"version": served.version})  # a promotion may come between
    answer = await services.predicting.one(pinned, caller_of(request))
    resource = fhir.risk_assessment(answer, served.model, subject)
    return Response(orjson.dumps(resource), media_type=fhir.FHIR_JSON.decode())
