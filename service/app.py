"""Putting the web application together."""

import gc
import signal
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import cache, partial
from importlib.metadata import version
from types import FrameType

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_swagger import patch_fastapi
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from model_core.errors import RiskserveError
from service import logs
from service.actions.services import Services
from service.api.gate import Gate
from service.api.openapi import describe
from service.api.replies import error_reply
from service.api.routes import (
    admin,
    console,
    evidence,
    inference,
    models,
    operations,
    predictions,
    training,
)
from service.api.routing import Access, AccessTable
from service.schemas.models import ModelView
from service.schemas.predictions import PredictRequest
from service.schemas.uploads import JobView, TrainRequest
from service.settings import load_settings

_DESCRIPTION = """Train, validate and serve logistic-regression risk models.

Press **Authorize** and paste a key: the first one is in `admin.key`, in the data folder. The
examples use the model `heart` from `riskserve serve --demo`, which is not for patient care."""
_ROUTES = (predictions, training, models, evidence, inference, admin, operations, console)


def create_app() -> ASGIApp:
    logs.start()
    services = Services(load_settings())
    api = _create_api(services)
    access = [Access.to(route, "no key") for route in api.routes]  # OpenAPI and Swagger UI
    for module in _ROUTES:
        api.include_router(module.routes.router)
        access += module.routes.access
    app: ASGIApp = Gate(api, services, AccessTable(access))
    if origins := services.settings.cors_origins:
        app = CORSMiddleware(
            app, origins, allow_methods=["*"], allow_headers=["*"], expose_headers=["*"]
        )
    return app


def _create_api(services: Services) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        _before_shutdown(services.training.stop_waiting)
        async with services.running():
            for schema in (PredictRequest, TrainRequest, ModelView, JobView):
                schema.model_rebuild()  # now, not while the first requests wait
            _freeze_imports()
            yield
        logs.flush()

    async def on_error(request: Request, error: Exception) -> Response:
        return error_reply(request, error)

    expected = (RiskserveError, RequestValidationError, HTTPException, ClientDisconnect, OSError)
    api = FastAPI(
        title="riskserve",
        version=version("riskserve"),
        description=_DESCRIPTION,
        lifespan=lifespan,
        exception_handlers=dict.fromkeys((*expected, Exception), on_error),
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        docs_url=None,
        redoc_url=None,
        swagger_ui_oauth2_redirect_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    patch_fastapi(
        api,
        redirect_from_root_to_docs=False,
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
    )
    api.openapi = cache(partial(describe, api))  # type: ignore[method-assign]
    return api


def _freeze_imports() -> None:
    """Scanning the imported modules for garbage would pause every request for tens of ms."""
    gc.freeze()
    gc.set_threshold(20_000)


def _before_shutdown(callback: Callable[[], None]) -> None:
    """uvicorn tells the application nothing until every open request has ended."""

    def chained(number: int, frame: FrameType | None) -> None:
        callback()
        if callable(handler := handlers[number]):
            handler(number, frame)

    if threading.current_thread() is threading.main_thread():
        handlers = {int(n): signal.signal(n, chained) for n in (signal.SIGINT, signal.SIGTERM)}
