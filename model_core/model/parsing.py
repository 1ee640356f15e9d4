"""Pydantic's errors as `InvalidInput`: by field, and without the values that were sent."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from model_core.errors import MAX_PROBLEMS, InvalidInput, Problem
from model_core.values.names import did_you_mean, safe_field

_ERRORS_LENGTH = 200_000  # as JSON: more than MAX_PROBLEMS of them take
_UNREADABLE = {"type": "too_long", "loc": (), "msg": "A name in it is far too long"}
# Pydantic's own words for these quote the input, or speak of Python.
_MESSAGES = {
    "union_tag_invalid": "Unknown kind of entry",
    "tuple_type": "Input should be a list",
    "model_type": "Input should be an object",
    "dict_type": "Input should be an object",
    "string_pattern_mismatch": "This has the wrong length, or a character that is not allowed",
    "too_short": "This has too few entries",
    "missing": "This field is required",
}


def parse_json[Schema: BaseModel](
    schema: type[Schema], text: bytes, code: str = "invalid_request"
) -> Schema:
    try:
        return schema.model_validate_json(text.removeprefix(BOM_UTF8))
    except ValidationError as error:
        raise as_invalid_input(_first_errors(error), code, schema) from None


def parse_object[Schema: BaseModel](
    schema: type[Schema], data: object, code: str = "invalid_request"
) -> Schema:
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        raise as_invalid_input(_first_errors(error), code, schema) from None


def _first_errors(error: ValidationError) -> list[Any]:
    """`errors()` would build an object for each, and one request can have thousands."""
    text = error.json(include_url=False, include_context=False, include_input=False)
    errors: list[Any] = from_json(text[:_ERRORS_LENGTH], allow_partial=True)
    return errors if len(text) <= _ERRORS_LENGTH else errors[:-1] or [_UNREADABLE]


def as_invalid_input(
    errors: Iterable[Mapping[str, Any]], code: str, schema: type[BaseModel] | None = None
) -> InvalidInput:
    known = [f.alias or name for name, f in schema.model_fields.items()] if schema else []
    messages: dict[tuple[str, int | None], list[str]] = {}  # a union fails once per member
    previous: tuple[str | int, ...] = ()
    for error in errors:
        location = tuple(error["loc"])
        if error["type"] == "too_short" and previous[: len(location)] == location:
            continue  # a list whose entries failed, since only the valid ones are counted
        previous = location
        names = [part for part in location if isinstance(part, str) and not _is_type(part)]
        field = ".".join(name if name in known else safe_field(name, known, "*") for name in names)
        index = next((part for part in location if isinstance(part, int)), None)
        message = _MESSAGES.get(error["type"], error["msg"]).removeprefix("Value error, ")
        message = message[0].upper() + message[1:] + "."
        if error["type"] == "extra_forbidden":
            message = "There is no such field." + did_you_mean(str(location[-1]), known)
        messages.setdefault((field or "body", index), []).append(message)
        if len(messages) == MAX_PROBLEMS:
            break
    problems = [
        Problem(field, " Or: ".join(dict.fromkeys(texts)), index)
        for (field, index), texts in messages.items()
    ]
    return InvalidInput(code, f"`{problems[0].field}`: {problems[0].message}", problems)


def _is_type(part: str) -> bool:
    """Whether this part of a location names a member of a union, such as `list[...]`."""
    return part in {"bool", "int", "float", "str"} or "[" in part or part.startswith("constrained-")
