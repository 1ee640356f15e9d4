"""PostgreSQL and Redis as hospitals really run them."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.calls import ok
from tests.harness import Server
from tests.operations import backends
from tests.operations.sites import predict, train


def test_behind_pgbouncer_in_transaction_mode(postgres, require, tmp_path):
    require(backends.program("pgbouncer"), "PgBouncer")
    with (
        backends.pgbouncer(postgres, postgres.new_database()) as url,
        Server(tmp_path, "--demo", database_url=url) as server,
    ):

        def predict_and_attach(_):
            identity = ok(predict(server.api))["id"]
            ok(server.api.post("/outcomes", json={"outcomes": [{"id": identity, "outcome": 1}]}))

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(predict_and_attach, range(100)))
        ok(train(server.api, "heart"), 201)
        assert ok(server.api.get("/models/heart/monitoring"))["outcomes"] == 100


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_database_that_is_not_utf8_is_refused_by_name(postgres, tmp_path, encoding):
    url = postgres.new_database(f"ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
    result = Server(tmp_path, database_url=url).run("keys", "list")
    assert (result.returncode, f"is {encoding}, and must be UTF8" in result.stderr) == (1, True)


def test_the_user_that_compose_creates_is_no_superuser_and_is_enough(
    postgres, launch, pytestconfig
):
    script = pytestconfig.rootpath / "deploy/postgres-user.sql"
    command = ["psql", "--set=ON_ERROR_STOP=1", "--file", script, f"{postgres.url}/postgres"]
    subprocess.run(command, env=os.environ | {"POSTGRES_PASSWORD": "it's"}, check=True)
    url = postgres.url.replace("tests@", "riskserve@") + "/riskserve"
    with psycopg.connect(url) as connection:
        assert connection.execute("SHOW is_superuser").fetchone() == ("off",)
    ok(predict(launch("--demo", database_url=url).api))


@pytest.mark.parametrize(
    ("issued_to", "is_trusted", "status"),
    [("127.0.0.1", False, 503), ("127.0.0.2", True, 503), ("127.0.0.1", True, 200)],
)
def test_a_brokers_certificate_is_verified(
    require, launch, tmp_path, issued_to, is_trusted, status
):
    require(backends.program("redis-server") and backends.program("openssl"), "Redis and openssl")
    cert, key = backends.self_signed(tmp_path, issued_to)
    with backends.redis_with_tls(cert, key) as url:
        server = launch(broker_url=url + f"?ssl_ca_certs={cert}" * is_trusted)
        reply = ok(server.api.get("/ready"), status)
    assert status == 200 or "certificate" in reply["detail"]
