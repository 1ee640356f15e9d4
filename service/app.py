"""Putting the web application together."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from multiprocessing.process import BaseProcess
from types import FrameType

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from model_core.errors import RiskserveError
from service import logs
from service.actions.services import Services
from service.api.gate import Gate
from service.api.replies import error_reply
from service.api.routes import (
    admin,
    console,
    docs,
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
_ROUTES = (predictions, training, models, evidence, inference, admin, operations, docs, console)


def create_app() -> ASGIApp:
    logs.start()
    _die_with_parent()
    services = Services(load_settings())
    api = _create_api(services)
    access: list[Access] = []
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
            _keep_pauses_short()
            yield
        logs.flush()

    async def on_error(request: Request, error: Exception) -> Response:
        return error_reply(request, error)

    expected = (RiskserveError, RequestValidationError, HTTPException, ClientDisconnect, OSError)
    return FastAPI(
        title="riskserve",
        version=version("riskserve"),
        description=_DESCRIPTION,
        lifespan=lifespan,
        exception_handlers=dict.fromkeys((*expected, Exception), on_error),
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        openapi_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )


def _keep_pauses_short() -> None:
    # Scanning the imported modules for garbage would pause every request for tens of ms.
    gc.freeze()
    gc.set_threshold(20_000)
    # The event loop waits this long for a busy thread at every socket that it reads.
    sys.setswitchinterval(0.0002)


def _die_with_parent() -> None:
    """uvicorn's web processes would go on serving after their supervisor is killed."""

    def wait(parent: BaseProcess) -> None:
        parent.join()
        os._exit(1)

    if parent := multiprocessing.parent_process():
        threading.Thread(target=wait, args=[parent], daemon=True).start()


def _before_shutdown(callback: Callable[[], None]) -> None:
    """uvicorn tells the application nothing until every open request has ended."""

    def chained(number: int, frame: FrameType | None) -> None:
        callback()
        if callable(handler := handlers[number]):
            handler(number, frame)

    if threading.current_thread() is threading.main_thread():
        handlers = {int(n): signal.signal(n, chained) for n in (signal.SIGINT, signal.SIGTERM)}
