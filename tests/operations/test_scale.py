import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from tests.harness import ADMIN_KEY, Server, eventually
from tests.operations.sites import (
    SLOW,
    job_when,
    log_entries,
    predict,
    submit,
    train,
    version_numbers,
)

PROMISED_SECONDS = 1


def assert_changes_reach_all(admin, clients):
    key = admin.post("/keys", json={"role": "predict"}).json()
    for client in clients:
        client.headers["Authorization"] = f"Bearer {key['key']}"
    assert train(admin, "heart").json()["version"] == 2
    assert {predict(client).json()["version"] for client in clients} == {1}

    admin.post("/models/heart/promote", json={"version": 2}).raise_for_status()
    time.sleep(PROMISED_SECONDS)
    assert {predict(client).json()["version"] for client in clients} == {2}

    admin.delete(f"/keys/{key['id']}").raise_for_status()
    time.sleep(PROMISED_SECONDS)
    assert {predict(client).status_code for client in clients} == {401}


def test_two_web_processes_agree_and_share_their_metrics(new_site):
    with new_site("sqlite", "--demo", "--workers", "2") as site:
        by_process = {}

        def reaches_both():
            # A connection stays with one process, whose request ids all start alike.
            client = site.enter_context(site.server.client(ADMIN_KEY))
            by_process[client.get("/health").headers["x-request-id"][:16]] = client
            return len(by_process) == 2

        eventually(reaches_both, pause=0.1)
        assert_changes_reach_all(site.api, by_process.values())

        metrics = site.api.get("/metrics").text
        counts = re.findall(r'predictions_total\{model="heart",version="(\d)"\} (\S+)', metrics)
        assert sorted(counts) == [("1", "2.0"), ("2", "2.0")]


def test_two_replicas_agree_and_a_second_worker_takes_over(new_site):
    with new_site("cluster", "--demo") as site:
        other = site.add_server("--demo")
        clients = [site.enter_context(server.client(None)) for server in site.servers]
        assert_changes_reach_all(site.api, clients)
        made_here = predict(site.api).json()["id"]
        assert other.api.get(f"/predictions/{made_here}").status_code == 200

        path = submit(site.api, "taken-over", SLOW)
        job_when(site.api, path, status="running")
        [busy] = site.workers
        site.add_worker()
        busy.kill()
        site.server.kill()

        assert job_when(other.api, path, status="succeeded")["attempts"] == 2
        assert version_numbers(other.api, "taken-over") == [1]

        (busy.data_dir / "uploads" / "copy-left-by-the-kill").mkdir(parents=True)
        busy.start()
        eventually(lambda: not site.holds_uploads())
        for worker in site.workers:
            assert worker.process.poll() is None
            log_entries(worker)


def test_replicas_that_start_together_train_the_demo_once(postgres, tmp_path):
    url = postgres.new_database()
    with ExitStack() as stack, ThreadPoolExecutor(3) as pool:
        servers = [Server(tmp_path / name, "--demo", database_url=url) for name in "abc"]
        for server in pool.map(stack.enter_context, servers):
            assert predict(server.api).status_code == 200
        assert len(server.api.get("/jobs").json()["jobs"]) == 1
