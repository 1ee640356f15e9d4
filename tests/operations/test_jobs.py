from concurrent.futures import ThreadPoolExecutor

import pytest

from service.jobs.failures import MAX_ATTEMPTS
from tests.harness import eventually
from tests.operations.sites import (
    ENDLESS,
    SLOW,
    job_when,
    log_entries,
    submit,
    train,
    version_numbers,
)


@pytest.fixture(scope="module")
def site(new_site, set_up):
    with new_site(set_up, max_queued_jobs=2, job_lease=1) as running:
        yield running


@pytest.fixture(autouse=True)
def leaves_nothing_behind(site):
    yield
    eventually(lambda: not site.holds_uploads())
    for machine in site.servers + site.workers:
        log_entries(machine)


def test_a_job_reports_progress_and_then_its_model(site, name):
    path = submit(site.api, name, SLOW)
    seen = []
    eventually(lambda: seen.append(site.api.get(path).json()) or seen[-1]["finished_at"], 60)
    progress = [job["progress"] for job in seen]
    assert progress == sorted(progress)
    assert any(0 < done < 1 for done in progress)
    assert (seen[-1]["status"], progress[-1], seen[-1]["model"]["version"]) == ("succeeded", 1, 1)
    assert site.api.delete(path).status_code == 409


def test_a_failed_job_keeps_its_reason(site, name):
    reply = train(site.api, name, features=["no_such_column"])
    assert reply.status_code == 422
    [job] = site.api.get("/jobs", params={"limit": 1}).json()["jobs"]
    assert (job["status"], job["error"]["code"]) == ("failed", reply.json()["code"])


def test_a_full_queue_refuses_and_cancelling_stops_the_work(site, name):
    *others, running = [submit(site.api, name, ENDLESS) for _ in range(2 if site.workers else 1)]
    for path in (*others, running):
        job_when(site.api, path, stage="fitting")
    busy = set(site.trainers())
    queued = [submit(site.api, name, ENDLESS) for _ in range(2)]
    refused = train(site.api, name, wait=0)
    assert (refused.status_code, refused.json()["code"]) == (429, "queue_full")
    assert int(refused.headers["retry-after"]) > 0
    assert site.holds_uploads()

    for path in (*queued, *others, running):
        assert site.api.delete(path).json()["status"] == "cancelled"

    eventually(lambda: not busy & set(site.trainers()))
    assert train(site.api, name).json()["version"] == 1
    assert site.api.get(running).json()["status"] == "cancelled"


def test_retries_with_an_idempotency_key_train_once(site, name):
    headers = {"Idempotency-Key": name}
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda _: train(site.api, name, headers=headers), range(6)))
    replies.append(train(site.api, name, headers=headers, wait=0))
    assert {(reply.status_code, reply.json()["version"]) for reply in replies} == {(201, 1)}
    assert version_numbers(site.api, name) == [1]
    changed = train(site.api, name, headers=headers, threshold=0.2)
    assert (changed.status_code, changed.json()["code"]) == (422, "idempotency_key_reused")


def test_a_job_that_keeps_losing_its_worker_fails(site, name):
    path = submit(site.api, name, ENDLESS)
    for attempt in range(1, MAX_ATTEMPTS + 1):
        job_when(site.api, path, status="running", attempts=attempt)
        site.kill_trainers()
    assert job_when(site.api, path, status="failed")["error"]["code"] == "worker_lost"


@pytest.mark.parametrize("path", ["/jobs/%00", "/models/%00", "/keys/%00", "/predictions/%00"])
def test_an_id_that_postgresql_cannot_hold_is_refused(site, path):
    for method in ("GET", "DELETE"):
        assert site.api.request(method, path).status_code in (404, 405, 422)
