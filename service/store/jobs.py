"""Training jobs. A running job has one owner, and only that owner's writes count."""

import time
from dataclasses import asdict, dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, null

from service.store.schema import jobs, upload_chunks

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
ACTIVE = ("queued", "running")
_LARGE_UPLOAD_BYTES = 16 << 20


@dataclass(frozen=True, slots=True)
class Job:
    id: str
    name: str
    key_id: str
    request: dict[str, Any] | None
    created_at: float
    seen_at: float  # when it was last handed to a worker, or heard from one
    status: Status = "queued"
    idempotency_key: bytes | None = None
    fingerprint: bytes | None = None
    attempts: int = 0
    owner: str | None = None
    stage: str | None = None
    progress: float = 0.0
    version: int | None = None
    error: dict[str, Any] | None = None
    finished_at: float | None = None

    @property
    def is_large(self) -> bool:
        """Two such jobs do not share a machine's memory."""
        return self.request is not None and self.request["bytes"] > _LARGE_UPLOAD_BYTES


def insert(connection: Connection, job: Job) -> None:
    connection.execute(jobs.insert(), asdict(job))


def get(connection: Connection, job_id: str) -> Job | None:
    return next(iter(_where(connection, jobs.c.id == job_id)), None)


def with_idempotency_key(connection: Connection, key: bytes) -> Job | None:
    return next(iter(_where(connection, jobs.c.idempotency_key == key)), None)


def active(connection: Connection) -> list[Job]:
    return _where(connection, jobs.c.status.in_(ACTIVE))


def newest(connection: Connection, limit: int) -> list[Job]:
    rows = connection.execute(jobs.select().order_by(jobs.c.created_at.desc()).limit(limit))
    return [Job(**row) for row in rows.mappings()]


def claim(connection: Connection, job_id: str, owner: str) -> Job | None:
    claimed = _update(
        connection,
        (jobs.c.id == job_id) & (jobs.c.status == "queued"),
        status="running",
        owner=owner,
        attempts=jobs.c.attempts + 1,
    )
    return get(connection, job_id) if claimed else None


def update(connection: Connection, job: Job, /, **values: object) -> bool:
    """False if the job has changed status or owner since `job` was read."""
    unchanged = (jobs.c.status == job.status) & jobs.c.owner.is_not_distinct_from(job.owner)
    return _update(connection, (jobs.c.id == job.id) & unchanged, **values)


def finish(connection: Connection, job: Job, status: Status, **values: object) -> bool:
    ended = update(
        connection, job, status=status, request=null(), finished_at=time.time(), **values
    )
    if ended:
        connection.execute(upload_chunks.delete().where(upload_chunks.c.job_id == job.id))
    return ended


def delete_finished_before(connection: Connection, moment: float) -> int:
    return connection.execute(jobs.delete().where(jobs.c.finished_at < moment)).rowcount


def _where(connection: Connection, condition: ColumnElement[bool]) -> list[Job]:
    rows = connection.execute(jobs.select().where(condition).order_by(jobs.c.created_at))
    return [Job(**row) for row in rows.mappings()]


def _update(connection: Connection, condition: ColumnElement[bool], **values: object) -> bool:
    statement = jobs.update().where(condition).values(seen_at=time.time(), **values)
    return connection.execute(statement).rowcount == 1
