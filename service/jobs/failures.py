"""How a job ends without a model, or is taken from a worker that is gone."""

from sqlalchemy import Connection

from model_core.errors import RiskserveError
from service.errors import as_failure, out_of_memory
from service.store import audit, jobs
from service.store.jobs import Job

MAX_ATTEMPTS = 3


def fail(connection: Connection, job: Job, error: RiskserveError) -> bool:
    ended = jobs.finish(connection, job, "failed", error=as_failure(error))
    if ended:
        detail = {"model": job.name, "job_id": job.id, "code": error.code}
        audit.append(connection, job.key_id, "train_failed", **detail)
    return ended


def take_back(
    connection: Connection, job_id: str, owner: str, *, blame: bool = True, memory: bool = False
) -> None:
    """Queue a job again. Without `blame`, as at shutdown, the attempt does not count.

    A worker that was killed for `memory` gets its attempts too: a neighbour may have taken it.
    """
    job = jobs.get(connection, job_id)
    if job is None or job.status != "running" or job.owner != owner:
        return
    if blame and job.attempts >= MAX_ATTEMPTS:
        message = (
            f"The worker died on each of {MAX_ATTEMPTS} attempts, perhaps for lack of memory or "
            "disk space. Use fewer rows or terms, or a larger machine."
        )
        fail(connection, job, out_of_memory() if memory else RiskserveError("worker_lost", message))
    else:
        attempts = job.attempts if blame else job.attempts - 1
        jobs.update(connection, job, status="queued", owner=None, attempts=attempts, progress=0.0)
