"""Latency of single predictions beside heavy work, and memory over a million of them."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import best_seconds, curl, load, measurements, megabytes, report, riskserve
from benchmarks.paced import BODY, RATE, latencies_during
from benchmarks.serving import compact
from service.demo import PATIENT
from tests.calls import ok


def p99_during(server, work):
    [(status, latencies)] = latencies_during(server, work).items()
    assert status == 200
    return float(np.percentile(latencies, 99))


def main():
    with tempfile.TemporaryDirectory() as folder, riskserve("--demo") as server:
        file = Path(folder, "large.csv")
        measurements(1_000_000).write_csv(file)
        api = server.start().api
        columns = {name: [value] * 200_000 for name, value in PATIENT.items()}
        batch = compact({"model": "heart", "columns": columns})

        def train():
            for _ in range(2):
                curl(f"{server.url}/train", file, "target=y", "wait=600")

        def score_batches():
            for _ in range(10):
                api.post("/predict/batch", content=batch).raise_for_status()

        for label, work in [
            ("1,000,000-row training", train),
            ("200,000-row batches", score_batches),
        ]:
            report(f"`/predict` p99 at {RATE}/s during {label}", p99_during(server, work), "ms")

        load(server.port, "/predict", BODY, 5)
        before, answered = megabytes(server.process.pid)[0], 0
        while answered < 1_000_000:
            answered += load(server.port, "/predict", BODY, 10).requests
        report("Web process before 1,000,000 predictions", before, "MB")
        report("Web process after them", megabytes(server.process.pid)[0], "MB")
        seconds = best_seconds(lambda: ok(api.get("/models/heart/monitoring")))
        report("Monitoring over them", seconds, "s")


if __name__ == "__main__":
    main()
