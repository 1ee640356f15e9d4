"""Running one training job. Safe to call any number of times, from any process or machine."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy import Connection

from model_core.errors import InvalidInput, LimitExceeded, RiskserveError
from model_core.model.model import Model
from service import logs
from service.errors import Unavailable, out_of_memory
from service.jobs.failures import fail
from service.jobs.sources import Source
from service.schemas.uploads import TrainRequest
from service.store import jobs, models
from service.store.database import Database
from service.store.jobs import Job
from service.store.models import Draft
from service.store.uploads import Uploads

_HEARTBEAT_SECONDS = 0.2


def run_job(database: Database, job_id: str, owner: str, time_limit: float) -> None:
    """If the database or the disk fails, the job's lease runs out and it is run again."""
    database = database.patient(for_locks=60)
    if (job := database.write(jobs.claim, job_id, owner)) is None:
        return
    uploads = Uploads(database)
    try:
        with _Heartbeat(database, job, time_limit) as heartbeat:
            request, model = _train(job, uploads, heartbeat.report)
        ended = database.write(_succeed, job, request, Draft.of(model, "train"))
    except Unavailable, OSError:
        raise
    except RiskserveError as error:
        ended = database.write(fail, job, error)
    except MemoryError:
        ended = database.write(fail, job, out_of_memory())
    except Exception as error:
        logs.failure("training_failed", error, job_id=job.id)
        message = "Training failed unexpectedly. The service's log says where."
        ended = database.write(fail, job, RiskserveError("training_failed", message))
    if ended:
        uploads.erase(job.id)


def _train(
    job: Job, uploads: Uploads, progress: Callable[[str, float], None]
) -> tuple[TrainRequest, Model]:
    from model_core.data.training_data import prepare_training
    from model_core.training.pipeline import train_dataset

    stored = job.request or {}
    request = TrainRequest.model_validate(stored["options"])
    progress("reading", 0.05)
    with uploads.of_job(job.id) as path:
        if not path.exists() or path.stat().st_size != stored["bytes"]:
            message = "The upload was lost in a power cut or a restore. Send it again."
            raise InvalidInput("upload_lost", message)
        source = Source(path, stored["is_file"])
        dataset = prepare_training(source.table(request, request.categories()), request)
    return request, train_dataset(dataset, request, progress)


def _succeed(connection: Connection, job: Job, request: TrainRequest, draft: Draft) -> bool:
    """The version and the job's end are one transaction, so there is never a second version."""
    if not jobs.update(connection, job, progress=1.0, stage=None):
        return False
    version = models.publish(
        connection, job.name, draft, promote=request.promote, key_id=job.key_id, job_id=job.id
    )
    return jobs.finish(connection, job, "succeeded", version=version)


class _Heartbeat:
    """Renews the job's lease, and ends this process if the job is cancelled or runs too long."""

    def __init__(self, database: Database, job: Job, time_limit: float) -> None:
        self._database = database
        self._job = job
        self._time_limit = time_limit
        self._deadline = time.monotonic() + time_limit
        self._state: dict[str, object] = {}
        self._finished = threading.Event()
        self._thread = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> _Heartbeat:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        self._thread.join()

    def report(self, stage: str, done: float) -> None:
        self._state = {"stage": stage, "progress": float(done)}

    def _beat(self) -> None:
        while not self._finished.wait(_HEARTBEAT_SECONDS):
            with suppress(Unavailable):
                if not self._renew():
                    os._exit(0)  # numpy and polars cannot be interrupted any other way

    def _renew(self) -> bool:
        if time.monotonic() < self._deadline:
            with self._database.writing(is_one_statement=True) as connection:
                return jobs.update(connection, self._job, **self._state)
        message = (
            f"Training passed the time limit of {self._time_limit:g} seconds. Use fewer terms or "
            "resamples, or raise RISKSERVE_JOB_TIME_LIMIT."
        )
        self._database.write(fail, self._job, LimitExceeded("time_limit", message))
        return False
