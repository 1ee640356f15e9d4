"""Real databases, brokers, proxies and Celery workers, each on loopback and for the tests alone."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import redis

from tests.harness import COMMAND, environment, eventually, free_port

_POSTGRES_USER = "postgres" if os.geteuid() == 0 else None  # it and PgBouncer refuse root


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")


def self_signed(folder, address="127.0.0.1"):
    """The paths of a certificate and its key."""
    cert, key = folder / f"{address}.pem", folder / f"{address}.key"
    request = (
        f"req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:{address}"
    )
    command = ["openssl", *request.split(), "-out", cert, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return cert, key


@contextmanager
def _frozen(*pids):
    """Stopped, as in a paused machine: the kernel still accepts connections and bytes."""

    def send(number):
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    send(signal.SIGSTOP)
    try:
        yield
    finally:
        send(signal.SIGCONT)


@contextmanager
def _listening(command, port, **options):
    def accepts():
        assert process.poll() is None, f"{command[0]} has ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **quiet, **options) as process:
        try:
            eventually(accepts)
            yield
        finally:
            process.kill()


@contextmanager
def pgbouncer(postgres, url):
    """The same database in transaction mode, with two server connections for all its clients."""
    port = free_port()
    with tempfile.NamedTemporaryFile("w") as settings, tempfile.NamedTemporaryFile("w") as users:
        print('"tests" ""', file=users, flush=True)
        lines = f"""[databases]
* = host=127.0.0.1 port={postgres.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = {users.name}
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1"""
        print(lines, file=settings, flush=True)
        for file in (settings, users):
            Path(file.name).chmod(0o644)
        with _listening([program("pgbouncer"), settings.name], port, user=_POSTGRES_USER):
            yield url.replace(f":{postgres.port}/", f":{port}/")


@contextmanager
def nginx(folder, prefix, upstream):
    """A TLS proxy. Yields its address and certificate."""
    port, (cert, key) = free_port(), self_signed(folder)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            access_log off; {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
            server {{
                listen 127.0.0.1:{port} ssl; ssl_certificate {cert}; ssl_certificate_key {key};
                location {prefix}/ {{ proxy_pass {upstream}; }}
            }}
        }}""")
    with _listening([program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"], port):
        yield f"https://127.0.0.1:{port}{prefix}", cert


@contextmanager
def redis_with_tls(cert, key):
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", "0", "--tls-port", str(port)]
    command += ["--tls-cert-file", cert, "--tls-key-file", key, "--tls-auth-clients", "no"]
    with _listening([*command, "--save", ""], port):
        yield f"rediss://127.0.0.1:{port}"


def postgres_programs():
    """Debian keeps the server's programs off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib").glob("postgresql/*/bin/initdb"), default=""
    )
    return found and Path(found).parent


class Postgres:
    def __init__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="riskserve-postgres"))
        self.port = free_port()
        self.url = f"postgresql://tests@127.0.0.1:{self.port}"
        if _POSTGRES_USER:
            shutil.chown(self._folder, _POSTGRES_USER)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=tests", "--encoding=UTF8")

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self._folder}"
        self._run("pg_ctl", "start", "--log=server.log", f"--options={options}")

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def new_database(self, options=""):
        name = f"test_{os.urandom(4).hex()}"
        with psycopg.connect(f"{self.url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return f"{self.url}/{name}"

    def frozen(self):
        parent = (self._folder / "postmaster.pid").read_text().split()[0]
        children = subprocess.check_output(["pgrep", "--parent", parent]).split()
        return _frozen(int(parent), *map(int, children))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def _run(self, name, *arguments):
        command = [postgres_programs() / name, *arguments, "--pgdata", self._folder]
        subprocess.run(
            command, user=_POSTGRES_USER, cwd=self._folder, check=True, capture_output=True
        )


class Redis:
    """Keeps nothing on disk, so a restart loses every message."""

    def __init__(self):
        self._port = free_port()
        self.url = f"redis://127.0.0.1:{self._port}"

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self._port), "--save", ""]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        eventually(self._answers)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def frozen(self):
        return _frozen(self._process.pid)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def _answers(self):
        with suppress(redis.ConnectionError), redis.from_url(self.url) as client:
            return client.ping()
        return False


class CeleryWorker:
    """`riskserve worker`, with a data folder of its own, as on another machine."""

    def __init__(self, folder, **settings):
        folder.mkdir(parents=True)
        self.data_dir = folder / "data"
        self.log = folder / "worker.log"
        self._env = environment(data_dir=self.data_dir, **settings)

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [COMMAND, "worker"], env=self._env, stdout=log, stderr=log, start_new_session=True
            )
        return self

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
