"""Patients' rows between the request that brings them and the end of the work on them.

Each upload has a private folder, locked while a process uses it. A job's upload stays there
(SQLite) or moves into the database, where other machines can reach it (PostgreSQL).
"""

import fcntl
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from secrets import token_hex

from sqlalchemy import Connection, select

from service.store import jobs
from service.store.database import Database
from service.store.descriptors import opened, sync, try_lock
from service.store.schema import upload_chunks

FOLDER_NAME = "uploads"
SWEEP_SECONDS = 1
_CHUNK_BYTES = 4 << 20
_UNLOCKED_GRACE_SECONDS = 1  # a new folder exists for a moment before it is locked


@dataclass
class Upload:
    id: str
    path: Path
    is_kept: bool = False


class Uploads:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._root = database.folder / FOLDER_NAME

    def root(self) -> Path:
        self._root.mkdir(mode=0o700, exist_ok=True)
        return self._root

    def path(self, upload_id: str) -> Path:
        return self._root / upload_id / "body"

    @contextmanager
    def new(self) -> Iterator[Upload]:
        """An empty place that is erased afterwards, unless a job has kept it."""
        upload_id = token_hex(16)
        upload = Upload(upload_id, self.path(upload_id))
        (self.root() / upload_id).mkdir(mode=0o700)
        with opened(upload.path.parent) as folder:
            fcntl.flock(folder, fcntl.LOCK_EX)
            try:
                yield upload
            finally:
                if not upload.is_kept:
                    self.erase(upload_id)

    def copy_for_other_machines(self, connection: Connection, upload: Upload) -> None:
        """Call in the transaction that creates the job of the same id."""
        if self._database.file:
            return
        with upload.path.open("rb") as file:
            for position, chunk in enumerate(iter(partial(file.read, _CHUNK_BYTES), b"")):
                row = {"job_id": upload.id, "position": position, "content": chunk}
                connection.execute(upload_chunks.insert(), row)

    def make_durable(self, job_id: str) -> None:
        """Done only when a job is acknowledged unfinished; most end before they need it."""
        path = self.path(job_id)
        with suppress(FileNotFoundError):
            sync(path, path.parent, self._root, self._root.parent)

    @contextmanager
    def of_job(self, job_id: str) -> Iterator[Path]:
        if self._database.file:
            yield self.path(job_id)
            return
        chunks = upload_chunks.c
        query = select(chunks.content).where(chunks.job_id == job_id).order_by(chunks.position)
        with self.new() as copy:
            with self._database.reading() as connection, copy.path.open("wb") as file:
                file.writelines(connection.execution_options(yield_per=4).scalars(query))
            yield copy.path

    def erase(self, upload_id: str) -> None:
        shutil.rmtree(self._root / upload_id, ignore_errors=True)

    def erase_abandoned(self) -> None:
        """Erase what a killed process left behind."""
        for path in self._root.glob("*"):
            with suppress(FileNotFoundError), opened(path) as folder:
                is_old = time.time() - path.stat().st_mtime > _UNLOCKED_GRACE_SECONDS
                if is_old and try_lock(folder):
                    job = self._database.file and self._database.read(jobs.get, path.name)
                    if not job or job.status not in jobs.ACTIVE:
                        self.erase(path.name)
