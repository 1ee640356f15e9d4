import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import ADMIN_KEY, eventually
from tests.operations.sites import (
    ENDLESS,
    SLOW,
    children,
    job_when,
    log_entries,
    predict,
    processes,
    submit,
    train,
    version_numbers,
)


def assert_ended_cleanly(machine):
    machine.process.wait(30)
    eventually(lambda: not processes(machine))
    assert [entry for entry in log_entries(machine) if entry["level"] == "error"] == []


def test_a_restart_keeps_models_and_resumes_the_job_that_a_caller_waited_for(new_site):
    with new_site("sqlite", "--demo") as site, ThreadPoolExecutor(1) as pool:
        before = predict(site.api).json()
        waiting = pool.submit(train, site.api, "heart", SLOW)
        eventually(lambda: site.api.get("/jobs").json()["jobs"][0]["status"] == "running")

        site.server.stop()

        assert waiting.result().status_code == 202
        assert_ended_cleanly(site.server)
        site.server.start()
        job = job_when(site.api, waiting.result().headers["location"], status="succeeded")
        assert job["attempts"] == 1
        assert version_numbers(site.api, "heart") == [1, 2]
        assert predict(site.api).json()["probability"] == before["probability"]
        assert site.api.get(f"/predictions/{before['id']}").status_code == 200


@pytest.mark.parametrize("workers", ["1", "2"])
def test_ctrl_c_while_the_worker_is_still_starting_is_quiet(launch, workers):
    server = launch("--workers", workers)
    eventually(lambda: children(server))
    os.killpg(server.process.pid, signal.SIGINT)
    assert_ended_cleanly(server)


def test_an_upload_cut_off_by_a_crash_is_erased_at_the_next_start(new_site):
    with new_site("sqlite") as site, socket.create_connection(("127.0.0.1", site.server.port)) as s:
        headers = f"Host: test\r\nAuthorization: Bearer {ADMIN_KEY}\r\nContent-Length: 1000"
        s.sendall(f'POST /train HTTP/1.1\r\n{headers}\r\n\r\n{{"rows": ['.encode())
        eventually(site.holds_uploads)
        site.server.kill()
        assert site.holds_uploads()
        site.server.start()
        eventually(lambda: not site.holds_uploads())


def test_a_local_worker_that_is_silent_but_alive_keeps_its_job(new_site):
    with new_site("sqlite", job_lease=1) as site:
        path = submit(site.api, "endless", ENDLESS)
        job_when(site.api, path, stage="fitting")
        for pid in site.trainers():
            os.kill(pid, signal.SIGSTOP)
        time.sleep(2.5)
        job = site.api.get(path).json()
        assert (job["status"], job["attempts"]) == ("running", 1)


def test_a_job_ends_at_the_time_limit_and_no_worker_outlives_its_parent(new_site, set_up):
    with new_site(set_up, job_time_limit=1) as site:
        job = job_when(site.api, submit(site.api, "endless", ENDLESS), status="failed")
        assert job["error"]["code"] == "time_limit"
        eventually(lambda: not site.holds_uploads())

        job_when(site.api, submit(site.api, "endless", ENDLESS), status="running")
        for machine in site.servers + site.workers:
            machine.process.kill()
            eventually(lambda machine=machine: not processes(machine))


def test_web_processes_and_their_workers_die_with_a_killed_parent(launch):
    server = launch("--workers", "2")
    eventually(lambda: len(children(server)) >= 4)
    server.process.kill()
    eventually(lambda: not processes(server), 10)
