"""The slowest of 500 predictions a second, and the web process's memory, in abuses and outages."""

import resource
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.common import report
from benchmarks.paced import latencies_during
from tests.operations import abuses
from tests.operations.backends import Postgres, Redis
from tests.operations.sites import Site, train

OUTAGE_SECONDS = 8


def measure(site, label, work, *, is_outage=False):
    site.server.peak_megabytes()
    latencies = latencies_during(site.server, work)
    assert latencies.keys() <= ({200, 503} if is_outage else {200}), latencies.keys()
    report(f"{label}: slowest", max(latencies[503 if is_outage else 200]), "ms")
    report(f"{label}: memory", site.server.peak_megabytes(), "MB")


def lasting(outage, meanwhile=lambda: None):
    with outage():
        meanwhile()
        time.sleep(OUTAGE_SECONDS)
    time.sleep(1)


@contextmanager
def stopped(backend):
    backend.stop()
    try:
        yield
    finally:
        backend.start()


def measure_abuses(site, set_up):
    abuses.fill_the_record(site)
    for abuse in abuses.ABUSES:
        measure(site, f"{set_up}, {abuse.__name__.replace('_', ' ')}", partial(abuse, site))
    locked = partial(lasting, partial(abuses.predictions_locked, site))
    measure(site, f"{set_up}, `predictions` locked", locked, is_outage=True)


def main():
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # an outage opens 1,500 connections
    with tempfile.TemporaryDirectory() as folder:
        with Site(Path(folder, "single"), job_lease=10) as site:
            measure_abuses(site.open("--demo"), "SQLite")
        with Postgres() as postgres, Redis() as redis:
            urls = {"database_url": postgres.new_database(), "broker_url": redis.url}
            with Site(Path(folder, "cluster"), job_lease=10, **urls) as site:
                measure_abuses(site.open("--demo"), "PostgreSQL")

                def trainings():
                    with ThreadPoolExecutor(12) as pool:
                        assert {
                            r.status_code for r in pool.map(train, [site.api] * 12, "a" * 12)
                        } == {503}

                for label, work, is_outage in [
                    ("Redis frozen", partial(lasting, redis.frozen, trainings), False),
                    ("Redis stopped", partial(lasting, partial(stopped, redis), trainings), False),
                    ("PostgreSQL frozen", partial(lasting, postgres.frozen), True),
                    ("PostgreSQL stopped", partial(lasting, partial(stopped, postgres)), True),
                ]:
                    measure(site, label, work, is_outage=is_outage)


if __name__ == "__main__":
    main()
