"""A whole installation, and the calls that these tests make to it."""

import json
import os
import signal
import subprocess
from contextlib import ExitStack, closing, suppress
from itertools import count

from sqlalchemy import func, select

from service import demo
from service.settings import Settings
from service.store.database import Database
from service.store.schema import upload_chunks
from tests.harness import Server, eventually
from tests.operations.backends import CeleryWorker

QUICK = {"validation": "none"}
SLOW = {"validation": "bootstrap", "resamples": 2000}
ENDLESS = {"solver": "sgd", "max_iterations": 100_000_000, "tolerance": 0}


class Site(ExitStack):
    """Servers and, where there is a broker, Celery workers."""

    def __init__(self, folder, **settings):
        super().__init__()
        self.settings = {"job_lease": 2, **settings}
        self.servers, self.workers = [], []
        self._folders = (folder / f"machine{number}" for number in count())

    def open(self, *arguments):
        if "broker_url" in self.settings:
            self.add_worker()
        self.server = self.add_server(*arguments)
        self.api = self.server.api
        return self

    def add_server(self, *arguments):
        server = Server(next(self._folders), *arguments, **self.settings)
        self.servers.append(self.enter_context(server))
        return server

    def add_worker(self):
        self.workers.append(self.enter_context(CeleryWorker(next(self._folders), **self.settings)))

    def trainers(self):
        """The ids of the processes that do the training."""
        return [pid for parent in self.workers or self.servers for pid in children(parent)]

    def kill_trainers(self):
        for pid in self.trainers():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def database(self):
        url = self.settings.get("database_url")
        return Database(Settings(data_dir=self.server.data_dir, database_url=url))

    def holds_uploads(self):
        with closing(self.database()) as database, database.reading() as connection:
            chunks = connection.scalar(select(func.count()).select_from(upload_chunks))
        return chunks > 0 or any(
            any(m.data_dir.glob("uploads/*")) for m in self.servers + self.workers
        )


def processes(machine):
    """The command line of each live process of a server or worker, by id."""
    command = ["ps", "-Aww", "-o", "pid=,pgid=,stat=,args="]
    rows = (
        line.split(None, 3) for line in subprocess.check_output(command, text=True).splitlines()
    )
    return {
        int(pid): arguments
        for pid, group, state, arguments in rows
        if int(group) == machine.process.pid and not state.startswith("Z")
    }


def children(machine):
    return [
        pid
        for pid, arguments in processes(machine).items()
        if pid != machine.process.pid and "resource_tracker" not in arguments
    ]


def train(api, name, options=QUICK, *, headers=None, **more):
    """Upload the heart table."""
    form = {"name": name, "target": "disease", "options": json.dumps(options | more)}
    return api.post("/train", data=form, files={"file": demo.TABLE.read_bytes()}, headers=headers)


def submit(api, name, options):
    """The path of a job that has been accepted."""
    reply = train(api, name, options, wait=0)
    assert reply.status_code == 202, reply.text
    return reply.headers["location"]


def job_when(api, path, **fields):
    """The job, once it has the given values."""
    return eventually(lambda: fields.items() <= (job := api.get(path).json()).items() and job, 60)


def predict(api, name="heart", **options):
    return api.post("/predict", json={"model": name, "features": demo.PATIENT, **options})


def version_numbers(api, name):
    return [found["version"] for found in api.get(f"/models/{name}/versions").json()["versions"]]


def log_entries(machine):
    """Every line must be JSON, except for the addresses that are printed at the start."""
    greetings = ("Console: ", "Swagger UI: ", "The admin key is in ")
    *whole_lines, _ = machine.log.read_text().split("\n")
    lines = [line for line in whole_lines if not line.startswith(greetings)]
    assert [line for line in lines if not line.startswith("{")] == []
    return [json.loads(line) for line in lines]
