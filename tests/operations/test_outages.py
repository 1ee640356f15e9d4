import resource
from functools import partial

import pytest

from service import demo
from tests.harness import eventually
from tests.operations.abuses import endless_job, predictions_locked, refusals
from tests.operations.sites import (
    QUICK,
    SLOW,
    job_when,
    log_entries,
    predict,
    submit,
    train,
    version_numbers,
)


def assert_out_of_order(api):
    eventually(lambda: predict(api).status_code == 503, pause=0)
    for reply in (api.get("/ready"), train(api, "heart")):
        assert (reply.status_code, reply.json()["code"]) == (503, "storage_unavailable")
        assert "retry-after" in reply.headers
    assert api.get("/health").status_code == 200


def assert_recovers(api, earlier):
    eventually(lambda: api.get("/ready").is_success)
    for made in (earlier, predict(api)):
        assert api.get(f"/predictions/{made.json()['id']}").status_code == 200
    assert train(api, "heart").status_code == 201


@pytest.fixture(scope="module")
def single(new_site):
    with new_site("sqlite", "--demo") as site:
        yield site


@pytest.fixture(scope="module")
def cluster(new_site):
    with new_site("cluster", "--demo") as site:
        yield site


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_disk_that_takes_no_more(single):
    earlier = predict(single.api)
    pid, unlimited = single.server.process.pid, resource.RLIM_INFINITY
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, unlimited))
    try:
        assert_out_of_order(single.api)
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    assert_recovers(single.api, earlier)


def test_a_data_folder_that_goes_away_and_comes_back(single, tmp_path):
    earlier = predict(single.api)
    single.server.data_dir.rename(tmp_path / "away")
    try:
        assert_out_of_order(single.api)
    finally:
        (tmp_path / "away").rename(single.server.data_dir)
    assert_recovers(single.api, earlier)


def test_a_deleted_database_is_restored_under_the_running_service(single, tmp_path):
    earlier = predict(single.api)
    assert single.server.run("backup", tmp_path / "backup.db").returncode == 0
    later = predict(single.api).json()["id"]
    (single.server.data_dir / "riskserve.db").unlink()
    assert_out_of_order(single.api)

    assert single.server.run("restore", tmp_path / "backup.db").returncode == 0

    assert_recovers(single.api, earlier)
    assert single.api.get(f"/predictions/{later}").status_code == 404


def test_postgresql_stops_during_a_job(cluster, postgres, name):
    earlier = predict(cluster.api)
    path = submit(cluster.api, name, SLOW)
    job_when(cluster.api, path, status="running")
    postgres.stop()
    try:
        assert_out_of_order(cluster.api)
    finally:
        postgres.start()
    assert_recovers(cluster.api, earlier)
    job_when(cluster.api, path, status="succeeded")
    assert version_numbers(cluster.api, name) == [1]


def test_a_job_accepted_while_redis_is_down_runs_when_it_is_back(cluster, name):
    cluster.redis.stop()
    try:
        reply = cluster.api.get("/ready")
        assert (reply.status_code, reply.json()["code"]) == (503, "broker_unavailable")
        assert predict(cluster.api).status_code == 200
        path = submit(cluster.api, name, QUICK)
    finally:
        cluster.redis.start()
    job_when(cluster.api, path, status="succeeded")
    assert cluster.api.get("/ready").status_code == 200
    for machine in cluster.servers + cluster.workers:
        log_entries(machine)


def assert_named_everywhere(site, code, words, *calls):
    """In each reply, in /ready and in the log."""
    [(found, detail)] = refusals(*calls, partial(site.api.get, "/ready"))
    assert (found, words in detail) == (code, True), detail
    eventually(lambda: any(e.get("message") == detail for e in log_entries(site.server)))
    assert site.api.get("/health").status_code == 200


def predictions_of(site):
    batch = {"model": "heart", "rows": [demo.PATIENT]}
    calls = [partial(predict, site.api), partial(site.api.post, "/predict/batch", json=batch)]
    return calls * 10


def test_a_frozen_postgresql(cluster, postgres):
    earlier = predict(cluster.api)
    with postgres.frozen():
        calls = [*predictions_of(cluster), partial(train, cluster.api, "heart")]
        assert_named_everywhere(cluster, "storage_unavailable", "does not answer", *calls)
    assert_recovers(cluster.api, earlier)


@pytest.mark.parametrize("which", ["single", "cluster"])
def test_a_locked_record(request, which):
    site = request.getfixturevalue(which)
    earlier = predict(site.api)
    with predictions_locked(site):
        assert_named_everywhere(site, "storage_unavailable", "locked", *predictions_of(site))
    assert_recovers(site.api, earlier)


def test_a_frozen_broker_touches_no_prediction(cluster, name):
    with cluster.redis.frozen():
        path = submit(cluster.api, name, QUICK)
        waiting = [partial(train, cluster.api, name)] * 12
        assert_named_everywhere(cluster, "broker_unavailable", "does not answer", *waiting)
        assert predict(cluster.api).status_code == 200
        for probe in ("/ready?for=predictions", "/v2/health/ready"):
            assert cluster.api.get(probe).status_code == 200
    job_when(cluster.api, path, status="succeeded")
    assert version_numbers(cluster.api, name) == [1]


def test_a_short_job_passes_an_endless_one_on_celery(cluster):
    endless_job(cluster)
