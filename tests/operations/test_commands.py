"""The first start, and the operator's commands."""

import sqlite3
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.harness import Server, eventually
from tests.operations.sites import predict


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("first-start"), "--demo", admin_key=None) as running:
        yield running


@pytest.fixture
def admin(server):
    with server.client(admin_key(server)) as client:
        yield client


def admin_key(server):
    return (server.data_dir / "admin.key").read_text().strip()


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def assert_refused(result, reason):
    assert result.returncode == 1
    assert result.stderr.startswith("Error: ")
    assert reason in result.stderr


def test_the_first_start_writes_a_private_admin_key(server, admin):
    assert admin.get("/keys/current").json()["role"] == "admin"
    assert mode(server.data_dir) == 0o700
    files = [path for path in server.data_dir.iterdir() if path.is_file()]
    assert {mode(path) for path in files} == {0o600}
    assert str(server.data_dir / "admin.key") in server.log.read_text()
    secret = admin_key(server).encode()
    holders = [path.name for path in (*files, server.log) if secret in path.read_bytes()]
    assert holders == ["admin.key"]


def test_a_key_is_created_listed_and_revoked(server, admin):
    secret = server.run("keys", "create", "--role", "predict", "--name", "ward app").stdout.strip()
    with server.client(secret) as ward:
        assert predict(ward).status_code == 200
        key_id = ward.get("/keys/current").json()["id"]
        assert ward.get("/audit").status_code == 403
        assert server.run("keys", "revoke", key_id).returncode == 0
        eventually(lambda: predict(ward).status_code == 401)
    [line] = [line for line in server.run("keys", "list").stdout.splitlines() if key_id in line]
    assert line.split()[1:3] == ["predict", "revoked"]
    newest = admin.get("/audit", params={"limit": 2}).json()["entries"]
    assert [entry["action"] for entry in newest] == ["revoke_key", "create_key"]


def test_a_lost_admin_key_is_replaced(server, admin):
    (server.data_dir / "admin.key").unlink()
    assert server.run("keys", "reset-admin").returncode == 0
    with server.client(admin_key(server)) as replacement:
        assert replacement.get("/audit").status_code == 200
    assert admin.get("/audit").status_code == 401


def test_a_backup_made_while_serving_restores_on_a_new_machine(server, admin, tmp_path):
    before, backup, done = predict(admin).json(), tmp_path / "backup.db", threading.Event()

    def keep_predicting():
        while not done.is_set():
            predict(admin).raise_for_status()

    with ThreadPoolExecutor(1) as pool:
        load = pool.submit(keep_predicting)
        result = server.run("backup", backup)
        done.set()
        load.result()
    assert (result.returncode, mode(backup)) == (0, 0o600)

    new = Server(tmp_path / "new", admin_key=None)
    assert new.run("restore", backup).returncode == 0
    with new, new.client(admin_key(server)) as api:
        assert predict(api).json()["probability"] == before["probability"]
        assert api.get(f"/predictions/{before['id']}").status_code == 200


def test_backup_and_restore_overwrite_nothing(server, tmp_path):
    existing = tmp_path / "notes.txt"
    existing.write_text("not a database")
    assert_refused(server.run("backup", existing), "exists")
    assert_refused(server.run("restore", existing), "exists")
    assert_refused(server.run("backup", tmp_path / "no" / "folder.db"), "folder.db")
    assert existing.read_text() == "not a database"


def test_only_a_riskserve_database_is_restored(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE patients (name)")
    new = Server(tmp_path / "new")
    assert_refused(new.run("restore", tmp_path / "other.db"), "riskserve database")
    assert list(new.data_dir.iterdir()) == []


@pytest.mark.parametrize(
    ("command", "settings", "reason"),
    [
        ("serve", {"retention_days": 0}, "RISKSERVE_RETENTION_DAYS"),
        ("keys list", {"admin_key": "a"}, "RISKSERVE_ADMIN_KEY: give at least 16"),
        ("keys list", {"admin_key": " " * 20}, "RISKSERVE_ADMIN_KEY"),
        ("serve --root-path=/a?b", {}, "RISKSERVE_ROOT_PATH"),
        ("worker", {}, "RISKSERVE_BROKER_URL"),
        ("keys list", {}, "no database"),
        ("keys list", {"database_url": "localhost:5432"}, "RISKSERVE_DATABASE_URL"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, command, settings, reason):
    assert_refused(Server(tmp_path, **settings).run(*command.split()), reason)
