"""Starting the service: what happens once, and then the web processes."""

import asyncio
import atexit
import os
import shutil
import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from secrets import token_hex

from service import demo
from service.actions.keys import OPERATOR, write_admin_key
from service.errors import Conflict
from service.settings import ADMIN_KEY_FILE, Settings, load_settings
from service.store import jobs, models
from service.store.database import Database
from service.store.migrate import migrate
from service.store.uploads import Uploads

_SHUTDOWN_SECONDS = 8  # within the ten that Docker allows


def serve(
    host: str,
    port: int,
    workers: int,
    *,
    with_demo: bool,
    tls_cert: Path | None,
    tls_key: Path | None,
) -> None:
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
    database.engine.dispose()

    url = f"{'https' if tls_cert else 'http'}://{host}:{port}"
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
    name = demo.OPTIONS["name"]
    if database.read(models.every, name) or any(j.name == name for j in database.read(jobs.active)):
        return
    from service.actions.training import enqueue
    from service.jobs.run import run_job
    from service.jobs.workers import Workers
    from service.schemas.uploads import TrainRequest

    with Uploads(database).new() as upload:
        shutil.copyfile(demo.TABLE, upload.path)
        request = TrainRequest(**demo.OPTIONS)
        job = enqueue(database, upload, request, is_file=True, key_id=OPERATOR, most_queued=1_000)
    workers = Workers()
    try:
        asyncio.run(workers.run(run_job, settings, job.id, token_hex(8), time_limit=600))
    finally:
        workers.stop()
