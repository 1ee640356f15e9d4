"""What is off by default, and what turning it on does."""

import shutil
import ssl
import uuid

import httpx
import pytest

from service import demo
from tests.harness import Server, eventually
from tests.operations.backends import self_signed
from tests.operations.sites import log_entries, predict

ORIGIN = "https://ward.example"
UNUSUAL = demo.PATIENT | {"cholesterol": 271.828182, "high_sugar": "no", "exercise_angina": "yes"}


@pytest.fixture(scope="module")
def configured(tmp_path_factory):
    settings = {"store_inputs": True, "cors_origins": f"https://other.example, {ORIGIN}"}
    with Server(tmp_path_factory.mktemp("configured"), "--demo", **settings) as running:
        yield running


def stored_inputs(server):
    """The inputs on record for a new prediction."""
    identity = predict(server.api, features=UNUSUAL).json()["id"]
    return server.api.get(f"/predictions/{identity}").json()["inputs"]


def is_on_disk(server, text):
    return any(text in path.read_bytes() for path in (*server.data_dir.glob("*.db*"), server.log))


def allowed_origin(server, origin):
    headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
    with server.client(None) as browser:
        reply = browser.options("/predict", headers=headers)
    return reply.headers.get("access-control-allow-origin")


def test_inputs_are_stored_only_on_request(server, configured):
    assert stored_inputs(server) is None
    assert stored_inputs(configured) == UNUSUAL
    assert not is_on_disk(server, b"271.828182")
    assert is_on_disk(configured, b"271.828182")


def test_cors_is_for_the_listed_origins_alone(server, configured):
    assert allowed_origin(server, ORIGIN) is None
    assert allowed_origin(configured, ORIGIN) == ORIGIN
    assert allowed_origin(configured, "https://elsewhere.example") is None


def test_each_request_is_logged_as_json_under_its_id(configured):
    mine = str(uuid.uuid4())
    reply = configured.api.get("/models/heart", headers={"X-Request-ID": mine})
    assert reply.headers["x-request-id"] == mine
    theirs = predict(configured.api).headers["x-request-id"]

    def logged():
        by_id = {entry.get("request_id"): entry for entry in log_entries(configured)}
        return theirs in by_id and by_id

    entries = eventually(logged)
    assert (entries[mine]["route"], entries[mine]["status"]) == ("/models/{name}", 200)
    assert (entries[theirs]["route"], entries[theirs]["key_id"]) == ("/predict", "environment")


def test_retention_deletes_predictions_and_jobs_but_keeps_models(configured):
    path = f"/predictions/{predict(configured.api).json()['id']}"
    configured.stop()
    configured.env["RISKSERVE_RETENTION_DAYS"] = "1e-9"
    configured.start()
    eventually(lambda: configured.api.get(path).status_code == 404)
    assert configured.api.get("/jobs").json()["jobs"] == []
    assert predict(configured.api).status_code == 200


def test_tls(require, tmp_path):
    require(shutil.which("openssl"), "openssl")
    cert, key = self_signed(tmp_path)
    server = Server(tmp_path, "--tls-cert", cert, "--tls-key", key)
    server.api = httpx.Client(
        base_url=f"https://127.0.0.1:{server.port}",
        verify=ssl.create_default_context(cafile=cert),
        trust_env=False,
    )
    with server, server.client(None) as plain:
        assert server.api.get("/ready").status_code == 200
        with pytest.raises(httpx.TransportError):
            plain.get("/ready")
