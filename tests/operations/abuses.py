"""Requests and outages that could stall or kill a web process. Each checks the answer it gets.

The tests and `benchmarks.abuse` run them beside predictions. A site has the demo
model, and has been through `fill_the_record`.
"""

import json
import socket
import sqlite3
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress

import psycopg
from sqlalchemy import text

from tests.calls import ok, send_file
from tests.harness import ADMIN_KEY
from tests.operations.sites import ENDLESS, job_when, predict, submit, train

HEADERS = f"Host: test\r\nAuthorization: Bearer {ADMIN_KEY}\r\n".encode()


def repeated(start, item, count, end):
    """JSON with a long list, as a stream of parts."""
    yield start
    for done in range(0, count - 1, 100_000):
        yield (item + b",") * min(100_000, count - 1 - done)
    yield item + end


def batch(name, rows):
    return b"".join(repeated(b'{"model":"%s","columns":{"x":[' % name.encode(), b"1", rows, b"]}}"))


def import_score(api, name, classes=2):
    """A model of one input, `x`."""
    score = {"inputs": [{"name": "x", "min": 0, "max": 9}], "classes": list(range(classes))}
    if classes == 2:
        score["coefficients"] = {"intercept": -1, "x": 1}
        answer = {"probability": 0.5}
    else:
        score["coefficients"] = {str(k): {"intercept": -k, "x": k} for k in range(classes)}
        answer = {"probabilities": {str(k): 1 / classes for k in range(classes)}}
    score["examples"] = [{"features": {"x": 1}, **answer}]
    ok(api.post(f"/models/import?name={name}", json=score), 201)
    return name


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port), timeout=60)


def status_of(connection):
    return int(connection.recv(4096).split()[1])


def table_sent_as_a_model(site):
    table = repeated(b'{"rows":[', b'{"age":63,"sex":1,"y":0}', 4_800_000, b"]}")
    assert "/train" in ok(site.api.post("/models/import", content=table), 422)["detail"]


def half_a_million_bad_rows(site):
    body = b"".join(repeated(b'{"model":"heart","rows":[', b"1", 500_000, b"]}"))
    ok(site.api.post("/predict/batch", content=body), 422)


def long_lists_of_faults(site):
    for count in (49_000, 500_000):
        for path, start in [
            ("/train", b'{"target":"y","rows":[],"features":['),
            ("/outcomes", b'{"outcomes":['),
            ("/models/import", b'{"inputs":['),
            ("/v2/models/heart/infer", b'{"inputs":[{"shape":['),
            ("/predict/batch", b'{"model":['),
        ]:
            body = b"".join(repeated(start, b"1", count, b"]}]}" if "v2" in path else b"]}"))
            assert site.api.post(path, content=body).status_code in (413, 422), path
        unknown = json.dumps(dict.fromkeys(range(count // 5), 1), separators=(",", ":"))
        assert site.api.post("/predict", content=unknown).status_code in (413, 422)


def endless_headers(site):
    for piece in (b"a" * 2**20, b"a:b\r\n" * 2**18):
        with connect(site.server) as connection:
            with suppress(ConnectionError):
                connection.sendall(b"GET /health HTTP/1.1\r\nX:")
                for _ in range(100):
                    connection.sendall(piece)
                connection.sendall(b"\r\n\r\n")
            assert status_of(connection) == 431


def half_a_million_rows_of_a_hundred_classes(site):
    body = batch(import_score(site.api, "hundred", 100), 500_000)
    with site.api.stream("POST", "/predict/batch", content=body) as reply:
        assert reply.status_code == 200
        parts = reply.iter_bytes()
        identity = next(parts).split(b'"')[3].decode()
        assert sum(map(len, parts)) > 250e6
    page = ok(site.api.get(f"/predictions/{identity}"))
    assert (page["rows"], page["next_offset"]) == (500_000, len(page["label"]))


def ten_million_rows(site):
    body = batch(import_score(site.api, "one"), 10_000_000)
    with site.api.stream("POST", "/predict/batch", content=body) as reply:
        parts = reply.iter_bytes()
        path = "/predictions/" + next(parts).split(b'"')[3].decode()
        assert (reply.status_code, sum(map(len, parts)) > 50e6) == (200, True)
    assert ok(site.api.get(path, params={"offset": 9_999_999}))["probability"] == [0.5]
    assert site.api.delete(path).status_code == 204


def half_sent_requests(site, body_bytes=1000):
    body = b"Content-Length: 1048576\r\n\r\n" + b" " * body_bytes
    starts = [b"", b"GET /health HTTP/1.1\r\nHost"]
    starts += [b"POST %s HTTP/1.1\r\n" % path + HEADERS + body for path in (b"/train", b"/predict")]
    with ExitStack() as stack:
        for start in starts * 200:
            with suppress(ConnectionError):
                stack.enter_context(connect(site.server)).sendall(start)
        with site.server.client(ADMIN_KEY) as newcomer:
            ok(predict(newcomer))
            ok(train(newcomer, "beside-the-stalled"), 201)


def half_sent_megabytes(site):
    half_sent_requests(site, 1_000_000)


def packed_gigabyte(site):
    packer = zlib.compressobj(wbits=31)
    body = b"".join(packer.compress(b" " * 2**20) for _ in range(1024)) + packer.flush()
    ok(site.api.post("/predict/batch", content=body, headers={"Content-Encoding": "gzip"}), 413)


def file_of_false_boundaries(site):
    ok(send_file(site.api, "/preview", b"\r\n--" * 5_000_000))


def fill_the_record(site, days=1000, each=100):
    """For `six_monitoring_calls`: years of predictions with outcomes."""
    body = batch(import_score(site.api, "watched"), each)
    ids = [ok(site.api.post("/predict/batch", content=body))["id"] for _ in range(days)]
    rows = [{"id": one, "index": i, "outcome": i % 2} for one in ids for i in range(each)]
    for start in range(0, len(rows), 20_000):
        ok(site.api.post("/outcomes", json={"outcomes": rows[start : start + 20_000]}))
    ages = [{"id": one, "age": age} for age, one in enumerate(ids)]
    with closing(site.database()) as database, database.writing() as connection:
        for table, column in (("predictions", "id"), ("outcomes", "prediction_id")):
            connection.execute(
                text(f"UPDATE {table} SET day = day - :age WHERE {column} = :id"), ages
            )


def six_monitoring_calls(site):
    with ThreadPoolExecutor(6) as pool:
        replies = pool.map(site.api.get, ["/models/watched/monitoring?period=day"] * 6)
    assert {len(ok(reply)["versions"][0]["periods"]) for reply in replies} == {1000}


def most_outcomes_at_once(site):
    body = batch(import_score(site.api, "followed"), 20_000)
    identity = ok(site.api.post("/predict/batch", content=body))["id"]
    rows = [{"id": identity, "index": i, "outcome": i % 2} for i in range(20_000)]
    assert ok(site.api.post("/outcomes", json={"outcomes": rows}))["recorded"] == 20_000


def endless_job(site):
    path = submit(site.api, "endless", ENDLESS)
    try:
        job_when(site.api, path, stage="fitting")
        ok(train(site.api, "short", wait=30), 201)
    finally:
        site.api.delete(path)


ABUSES = [
    table_sent_as_a_model,
    half_a_million_bad_rows,
    long_lists_of_faults,
    endless_headers,
    half_a_million_rows_of_a_hundred_classes,
    ten_million_rows,
    half_sent_requests,
    half_sent_megabytes,
    packed_gigabyte,
    file_of_false_boundaries,
    six_monitoring_calls,
    most_outcomes_at_once,
    endless_job,
]


@contextmanager
def predictions_locked(site):
    if url := site.settings.get("database_url"):
        with psycopg.connect(url) as other:
            other.execute("LOCK TABLE predictions")
            yield
    else:
        with closing(sqlite3.connect(site.server.data_dir / "riskserve.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            yield


def refusals(*calls):
    """The code and the detail of the 503 that each of these calls gets at once."""

    def timed(call):
        started = time.monotonic()
        failure = ok(call(), 503)
        assert time.monotonic() - started < 10
        return failure["code"], failure["detail"]

    with ThreadPoolExecutor(len(calls)) as pool:
        return set(pool.map(timed, calls))
