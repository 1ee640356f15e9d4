import os

import httpx
import pytest

from model_core.errors import InvalidInput
from service.client import Client, ServiceError, Unreachable
from service.demo import TABLE
from tests.harness import ADMIN_KEY
from tests.operations import backends


@pytest.fixture(autouse=True)
def _no_settings(monkeypatch, tmp_path):
    for variable in [name for name in os.environ if name.startswith("RISKSERVE_")]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("RISKSERVE_DATA_DIR", str(tmp_path))


@pytest.fixture
def answer_with(monkeypatch):
    """Stand in for the network, and return the list of requests that were made."""

    def install(respond):
        requests = []

        def handle(_, request):
            requests.append(request)
            return respond(request)

        monkeypatch.setattr(httpx.HTTPTransport, "handle_request", handle)
        return requests

    return install


def test_the_order_in_which_keys_are_found(monkeypatch, tmp_path, answer_with):
    requests = answer_with(lambda _: httpx.Response(200, json={"models": [], "later": 1}))

    def key_sent(**arguments):
        with Client(**arguments) as client:
            assert client.models() == []
        return requests[-1].headers["Authorization"].removeprefix("Bearer ")

    (tmp_path / "admin.key").write_text("in-file\n")
    assert key_sent() == "in-file"
    assert requests[-1].url == "http://127.0.0.1:8000/models"
    monkeypatch.setenv("RISKSERVE_ADMIN_KEY", "admin")
    assert key_sent(url="http://[::1]:9") == "admin"
    monkeypatch.setenv("RISKSERVE_KEY", "own")
    monkeypatch.setenv("RISKSERVE_URL", "http://localhost:9/risk/")
    assert (key_sent(), key_sent(key="given")) == ("own", "given")
    assert requests[-1].url == "http://localhost:9/risk/models"


@pytest.mark.parametrize("url", ["https://risk.example", "http://127.0.0.1.example"])
def test_the_admin_key_never_leaves_this_machine(monkeypatch, tmp_path, url):
    monkeypatch.setenv("RISKSERVE_ADMIN_KEY", "admin")
    (tmp_path / "admin.key").write_text("in-file")
    with pytest.raises(InvalidInput, match="RISKSERVE_KEY"):
        Client(url)


@pytest.mark.parametrize(("url", "key"), [("localhost:8000", "k"), ("http://", "k"), (None, "ké")])
def test_a_mistyped_url_or_key(url, key):
    with pytest.raises(InvalidInput):
        Client(url, key)


@pytest.mark.parametrize("status", [200, 301, 502])
def test_a_reply_from_something_else(answer_with, status):
    answer_with(lambda _: httpx.Response(status, html="<h1>Welcome</h1>"))
    with Client(key="k") as client, pytest.raises(ServiceError) as caught:
        client.models()
    assert (caught.value.status, caught.value.code) == (status, "unexpected_reply")


def test_a_service_that_is_down_is_reported_at_once(answer_with):
    def refuse(_):
        raise httpx.ConnectError("refused")

    requests = answer_with(refuse)
    with Client(key="k") as client, pytest.raises(Unreachable, match="running"):
        client.train(TABLE, "disease")
    assert len(requests) == 1


def test_training_survives_a_lost_reply_without_a_second_version(server, name, answer_with):
    deliver = httpx.HTTPTransport.handle_request

    def lose_the_first(request):
        with httpx.HTTPTransport() as network:
            response = deliver(network, request)
            response.read()
        if len(requests) == 1:
            raise httpx.ReadError("reset")
        return httpx.Response(response.status_code, content=response.content)

    requests = answer_with(lose_the_first)
    with Client(server.url, ADMIN_KEY) as client:
        assert client.train(TABLE, "disease", name=name, validation="none").version == 1
        assert len(client.versions(name)) == 1
    assert [request.method for request in requests[:2]] == ["POST", "POST"]


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("SSL_CERT_FILE", "no-such-file.pem"),
        ("SSL_CERT_FILE", __file__),
        ("HTTPS_PROXY", "ftp://user:secret@127.0.0.1"),
        ("HTTPS_PROXY", "http://user:secret@127.0.0.1:port"),
        ("HTTPS_PROXY", "socks5://user:secret@127.0.0.1"),
    ],
)
def test_a_broken_proxy_or_certificate_setting_is_named(monkeypatch, no_proxy, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(InvalidInput, match=variable) as raised:
        Client("https://127.0.0.1:1", "key")
    assert "secret" not in str(raised.value)


@pytest.fixture
def no_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def test_a_proxy_that_refuses_is_named_and_not_waited_for(monkeypatch, no_proxy, server):
    monkeypatch.setenv("HTTPS_PROXY", server.url)  # which is no proxy
    with Client("https://127.0.0.1:1", "key") as client, pytest.raises(Unreachable) as raised:
        client.models()
    assert (raised.value.code, "HTTPS_PROXY" in raised.value.message) == ("cannot_connect", True)


def test_an_untrusted_certificate_is_named(require, monkeypatch, no_proxy, server, tmp_path):
    require(backends.program("nginx"), "nginx")
    with backends.nginx(tmp_path, "/risk", f"{server.url}/") as (url, cert):
        with Client(url, ADMIN_KEY) as client, pytest.raises(Unreachable, match="SSL_CERT_FILE"):
            client.models()
        monkeypatch.setenv("SSL_CERT_FILE", str(cert))
        with Client(url, ADMIN_KEY) as client:
            assert client.model("heart").version == 1
