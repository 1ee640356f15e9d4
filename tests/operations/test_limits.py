"""Each row of docs/limits.md, against a server whose every process has little memory."""

import gzip
import io
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from random import Random

import openpyxl
import pytest

from service.api.routes import examples
from tests.calls import ok, patients, send_file
from tests.harness import Server
from tests.operations.abuses import HEADERS, batch, connect, import_score, repeated, status_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
MIB = 1 << 20
ROWS = patients(200)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("capped"), "--demo")
    server.command = ["prlimit", f"--data={1536 * MIB}", *server.command]
    server.api.timeout = 30
    with server:
        yield server
        assert server.peak_megabytes() < 400


@pytest.fixture
def api(server):
    return server.api


def refusal(reply):
    failure = ok(reply, 422)
    assert failure["code"] != "out_of_memory"
    return failure["detail"]


def csv(header, lines, times):
    return gzip.compress(f"{header}\n".encode() + "\n".join([*lines, ""]).encode() * times, 1)


@pytest.mark.parametrize(
    ("path", "limit", "media_type"),
    [
        ("/train", 1024 * MIB, "multipart/form-data; boundary=x"),
        ("/train", 512 * MIB, "application/json"),
        ("/predict/batch", 512 * MIB, "application/json"),
        ("/models/import", 128 * MIB, "application/json"),
        ("/outcomes", 4 * MIB, "application/json"),
        ("/predict", MIB, "application/json"),
    ],
)
def test_a_body_past_its_size_is_refused_before_it_is_sent(server, path, limit, media_type):
    head = f"POST {path} HTTP/1.1\r\nContent-Type: {media_type}\r\nExpect: 100-continue\r\n"
    for size, status in ((limit, 100), (limit + 1, 413)):
        with connect(server) as connection:
            connection.sendall(head.encode() + HEADERS + b"Content-Length: %d\r\n\r\n" % size)
            assert status_of(connection) == status


def test_a_file_that_unpacks_past_the_limit(api):
    content = gzip.compress(b"1,2\n" * (MIB // 4)) * 1025
    assert "unpack" in refusal(send_file(api, "/train", content, target="y")).lower()


def test_values_outside_a_table(api):
    body = repeated(b'{"target":"y","rows":[],"features":[', b'"a"', 50_001, b"]}")
    assert "50,000 values" in ok(api.post("/train", content=body), 413)["detail"]


def test_outcomes(api):
    outcomes = [{"id": "0" * 32, "outcome": 1}] * 20_001
    assert "20000" in refusal(api.post("/outcomes", json={"outcomes": outcomes}))


def test_rows(api):
    name, content = import_score(api, "rows"), csv("x,y", ["1,0", "2,1"], 5_000_001)
    counted = [{"x": x, "y": y, "n": 3_000_000} for x in (0, 1) for y in (0, 1)]
    counting = {"name": "counted", "rows": counted, "target": "y", "counts": "n"}
    assert ok(api.post("/train", json=counting), 201)["patients"] == 12_000_000
    too_many = counting | {"rows": [row | {"n": 2_500_000_001} for row in counted]}
    assert "10,000,000,000 patients" in refusal(api.post("/train", json=too_many))
    tensor = {"name": "x", "datatype": "FP64", "shape": [10_000_001], "data": []}
    for reply in (
        send_file(api, "/train", content, target="y"),
        send_file(api, "/predict/file", content, model=name),
        api.post("/predict/batch", content=batch(name, 10_000_001)),
        api.post("/train", json=counting | {"missing": "multiple"}),
    ):
        assert "10,000,000 rows" in refusal(reply)
    assert (
        "10,000,000"
        in ok(api.post(f"/v2/models/{name}/infer", json={"inputs": [tensor]}), 422)["error"]
    )


def test_columns(api):
    content = csv(",".join(f"c{i}" for i in range(10_001)), [",".join("1" * 10_001)], 3)
    assert "10,000 columns" in refusal(send_file(api, "/train", content, target="c0"))


def test_cells_in_a_worksheet(api):
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["ZZ60000"] = "y", 1
    workbook.save(file := io.BytesIO())
    assert "40,000,000" in refusal(send_file(api, "/train", file.getvalue(), target="y"))


def test_rows_times_columns(api):
    content = csv(",".join(f"c{i}" for i in range(1000)), ["," * 998 + "1,"], 250_001)
    assert "250,000,000" in refusal(send_file(api, "/train", content, target="c0"))


def test_rows_times_terms(api):
    content = csv("a,b,y", [f"{i % 97},{i % 89},{i % 7 % 2}" for i in range(10_000)], 110)
    assert "250,000,000" in refusal(send_file(api, "/train", content, target="y", degree=20))


def test_rows_times_classes(api):
    name = import_score(api, "classes", 100)
    content = csv("x,y", [f"{i % 7},c{i % 100}" for i in range(700)], 3_572)
    assert "250,000,000" in refusal(send_file(api, "/train", content, target="y", kind="softmax"))
    for reply in (
        api.post("/predict/batch", content=batch(name, 2_500_001)),
        send_file(api, "/predict/file", content, model=name),
        send_file(api, f"/models/{name}/evaluate", csv("x,outcome", ["1,1"], 2_500_001)),
    ):
        assert "2,500,000 rows" in refusal(reply)


@pytest.mark.parametrize(
    ("options", "limit"),
    [
        ({"degree": 20, "features": ["age", "chol", "x0", "x1"]}, "2,000"),
        ({"target": "group", "kind": "softmax"}, "100"),
        ({"degree": 21}, "20"),
        ({"terms": ["*".join(f"x{i}" for i in range(11))]}, "10"),
        ({"terms": ["log(" + "+".join(["age"] * 81) + ")"]}, "80"),
        ({"resamples": 10_001}, "10000"),
        ({"subgroups": ["sex"] * 21}, "20"),
        ({"subgroups": ["group"]}, "50"),
    ],
    ids=["terms", "classes", "degree", "predictors", "parts", "resamples", "subgroups", "levels"],
)
def test_options(api, options, limit):
    rows = [
        row | {"group": f"g{i % 101}"} | {f"x{k}": (i * (k + 2)) % 31 for k in range(11)}
        for i, row in enumerate(ROWS * 3)
    ]
    options = {"target": "y", "features": ["age"], **options}
    assert limit in refusal(api.post("/train", json={"rows": rows, **options}))


@pytest.mark.parametrize(
    ("options", "limit"),
    [
        ({"validate_by": "site"}, "200"),
        ({"missing": "multiple", "imputations": 1001}, "1000"),
        ({"missing": "multiple", "features": [f"x{k}" for k in range(201)]}, "200"),
    ],
    ids=["sites", "imputations", "imputed inputs"],
)
def test_study_options(api, options, limit):
    random = Random(0)
    rows = [
        row | {"site": f"s{i % 201}"} | {f"x{k}": random.gauss() for k in range(201)}
        for i, row in enumerate(ROWS * 3)
    ]
    options = {"target": "y", "features": ["age"], **options}
    assert limit in refusal(api.post("/train", json={"rows": rows, **options}))


def test_models_in_a_comparison(api):
    body = {"models": [{"name": "heart"}] * 7, "rows": ROWS}
    assert "6" in refusal(api.post("/compare", json=body))


def test_a_published_score(api):
    score = json.dumps(examples.SCORE).encode()
    ok(api.post("/models/import", content=score.ljust(16 * MIB)), 201)
    assert "too large" in refusal(api.post("/models/import", content=score.ljust(16 * MIB + 1)))


def test_pipelined_requests(server):
    request = b"GET /health HTTP/1.1\r\n" + HEADERS
    last = request + b"Connection: close\r\n\r\n"

    def answered(count):
        with connect(server) as connection, connection.makefile("rb") as replies:
            connection.sendall((request + b"\r\n") * (count - 1) + last)
            return replies.read().count(b"HTTP/1.1 200")

    assert answered(32) == 32
    assert answered(100) <= 1 + 32  # the one being answered, and those behind it


def test_requests_that_wait_for_a_worker(api):
    with ThreadPoolExecutor(100) as pool:
        replies = list(pool.map(api.get, ["/models/heart/report"] * 100))
    assert {reply.status_code for reply in replies} == {200, 429}
    assert sum(reply.is_success for reply in replies) >= 66


def test_a_job_out_of_memory_says_so_and_the_service_goes_on(api):
    content = csv("a,b,y", [f"{i % 97},{i % 89},{i % 7 % 2}" for i in range(10_000)], 100)
    failure = ok(send_file(api, "/train", content, target="y", degree=20), 422)
    assert failure["code"] == "out_of_memory"
    ok(api.post("/train", json={"rows": ROWS, "target": "y"}), 201)
