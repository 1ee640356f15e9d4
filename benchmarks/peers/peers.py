"""Install, start and address the peer model servers (Linux, standard library only).

    with peers.serve("mlserver", port=8100, cpu=0) as server:
        path, body = peers.request("mlserver", [peers.SAMPLE_ROW])
        status, answer = peers.post(server.port, path, body)

Every peer serves the model made by train.py, on 127.0.0.1, with telemetry off.
"""

import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

HOST = "127.0.0.1"
HERE = Path(__file__).resolve().parent
ROOT = Path(tempfile.gettempdir()) / "peers"
READY_TIMEOUT_S = 90
STOP_TIMEOUT_S = 5

FEATURES = (
    "age", "sex", "cp", "trestbps", "chol", "fbs", "restecg",
    "thalach", "exang", "oldpeak", "slope", "ca", "thal",
)  # fmt: skip
SAMPLE_ROW = (63.0, 1.0, 1.0, 130.0, 233.0, 0.0, 1.0, 150.0, 0.0, 1.2, 1.0, 1.0, 2.0)

COMMON_PACKAGES = ("scikit-learn==1.10.0", "uvicorn[standard]")
QUIET_ENV = {
    "BENTOML_DO_NOT_TRACK": "True",
    "ORT_DISABLE_TELEMETRY": "1",  # onnxruntime reports to its vendor by default
    "OTEL_SDK_DISABLED": "true",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


@dataclass(frozen=True)
class Peer:
    packages: tuple[str, ...]
    command: str  # a program in the venv and its arguments; {port} is filled in
    can_batch: bool = False
    python: str = sys.executable  # or a version, which uv finds or downloads


@dataclass(frozen=True)
class Server:
    port: int
    pid: int
    startup_s: float  # from launch to the first successful prediction
    log: Path

    def pids(self) -> list[int]:
        """The launched process and its living descendants."""
        return process_tree(self.pid)


_BIND = f"--host {HOST} --port {{port}}"
_OLDER_PYTHON = "3.12"  # MLServer and KServe do not install on the product's
PEERS = {
    "fastapi-sklearn": Peer(
        ("fastapi==0.171.0",), f"uvicorn app_fastapi_sklearn:app {_BIND} --no-access-log"
    ),
    "fastapi-onnx": Peer(
        ("fastapi==0.171.0", "skl2onnx==1.21.0", "onnxruntime==1.32.0"),
        f"uvicorn app_fastapi_onnx:app {_BIND} --no-access-log",
    ),
    "mlserver": Peer(
        ("mlserver==1.7.1", "mlserver-sklearn==1.7.1"),
        "python -m app_mlserver",
        can_batch=True,
        python=_OLDER_PYTHON,
    ),
    "bentoml": Peer(
        ("bentoml==1.4.40",), f"bentoml serve app_bentoml:Classifier {_BIND}", can_batch=True
    ),
    "kserve": Peer(("kserve==0.21.0",), "python -m app_kserve", python=_OLDER_PYTHON),
    "litserve": Peer(("litserve==0.2.19", "pyzmq"), "python -m app_litserve", can_batch=True),
}


def install(name: str) -> Path:
    """Create the peer's venv and train its model, unless done already. Return the venv."""
    peer = PEERS[name]
    packages = (*peer.packages, *COMMON_PACKAGES)
    venv = ROOT / name
    stamp = venv / "installed.txt"
    if stamp.exists() and stamp.read_text() == " ".join(packages):
        return venv
    uv, python = _uv(), venv / "bin" / "python"
    subprocess.run([uv, "venv", "-q", "--clear", "--python", peer.python, venv], check=True)
    subprocess.run([uv, "pip", "install", "-q", "--python", python, *packages], check=True)
    subprocess.run([python, HERE / "train.py", venv], check=True, env=os.environ | QUIET_ENV)
    stamp.write_text(" ".join(packages))
    return venv


@contextmanager
def serve(name: str, port: int, cpu: int, *, batch: int = 1) -> Iterator[Server]:
    """Run the peer pinned to one CPU. A batch above 1 turns on its dynamic batching."""
    peer = PEERS[name]
    if batch > 1 and not peer.can_batch:
        raise ValueError(f"{name} has no in-process dynamic batching")
    venv = install(name)
    _require_free(port)
    program, *arguments = peer.command.format(port=port).split()
    log = ROOT / f"{name}-{port}.log"
    with tempfile.TemporaryDirectory(dir=ROOT) as scratch, log.open("wb") as output:
        # Peers write beside their app file, so they run from a throwaway copy.
        for source in (*HERE.glob("app_*.py"), *venv.glob("model.*")):
            shutil.copy(source, scratch)
        settings = {
            "PEER_PORT": str(port),
            "PEER_BATCH": str(batch),
            "BENTOML_HOME": scratch,
            "TMPDIR": scratch,
        }
        launched = time.monotonic()
        process = subprocess.Popen(
            ["taskset", "-c", str(cpu), venv / "bin" / program, *arguments],
            cwd=scratch,
            env=os.environ | QUIET_ENV | settings,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            _wait_until_ready(name, port, process, log)
            yield Server(port, process.pid, time.monotonic() - launched, log)
        finally:
            _stop(process)


def request(name: str, rows: Sequence[Sequence[object]]) -> tuple[str, bytes]:
    """The path and JSON body that ask this peer to score rows. Values go unchecked."""
    body: object
    if name in ("fastapi-sklearn", "fastapi-onnx"):
        path, body = "/predict", {"rows": [dict(zip(FEATURES, row, strict=True)) for row in rows]}
    elif name in ("bentoml", "litserve"):
        path, body = "/predict", {"rows": rows}
    elif name == "kserve":
        path, body = "/v1/models/model:predict", {"instances": rows}
    elif name == "mlserver":
        tensor = {
            "name": "rows",
            "datatype": "FP64",
            "shape": [len(rows), len(rows[0]) if rows else len(FEATURES)],
            "data": [value for row in rows for value in row],
        }
        path, body = "/v2/models/model/infer", {"inputs": [tensor]}
    else:
        raise KeyError(name)
    return path, json.dumps(body, separators=(",", ":")).encode()


def post(port: int, path: str, body: bytes, timeout_s: float = 60) -> tuple[int, bytes]:
    """Send one JSON request to a local peer. Return the status and the answer."""
    connection = http.client.HTTPConnection(HOST, port, timeout=timeout_s)
    try:
        connection.request("POST", path, body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


def _uv() -> Path:
    if found := shutil.which("uv"):
        return Path(found)
    tools = ROOT / "_uv" / "bin"
    if not (tools / "uv").exists():
        subprocess.run([sys.executable, "-m", "venv", tools.parent], check=True)
        subprocess.run([tools / "pip", "install", "-q", "uv"], check=True)
    return tools / "uv"


def _require_free(port: int) -> None:
    """Raise OSError if the port is taken, so that no other server gets our requests."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind((HOST, port))


def _wait_until_ready(name: str, port: int, process: subprocess.Popen[bytes], log: Path) -> None:
    path, body = request(name, [SAMPLE_ROW])
    deadline = time.monotonic() + READY_TIMEOUT_S
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError, http.client.HTTPException):
            if post(port, path, body, timeout_s=10)[0] == 200:
                return
        time.sleep(0.05)
    raise RuntimeError(f"{name} did not become ready; see {log}")


def process_tree(root: int) -> list[int]:
    pids = [root]
    for pid in pids:
        with suppress(OSError):
            for children in Path(f"/proc/{pid}/task").glob("*/children"):
                pids.extend(int(child) for child in children.read_text().split())
    return pids


def _is_running(pid: int) -> bool:
    try:
        state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
        return state != "Z" or len(list(Path(f"/proc/{pid}/task").iterdir())) > 1
    except OSError:
        return False


def _stop(process: subprocess.Popen[bytes]) -> None:
    # BentoML moves its worker to a group of its own, so collect the descendants' groups too.
    pids = process_tree(process.pid)
    groups = {process.pid}
    for pid in pids:
        with suppress(ProcessLookupError):
            groups.add(os.getpgid(pid))
    for number in (signal.SIGTERM, signal.SIGKILL):
        for group in groups:
            with suppress(ProcessLookupError):
                os.killpg(group, number)
        deadline = time.monotonic() + STOP_TIMEOUT_S
        while any(map(_is_running, pids)) and time.monotonic() < deadline:
            time.sleep(0.02)
    process.wait()
