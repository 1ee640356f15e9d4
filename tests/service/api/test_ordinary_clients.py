"""What common HTTP clients send without being asked."""

import gzip
import json
import shutil
import subprocess
import zlib
from pathlib import Path

import pytest

from service import demo
from service.api.routes import examples
from tests.calls import ok
from tests.harness import ADMIN_KEY

ONE = {"model": "heart", "features": demo.PATIENT}


def test_the_jdks_client(require, server, api):
    require(shutil.which("javac"), "a JDK")
    command = ["java", Path(__file__).with_name("Post.java"), f"{server.url}/predict", ADMIN_KEY]
    printed = subprocess.check_output([*command, json.dumps(ONE)], text=True, timeout=60)
    expected = ok(api.post("/predict", json=ONE))["probability"]
    assert [json.loads(line).get("probability") for line in printed.splitlines()] == [expected] * 2


@pytest.mark.parametrize(
    "header", ["Accept: */*", "Transfer-Encoding: chunked", "Connection: close"]
)
def test_curl_that_offers_http2(require, server, header):
    require(shutil.which("curl"), "curl")
    command = ["curl", "-s", "--http2", "-H", f"Authorization: Bearer {ADMIN_KEY}", "-H", header]
    command += ["-F", f"file=@{demo.TABLE}", f"{server.url}/preview"]
    assert len(json.loads(subprocess.check_output(command, timeout=60))["columns"]) == 14


@pytest.mark.parametrize(
    ("encoding", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress)]
)
def test_a_compressed_body_is_read(api, encoding, pack):
    def packed(path, **parts):
        plain = api.build_request("POST", path, **parts)
        headers = {"Content-Encoding": encoding, "Content-Type": plain.headers["content-type"]}
        return api.post(path, content=pack(plain.read()), headers=headers)

    expected = ok(api.post("/predict", json=ONE))["probability"]
    assert ok(packed("/predict", json=ONE))["probability"] == expected
    answer = ok(packed("/predict/batch", json={"model": "heart", "rows": [demo.PATIENT] * 9_000}))
    assert answer["probability"] == pytest.approx([expected] * 9_000)
    assert len(ok(packed("/preview", files={"file": demo.TABLE.read_bytes()}))["columns"]) == 14


@pytest.mark.parametrize("path", ["/predict", "/predict/batch", "/train", "/outcomes", "/keys"])
def test_another_encoding_gets_415(api, path):
    reply = api.post(path, content=b"\x0b\x02", headers={"Content-Encoding": "br"})
    assert ok(reply, 415)["code"] == "unsupported_encoding"
    assert reply.headers["accept-encoding"] == "gzip, deflate"


@pytest.mark.parametrize(
    ("accept", "is_chosen"),
    [
        ("{}", True),
        ("*/*;q=0.8, {};q=0.9", True),
        ("application/json, {}", True),
        ("application/json, {};q=0", False),
        ("{}; Q=0.000, */*", False),
        ("{};q=0.2, application/json", False),
    ],
)
def test_accept_is_weighed(api, accept, is_chosen):
    for path, body, other in [
        ("/predict", ONE | {"subject": "Patient/1"}, "application/fhir+json"),
        ("/models/heart/evaluate", examples.LABELLED_PATIENTS, "text/html"),
    ]:
        reply = api.post(path, json=body, headers={"Accept": accept.format(other)})
        given = reply.raise_for_status().headers["content-type"].partition(";")[0]
        assert given == (other if is_chosen else "application/json")
