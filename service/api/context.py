"""What the gate leaves on a request, and the parameters that many routes take."""

from typing import Annotated

from fastapi import Path, Query, Request

from service.actions.services import Services
from service.schemas.common import LARGEST_VERSION
from service.scoring.served import Caller
from service.store.keys import Key

Name = Annotated[str, Path(openapi_examples={"demo": {"value": "heart"}})]
VersionQuery = Annotated[int | None, Query(ge=1, le=LARGEST_VERSION)]


def services_of(request: Request) -> Services:
    services: Services = request.scope["services"]
    return services


def key_of(request: Request) -> Key:
    key: Key = request.scope["key"]
    return key


def location(request: Request, path: str) -> dict[str, str]:
    """The header that points to one of the service's own paths."""
    return {"Location": services_of(request).settings.root_path + path}


def caller_of(request: Request) -> Caller:
    return Caller(key_of(request).id, services_of(request).settings.store_inputs)
