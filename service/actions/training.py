"""Submitting, awaiting and cancelling training jobs."""

import asyncio
import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from sqlalchemy import Connection

from model_core.errors import InvalidInput
from service.errors import Busy, Conflict, NotFound
from service.jobs.dispatch import Dispatcher
from service.schemas.uploads import TrainRequest
from service.settings import Settings
from service.store import audit, jobs
from service.store.database import Database, lock_catalog
from service.store.jobs import ACTIVE, Job
from service.store.uploads import Upload, Uploads

_POLL_SECONDS = 0.1


def new_job(
    upload: Upload,
    request: TrainRequest,
    *,
    is_file: bool,
    key_id: str,
    idempotency_key: str | None = None,
) -> Job:
    now = time.time()
    options = request.model_dump(mode="json", exclude_unset=True)
    job = Job(
        id=upload.id,
        name=request.name,
        key_id=key_id,
        request={"options": options, "is_file": is_file, "bytes": upload.path.stat().st_size},
        created_at=now,
        seen_at=now,
    )
    if not idempotency_key:
        return job
    return replace(
        job,
        idempotency_key=hashlib.sha256(f"{key_id} {idempotency_key}".encode()).digest(),
        fingerprint=_fingerprint(upload, request, is_file=is_file),
    )


def enqueue[T](
    database: Database, upload: Upload, job: Job, instead: Callable[[Connection], T | None]
) -> Job | T:
    """Queue the job, unless `instead` finds something. No other job is queued while it looks."""
    with (database.patient() if job.is_large else database).writing() as connection:
        Uploads(database).copy_for_other_machines(connection, upload)
        lock_catalog(connection)
        if found := instead(connection):
            connection.rollback()
            return found
        jobs.insert(connection, job)
    upload.is_kept = database.file is not None
    return job


def _fingerprint(upload: Upload, request: TrainRequest, *, is_file: bool) -> bytes:
    with upload.path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    if is_file:  # a JSON body holds its own options
        digest.update(request.model_dump_json(exclude={"wait"}).encode())
    return digest.digest()


def _earlier_attempt(connection: Connection, job: Job) -> Job | None:
    earlier = jobs.with_idempotency_key(connection, job.idempotency_key or b"")
    if earlier and earlier.fingerprint != job.fingerprint:
        message = "This Idempotency-Key was used for another request. Use a new one."
        raise InvalidInput.about("Idempotency-Key", "idempotency_key_reused", message)
    return earlier


class Training:
    def __init__(self, settings: Settings, database: Database, dispatcher: Dispatcher) -> None:
        self._settings = settings
        self._database = database
        self._uploads = Uploads(database)
        self._dispatcher = dispatcher
        self.is_stopping = False

    async def submit(
        self,
        upload: Upload,
        request: TrainRequest,
        *,
        is_file: bool,
        key_id: str,
        idempotency_key: str | None,
    ) -> Job:
        """The job, once it has ended or `request.wait` is over."""
        deadline = time.monotonic() + request.wait
        if request.wait:  # whoever does not wait loses nothing by a job that starts late
            await self._dispatcher.check()
        job = await asyncio.to_thread(
            new_job,
            upload,
            request,
            is_file=is_file,
            key_id=key_id,
            idempotency_key=idempotency_key,
        )
        job = await asyncio.to_thread(
            enqueue, self._database, upload, job, partial(self._admit, job)
        )
        ended = self._dispatcher.job_ended
        if job.status == "queued":
            await self._dispatcher.offer(job)
        while job.status in ACTIVE and time.monotonic() < deadline and not self.is_stopping:
            with suppress(TimeoutError):  # it may be running in another process
                await asyncio.wait_for(ended.wait(), _POLL_SECONDS)
            ended = self._dispatcher.job_ended
            job = await self.job(job.id)
        if job.status in ACTIVE:
            await asyncio.to_thread(self._uploads.make_durable, job.id)
        else:
            await asyncio.to_thread(self._uploads.erase, job.id)
        return job

    def _admit(self, job: Job, connection: Connection) -> Job | None:
        """Returns any job that this key holder already started with the same idempotency key."""
        if earlier := _earlier_attempt(connection, job):
            return earlier
        queued = sum(other.status == "queued" for other in jobs.active(connection))
        if queued >= self._settings.max_queued_jobs:
            raise Busy("queue_full", "The training queue is full. Try again later.")
        return None

    def stop_waiting(self) -> None:
        """At shutdown, callers get their job's id; the job goes on after the next start."""
        self.is_stopping = True

    async def job(self, job_id: str) -> Job:
        return await asyncio.to_thread(self._database.read, _existing, job_id)

    async def cancel(self, job_id: str, key_id: str) -> Job:
        """A worker that holds the job stops at its next heartbeat."""
        job = await asyncio.to_thread(self._database.patient().write, _cancel, job_id, key_id)
        await asyncio.to_thread(self._uploads.erase, job_id)
        return job


def _existing(connection: Connection, job_id: str) -> Job:
    if job := jobs.get(connection, job_id):
        return job
    raise NotFound("job_not_found", "No job has that id.")


def _cancel(connection: Connection, job_id: str, key_id: str) -> Job:
    while (job := _existing(connection, job_id)).status in ACTIVE:
        if jobs.finish(connection, job, "cancelled"):
            audit.append(connection, key_id, "cancel", model=job.name, job_id=job.id)
    if job.status != "cancelled":
        raise Conflict("job_ended", f"The job has already {job.status}.")
    return job
