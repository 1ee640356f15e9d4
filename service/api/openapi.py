"""The OpenAPI document. Routes read their own bodies, so those are described from here."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel, Field, create_model
from pydantic.json_schema import models_json_schema

from service.api.replies import PROBLEM_JSON
from service.schemas.common import ProblemDetails

_REFERENCE = "#/components/schemas/{model}"
_described: set[type[BaseModel]] = {ProblemDetails}


def reference_to(schema: type[BaseModel]) -> dict[str, str]:
    _described.add(schema)
    return {"$ref": _REFERENCE.format(model=schema.__name__)}


def json_body(*schemas: type[BaseModel], example: object = None) -> dict[str, Any]:
    """For a route's `openapi_extra`."""
    choices = [reference_to(schema) for schema in schemas]
    content = {"schema": choices[0] if len(choices) == 1 else {"anyOf": choices}}
    return _body({"application/json": content | ({"example": example} if example else {})})


def table_body(
    options: type[BaseModel] | None, example: object = None, **fields: str
) -> dict[str, Any]:
    """JSON with `rows`, or a form with `file`. `fields` are the form's, with what to prefill."""
    texts = {name: {"type": "string", "example": text} for name, text in fields.items()}
    form = {
        "type": "object",
        "required": ["file"],
        "properties": {
            "file": {"type": "string", "format": "binary"},
            **texts,
            "options": {"type": "string", "example": "{}", "description": "Any option, as JSON."},
        },
    }
    as_json = {}
    if options:
        rows = (list[dict[str, Any]], Field(description="The table: one object for each patient."))
        name = options.__name__.replace("Request", "Rows")
        schema = create_model(name, __base__=options, rows=rows)
        as_json = json_body(schema, example=example)["requestBody"]["content"]
    # Swagger UI would join a typed list with commas, which a value may hold too.
    lists = {name: {"contentType": "application/json"} for name in fields.keys() & {"positive"}}
    return _body({**as_json, "multipart/form-data": {"schema": form, "encoding": lists}})


def _body(content: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": content}}


def describe(app: FastAPI, prefix: str) -> dict[str, Any]:
    document = get_openapi(
        title=app.title,
        version=app.version,
        description=app.description,
        routes=app.routes,
        servers=[{"url": prefix}] if prefix else None,
        separate_input_output_schemas=False,
    )
    ordered = sorted(_described, key=lambda schema: schema.__name__)
    _, bodies = models_json_schema([(s, "validation") for s in ordered], ref_template=_REFERENCE)
    components = document["components"]
    components["schemas"] = bodies["$defs"] | components["schemas"]
    for unused in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(unused, None)
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    problem = {PROBLEM_JSON: {"schema": reference_to(ProblemDetails)}}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            replies = operation["responses"]
            content = replies.pop("4XX", {"content": problem})["content"]
            for status, meaning in _errors(method, path, operation).items():
                replies[status] = {"description": meaning, "content": content}
    return document


def _errors(method: str, path: str, operation: dict[str, Any]) -> dict[str, str]:
    has_key, has_body = operation["security"], "requestBody" in operation
    has_input = has_body or "parameters" in operation
    errors = [
        ("401", has_key, "The key is absent, unknown or revoked."),
        ("403", has_key, "The key's role does not allow this call."),
        ("404", has_input, "There is no such model, version, job, key or prediction."),
        ("409", method == "delete" or path == "/train", "It conflicts with the present state."),
        ("413", has_body, "The body is past its limit."),
        ("415", has_body, "The body's Content-Encoding is not gzip or deflate."),
        ("422", has_input, "The request cannot be used as it is. The reply says why."),
        ("429", has_input, "A queue is full. Try again after `Retry-After` seconds."),
        ("4XX", True, "Another fault in the request, such as headers past their limit."),
        ("503", True, "Something is out of order. Try again after `Retry-After` seconds."),
    ]
    return {status: meaning for status, applies, meaning in errors if applies}
