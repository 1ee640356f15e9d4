"""Uploading a large CSV to train on it and to score it, beside pandas and scikit-learn."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import httpx
import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.common import best_seconds, curl, measurements, megabytes, report, riskserve
from model_core import fit
from tests.harness import eventually, free_port

PEER = "pandas + scikit-learn behind FastAPI"
FIELDS = ("target=y", "validation=none")


@contextmanager
def pandas_server():
    port = free_port()
    app = "benchmarks.peers.app_fastapi_pandas:app"
    process = subprocess.Popen(
        [sys.executable, "-m", "uvicorn", app, f"--port={port}", "--log-level=error"]
    )

    def is_up():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/openapi.json", trust_env=False).is_success
        return False

    try:
        eventually(is_up)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


def fastest_exact_solver(table):
    """The quickest options, on a tenth of the rows, that end within 1e-8 of the optimum."""
    X, y = table.drop("y").to_numpy()[::10], table["y"].to_numpy()[::10]
    optimum, times = fit(X, y).loss, {}
    for solver in ("newton-cholesky", "lbfgs", "newton-cg"):
        for tolerance in 10.0 ** -np.arange(3, 9):
            model = LogisticRegression(alpha=0, solver=solver, tol=tolerance, max_iter=1_000)
            seconds = best_seconds(partial(model.fit, X, y), 1)
            if np.logaddexp(0, (1 - 2 * y) * model.decision_function(X)).mean() < optimum + 1e-8:
                times[seconds] = {"solver": solver, "tol": tolerance, "max_iter": 1_000}
                break
    return times[min(times)]


def our_training(server, file):
    """Seconds, and peak megabytes above those of the idle service."""
    time.sleep(2)
    idle = sum(megabytes(server.process.pid))
    upload = partial(curl, f"{server.url}/train", file, *FIELDS)
    first = best_seconds(upload, 1)
    peak = sum(megabytes(server.process.pid, "VmHWM"))
    return min(first, best_seconds(upload, 2)), peak, peak - idle


def main():
    table = measurements(1_000_000)
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.csv"), Path(folder, "large.csv")
        table.head(100_000).write_csv(small)
        table.write_csv(large)
        with riskserve() as server:
            small_seconds, _, small_growth = our_training(server.start(), small)
        with riskserve() as server:
            seconds, peak, growth = our_training(server.start(), large)
            scoring = best_seconds(partial(curl, f"{server.url}/predict/file", large), 2)
        options = f"options={json.dumps(fastest_exact_solver(table))}"
        with pandas_server() as url:
            their_training = best_seconds(partial(curl, f"{url}/train", large, options))
            their_scoring = best_seconds(partial(curl, f"{url}/predict/file", large), 1)
        allowed = (3 * 8 * 30 * table.height + large.stat().st_size) / 1e6

    work = "Upload and train, 1,000,000 x 30 CSV"
    report(work, seconds, "s", PEER, their_training, 2)
    report(f"{work}, peak memory", peak, "MB", "3 x the matrix, plus the file", allowed, 1)
    report("Training time, 1,000,000 rows over 100,000", seconds / small_seconds, "x")
    report("Training memory, 1,000,000 rows over 100,000", growth / small_growth, "x")
    report("`/predict/file`, 1,000,000 x 30", scoring, "s", PEER, their_scoring, 2)


if __name__ == "__main__":
    main()
