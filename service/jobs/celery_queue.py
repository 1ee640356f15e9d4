"""Training on other machines, through Celery. A message holds a job's id and nothing else."""

import logging
import os
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from secrets import token_hex
from typing import Any

from celery import Celery, Task, signals
from celery.utils.log import get_multiprocessing_logger
from celery.worker.request import Request
from kombu.exceptions import OperationalError

from service import logs
from service.errors import Unavailable, broker_unavailable
from service.jobs.failures import take_back
from service.jobs.priority import oom_kills, yield_to_predictions
from service.jobs.run import run_job
from service.jobs.tasks import warm_up
from service.settings import Settings
from service.store import jobs
from service.store.database import Database
from service.store.descriptors import opened, try_lock
from service.store.uploads import SWEEP_SECONDS, Uploads

_TASK = "riskserve.train"
_TIMEOUTS = ("socket_connect_timeout", "socket_timeout")
_TIMEOUT_SECONDS = 3
# Left to itself, Celery takes any certificate.
_VERIFIED = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}


class CeleryQueue:
    def __init__(self, settings: Settings, database: Database) -> None:
        if settings.broker_url is None:
            raise Unavailable("no_broker", "Set RISKSERVE_BROKER_URL, such as redis://host:6379.")
        self._settings = settings
        self._database = database
        self._uploads = Uploads(database)
        url = settings.broker_url.get_secret_value()
        self._app = Celery("riskserve", broker=url)
        self._app.conf.update(
            task_default_queue="riskserve",
            task_ignore_result=True,
            task_acks_late=True,
            task_reject_on_worker_lost=True,
            worker_prefetch_multiplier=1,
            worker_proc_alive_timeout=60,
            worker_enable_remote_control=False,
            broker_connection_max_retries=None,
            broker_transport_options=dict.fromkeys(_TIMEOUTS, _TIMEOUT_SECONDS),
            broker_use_ssl=_VERIFIED if url.lower().startswith("rediss:") else None,
        )

    def send(self, job_id: str) -> None:
        with self._connection() as connection:
            self._app.send_task(_TASK, [job_id], connection=connection, retry=False)

    def check(self) -> None:
        with self._connection():
            pass

    def work(self, concurrency: int | None) -> None:
        """Run jobs until stopped. By default two at once, so that a long one holds nobody up."""
        database = self._database

        def train(task: Task, job_id: str) -> None:
            job = database.read(jobs.get, job_id)
            with opened(self._uploads.root()) as for_large_jobs:
                # A job that is passed over is offered again.
                if job and (concurrency or not job.is_large or try_lock(for_large_jobs)):
                    owner = _owner(task.request.id, os.getpid())
                    run_job(database, job_id, owner, self._settings.job_time_limit)

        class Attempt(Request):  # type: ignore[misc]
            """Lives in the parent process, which alone sees how a worker died."""

            def on_accepted(self, *arguments: Any, **options: Any) -> None:
                self._kills = oom_kills()
                super().on_accepted(*arguments, **options)

            def on_failure(self, *arguments: Any, **options: Any) -> None:
                if oom_kills() > self._kills:
                    owner = _owner(self.id, self.worker_pid)
                    with suppress(Unavailable):
                        database.write(take_back, self.args[0], owner, memory=True)
                    database.close()  # no connection may cross a fork
                super().on_failure(*arguments, **options)

        def keep_our_logging(**_: object) -> None:
            get_multiprocessing_logger().propagate = True

        def begin(**_: object) -> None:
            logs.start.cache_clear()  # the fork left the flushing thread behind
            logs.start()
            threading.Thread(target=self._keep_erasing, daemon=True).start()
            yield_to_predictions()
            warm_up()

        logs.start()
        logging.captureWarnings(True)
        self._app.task(train, name=_TASK, bind=True, Request=Attempt)
        signals.setup_logging.connect(keep_our_logging, weak=False)
        signals.worker_process_init.connect(begin, weak=False)
        self._app.worker_main(
            [
                "--quiet",
                "worker",
                f"--concurrency={concurrency or 2}",
                f"--hostname={token_hex(4)}@%h",
            ]
        )

    def _keep_erasing(self) -> None:
        """A process that is cancelled or killed leaves its copy of the upload on this machine."""
        while True:
            with suppress(Unavailable, OSError):
                self._uploads.erase_abandoned()
            time.sleep(SWEEP_SECONDS)

    @contextmanager
    def _connection(self) -> Iterator[Any]:
        with self._app.connection_for_write() as connection:
            try:
                yield connection.ensure_connection(max_retries=0, timeout=_TIMEOUT_SECONDS)
            except (OperationalError, *connection.connection_errors) as error:
                raise broker_unavailable(_fault(error)) from error


def _owner(message_id: str, pid: int) -> str:
    return f"{message_id} {pid}"  # a message that is delivered again keeps its id


def _fault(error: Exception) -> str:
    """In words of our own, as /ready shows them without a key. Kombu keeps only the text."""
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "has a certificate that is not trusted, or is for another name"
    return "does not answer" if "Timeout" in str(error) else "cannot be reached"
