"""Starting the service: what happens once, and then the web processes."""

import asyncio
import atexit
import os
import shutil
import socket
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from secrets import token_hex

from sqlalchemy import Connection

from service import demo
from service.actions.keys import OPERATOR, write_admin_key
from service.errors import Conflict
from service.settings import ADMIN_KEY_FILE, Settings, load_settings
from service.store import jobs, models
from service.store.database import Database
from service.store.jobs import Job
from service.store.migrate import migrate
from service.store.uploads import Uploads

_SHUTDOWN_SECONDS = 8  # within the ten that Docker allows
_DEMO_WAIT_SECONDS = 10


def serve(
    host: str,
    port: int,
    workers: int,
    *,
    with_demo: bool,
    tls_cert: Path | None,
    tls_key: Path | None,
    root_path: str | None,
) -> None:
    if root_path is not None:  # each web process reads its settings for itself
        os.environ["RISKSERVE_ROOT_PATH"] = root_path
    settings = load_settings()
    _require_free(host, port)
    database = Database(settings)
    migrate(database)
    if settings.admin_key is None:
        write_admin_key(database, replace=False)
        if (path := database.folder / ADMIN_KEY_FILE).exists():
            print(f"The admin key is in {path}", flush=True)
    if workers > 1:
        _share_metrics()
    with ThreadPoolExecutor(1) as background:
        training = background.submit(_ensure_demo, settings, database) if with_demo else None
        import uvicorn  # these imports overlap the training

        if workers == 1:
            import service.app  # noqa: F401
        if training:
            training.result()
    database.close()

    url = f"{'https' if tls_cert else 'http'}://{host}:{port}{settings.root_path}"
    print(f"Console: {url}/\nSwagger UI: {url}/docs", flush=True)
    uvicorn.run(
        "service.app:create_app",
        factory=True,
        host=host,
        port=port,
        workers=workers,
        log_config=None,
        access_log=False,
        proxy_headers=bool(os.environ.get("FORWARDED_ALLOW_IPS")),
        server_header=False,
        http="service.api.connection:HttpProtocol",
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        timeout_worker_healthcheck=30,
        ssl_certfile=tls_cert,
        ssl_keyfile=tls_key,
    )


def _require_free(host: str, port: int) -> None:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        message = f"Cannot listen on {host}:{port} ({error.strerror}). Try another --port."
        raise Conflict("port_unavailable", message) from error


def _share_metrics() -> None:
    """Set before prometheus-client is imported, so that /metrics covers every process."""
    # In memory where possible: the files are mapped, so a full disk would kill each process.
    memory = Path("/dev/shm")
    folder = tempfile.mkdtemp(prefix="riskserve-metrics-", dir=memory if memory.is_dir() else None)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder


def _ensure_demo(settings: Settings, database: Database) -> None:
    """Of replicas that start together, one trains it and the others wait."""
    name = demo.OPTIONS["name"]

    def jobs_for_it(connection: Connection) -> list[Job]:
        return [job for job in jobs.active(connection) if job.name == name]

    def is_in_hand(connection: Connection) -> bool:
        return bool(jobs_for_it(connection) or models.every(connection, name))

    if not database.read(is_in_hand):
        _train_demo(settings, database, is_in_hand)
    deadline = time.monotonic() + _DEMO_WAIT_SECONDS
    while (
        not database.read(models.every, name)
        and database.read(jobs_for_it)
        and time.monotonic() < deadline
    ):
        time.sleep(0.1)


def _train_demo(
    settings: Settings, database: Database, is_in_hand: Callable[[Connection], bool]
) -> None:
    from service.actions.training import enqueue, new_job
    from service.jobs.run import run_job
    from service.jobs.workers import Workers
    from service.schemas.uploads import TrainRequest

    with Uploads(database).new() as upload:
        shutil.copyfile(demo.TABLE, upload.path)
        job = new_job(upload, TrainRequest(**demo.OPTIONS), is_file=True, key_id=OPERATOR)
        if enqueue(database, upload, job, is_in_hand) is not job:
            return
    workers, limit = Workers(), settings.job_time_limit
    try:
        asyncio.run(workers.run(run_job, database, job.id, token_hex(8), limit, time_limit=600))
    finally:
        workers.stop()
