"""What is acknowledged is on the disk, and no start or restore loses it."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from service.demo import PATIENT
from tests.calls import ok
from tests.harness import ADMIN_KEY, COMMAND, Server, eventually
from tests.operations.sites import predict


@pytest.fixture
def trace(require, tmp_path):
    """`with trace(server, *options) as calls:` fills `calls` with its system calls, in order."""
    require(shutil.which("strace"), "strace")

    @contextmanager
    def tracing(server, *options):
        calls, output = [], tmp_path / "trace"
        command = ["strace", "-fy", "-o", output, *options, "-p", str(server.process.pid)]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as tracer:
            assert b"attached" in tracer.stderr.readline()
            try:
                yield calls
            finally:
                tracer.terminate()
        calls += output.read_text().splitlines()

    return tracing


def test_each_reply_follows_a_sync_of_its_record(launch, trace):
    server = launch("--demo")
    with trace(server, "-s5000", "-etrace=pwrite64,fsync,fdatasync,write,writev") as calls:
        ids = [ok(predict(server.api))["id"] for _ in range(20)]
    for identity in ids:
        written = next(i for i, c in enumerate(calls) if "db-wal" in c and identity[:32] in c)
        sent = next(i for i, c in enumerate(calls) if "socket:" in c and identity in c)
        assert any(re.search(r"sync\(\d+<.*db-wal>", call) for call in calls[written:sent])


def test_those_who_wait_for_a_slow_disk_share_a_sync(launch, trace):
    server = launch("--demo")
    slow = ("-etrace=fsync,fdatasync", "-einject=fsync,fdatasync:delay_exit=100ms")
    with trace(server, *slow) as calls, ThreadPoolExecutor(40) as pool:
        replies = list(pool.map(lambda _: predict(server.api), range(40)))
    assert all(r.is_success and r.elapsed.total_seconds() >= 0.1 for r in replies)
    assert sum("db-wal" in call for call in calls) < 20


@pytest.mark.parametrize("body", ["files", "content"])
def test_beside_predictions_an_upload_reaches_the_disk_in_slices(launch, trace, body):
    server = launch("--demo")
    table = b"\0" * (40 << 20)
    sent = {body: {"file": table} if body == "files" else table}
    with ThreadPoolExecutor(1) as pool, trace(server, "-etrace=fsync,fdatasync") as calls:
        ok(predict(server.api))
        upload = pool.submit(server.api.post, "/preview", **sent)
        while not upload.done():
            ok(predict(server.api))
    assert sum("/body>" in call for call in calls) >= 4


def test_a_disk_that_hangs_gives_503(launch, trace):
    server = launch("--demo")
    ok(predict(server.api))
    with trace(server, "-etrace=fsync,fdatasync", "-einject=fsync,fdatasync:delay_exit=20s"):
        assert ok(predict(server.api), 503)["code"] == "storage_unavailable"
        ok(server.api.get("/health"))


def test_no_checkpoint_overlaps_a_commit(launch, trace):
    """SQLite's own locks say which is under way: byte 120 for a write, and 121 for a checkpoint."""
    server = launch("--demo")
    with trace(server, "-etrace=fcntl") as calls, ThreadPoolExecutor(4) as pool:
        deadline = time.monotonic() + 4

        def keep_predicting(_):
            while time.monotonic() < deadline:
                ok(predict(server.api))

        list(pool.map(keep_predicting, range(4)))
    holders, checkpoints = {}, 0
    lock = re.compile(
        r"(\d+) .*-shm>, F_SETLK, \{l_type=F_(WRLCK|UNLCK).*l_start=(120|121), l_len=1"
    )
    for thread, kind, byte in (found.groups() for found in map(lock.match, calls) if found):
        if kind == "UNLCK":
            holders.pop(byte, None)
        else:
            holders[byte], checkpoints = thread, checkpoints + (byte == "121")
        assert len(set(holders.values())) <= 1
    assert checkpoints >= 3


def refused_start(server):
    result = subprocess.run(
        server.command, env=server.env, capture_output=True, text=True, timeout=30
    )
    assert result.returncode == 1
    return result.stderr


@pytest.mark.parametrize("settings", [{"admin_key": None}, {}], ids=["key file", "key setting"])
def test_a_folder_that_lost_its_database_does_not_start(launch, settings):
    server = launch(**settings)
    server.stop()
    database, backup = server.data_dir / "riskserve.db", server.folder / "backup.db"
    assert server.run("backup", backup).returncode == 0
    for lose in (lambda: database.write_bytes(b""), database.unlink):
        lose()
        before = {file: file.read_bytes() for file in server.data_dir.iterdir()}
        assert "riskserve restore" in refused_start(server)
        assert {file: file.read_bytes() for file in server.data_dir.iterdir()} == before
    assert server.run("restore", backup).returncode == 0
    assert server.start().api.get("/ready").is_success


def test_a_folder_does_not_start_with_another_and_empty_database(launch, postgres):
    server = launch(database_url=postgres.new_database())
    server.stop()
    for url in (postgres.new_database(), ""):
        server.env["RISKSERVE_DATABASE_URL"] = url
        assert "RISKSERVE_DATABASE_URL" in refused_start(server)


@pytest.mark.parametrize("by_hand", [True, False])
def test_restoring_keeps_the_whole_of_the_database_that_it_replaces(launch, by_hand):
    server = launch("--demo")
    database, backup = server.data_dir / "riskserve.db", server.folder / "backup.db"
    assert server.run("backup", backup).returncode == 0
    reader = subprocess.Popen(  # an open read keeps the new commits in the log
        [sys.executable, "-c", _READER, database], stdout=subprocess.PIPE
    )
    with reader:
        reader.stdout.readline()
        ids = [ok(predict(server.api))["id"] for _ in range(30)]
        server.kill()
        reader.kill()
    if by_hand:
        database.rename(moved := server.folder / "riskserve.db")

    printed = server.run("restore", backup, *["--replace"] * (not by_hand)).stdout

    [aside] = server.data_dir.glob("replaced-*")
    assert str(aside) in printed
    if by_hand:
        moved.rename(aside / moved.name)
    with closing(sqlite3.connect(aside / "riskserve.db")) as old:
        assert old.execute("SELECT sum(scored) FROM predictions").fetchone() == (len(ids),)
    assert server.start().api.get(f"/predictions/{ids[0]}").status_code == 404


_READER = """import sqlite3, sys, time
connection = sqlite3.connect(sys.argv[1])
connection.executescript("BEGIN; SELECT * FROM keys")
print(flush=True)
time.sleep(60)"""


def test_restoring_from_a_read_only_folder(launch, tmp_path):
    (folder := tmp_path / "tape").mkdir()
    backup = folder / "backup.db"
    assert launch("--demo").run("backup", backup).returncode == 0
    backup.chmod(0o400)
    folder.chmod(0o500)
    new = Server(tmp_path / "new")
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    subprocess.run([*as_a_user, COMMAND, "restore", backup], env=new.env, check=True)
    with new:
        ok(predict(new.api))


def test_web_processes_that_never_pause_leave_room_for_checkpoints(launch):
    server, done = launch("--demo", "--workers", "2", store_inputs=True), threading.Event()

    def keep_predicting():
        with server.client(ADMIN_KEY) as client:
            while not done.is_set():
                ok(predict(client))

    with ThreadPoolExecutor(8) as pool:
        load = [pool.submit(keep_predicting) for _ in range(8)]
        try:
            identity = ok(predict(server.api, features=PATIENT | {"cholesterol": 266.260408}))["id"]
            assert server.api.delete(f"/predictions/{identity}").status_code == 204
            files = list(server.data_dir.glob("riskserve.db*"))
            eventually(lambda: all(b"266.260408" not in file.read_bytes() for file in files), 10)
        finally:
            done.set()
    for client in load:
        client.result()
