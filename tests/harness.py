"""Runs the real `riskserve` command for tests and benchmarks."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx

COMMAND = Path(sys.executable).with_name("riskserve")
ADMIN_KEY = "the-key-for-the-tests"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(check, seconds=30, pause=0.02):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(pause)
    return result


def environment(**settings):
    """This environment with only the given settings, such as `data_dir=...`; None omits one."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("RISKSERVE_")}
    return kept | {f"RISKSERVE_{k.upper()}": str(v) for k, v in settings.items() if v is not None}


class Server:
    """`riskserve serve` on a free loopback port. `api` is a client that holds the admin key."""

    def __init__(self, folder, *arguments, **settings):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data_dir = self.folder / "data"
        self.log = self.folder / "server.log"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = [COMMAND, "serve", "--port", str(self.port), *arguments]
        self.env = environment(**{"data_dir": self.data_dir, "admin_key": ADMIN_KEY, **settings})
        self.api = self.client(ADMIN_KEY)
        self.process = None

    def client(self, key):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, env=self.env, stdout=log, stderr=log, start_new_session=True
            )
        eventually(self._is_up, seconds=120)
        return self

    def stop(self, how=signal.SIGTERM):
        """Signal the main process alone, and wait for it."""
        if self.process.poll() is None:
            self.process.send_signal(how)
        return self.process.wait(60)

    def kill(self):
        """SIGKILL the server and all its processes."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def run(self, *arguments):
        """Another `riskserve` command, with this server's settings."""
        command = [COMMAND, *map(str, arguments)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=120)

    def peak_megabytes(self):
        """Of the web process, since it started or this was last asked."""
        folder = Path(f"/proc/{self.process.pid}")
        peak = re.search(r"VmHWM:\s+(\d+)", (folder / "status").read_text())[1]
        (folder / "clear_refs").write_text("5")
        return int(peak) * 1024 / 1e6

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.api.close()
        self.kill()

    def _is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(httpx.TransportError):
            return self.api.get("/health").is_success
        return False
