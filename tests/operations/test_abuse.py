"""No request takes the web process's memory, descriptors or attention from predictions."""

import os
import signal
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.calls import ok
from tests.harness import Server, eventually
from tests.operations import abuses
from tests.operations.abuses import HEADERS, connect, status_of
from tests.operations.sites import ENDLESS, Site, children, predict, train

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
STALL_SECONDS = 3  # far above any pause on a busy machine; benchmarks.abuse has the figures


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(folder := tmp_path_factory.mktemp("abused")) as site:
        server = site.server = Server(folder, "--demo")
        server.command = ["prlimit", "--nofile=1024", *server.command]
        site.servers, site.api = [site.enter_context(server)], server.api
        abuses.fill_the_record(site)
        yield site


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("impatient"), "--demo", client_timeout=1) as running:
        yield running


@pytest.mark.parametrize("abuse", abuses.ABUSES, ids=lambda abuse: abuse.__name__)
def test_predictions_go_on_in_bounded_memory(site, abuse):
    site.server.peak_megabytes()
    with ThreadPoolExecutor(1) as background:
        abusing, waits = background.submit(abuse, site), []
        while not waits or not abusing.done():
            reply = predict(site.api)
            waits.append(reply.raise_for_status().elapsed.total_seconds())
            time.sleep(0.02)
        abusing.result()
    assert site.server.peak_megabytes() < 400
    assert max(waits) < STALL_SECONDS
    eventually(lambda: not site.holds_uploads())


def test_analyses_that_never_end_hold_up_no_prediction_of_any_size(launch):
    server = launch("--demo")
    name = abuses.import_score(server.api, "large")
    with ThreadPoolExecutor(2) as pool:
        try:
            for count in (1, 2):  # the warm worker, and then a new one that is still starting
                if count == 2:
                    stuck = [pool.submit(server.api.get, "/models/heart/monitoring") for _ in "ab"]
                eventually(lambda count=count: len(children(server)) == count)
                for pid in children(server):
                    os.kill(pid, signal.SIGSTOP)
            ok(predict(server.api))
            ok(server.api.post("/predict/batch", content=abuses.batch(name, 600_000), timeout=30))
            assert not any(call.done() for call in stuck)
        finally:
            server.kill()


@pytest.mark.parametrize(
    "start",
    [
        b"GET /health HTTP/1.1\r\nHos",
        b"POST /predict HTTP/1.1\r\n" + HEADERS + b"Content-Length: 100\r\n\r\n{",
        b"POST /train HTTP/1.1\r\n" + HEADERS + b"Transfer-Encoding: chunked\r\n\r\n5\r\n{",
    ],
    ids=["head", "body", "upload"],
)
def test_a_request_that_stalls_times_out(impatient, start):
    with connect(impatient) as connection:
        connection.sendall(start)
        connection.settimeout(10)
        assert status_of(connection) == 408
    eventually(lambda: not any(impatient.data_dir.glob("uploads/*")))


def test_a_silent_connection_is_closed(impatient):
    with connect(impatient) as connection:
        connection.settimeout(10)
        assert connection.recv(1) == b""


def test_a_reply_that_is_never_read_is_given_up(impatient):
    body = abuses.batch(abuses.import_score(impatient.api, "unread"), 3_000_000)
    head = b"POST /predict/batch HTTP/1.1\r\n" + HEADERS + b"Content-Length: %d\r\n\r\n" % len(body)
    with connect(impatient) as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.sendall(head + body)
        eventually(lambda: '"route":"/predict/batch"' in impatient.log.read_text())


def test_a_slow_but_steady_upload_and_a_long_wait_are_not_cut_off(impatient):
    def slowly():
        for _ in range(14):
            yield b" " * 1024
            time.sleep(0.25)
        yield b'{"rows": [{"x": 1}]}'

    ok(impatient.api.post("/preview", content=slowly()))
    reply = train(impatient.api, "waited-for", ENDLESS, wait=3.5)
    assert impatient.api.delete(reply.headers["location"]).is_success


@pytest.mark.parametrize(("size", "status"), [(60_000, 200), (70_000, 431)])
def test_headers_have_a_limit(impatient, size, status):
    assert impatient.api.get("/health", headers={"Cookie": "a" * size}).status_code == status
