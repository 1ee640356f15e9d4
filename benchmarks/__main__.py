"""Run the benchmarks and print their table: `python -m benchmarks [SUITE ...]`.

The peers are installed apart from the product, under the system's temporary folder.
"""

import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from benchmarks import chart
from benchmarks.peers import peers

ROOT = Path(__file__).resolve().parents[1]
SUITES = ("serving", "files", "fitting", "bootstrap", "studies", "endurance", "abuse", "features")
# This scikit-learn-intelex, often the fastest peer, does not run on scikit-learn 1.10.
FITTING_PEERS = ("scikit-learn==1.9.1", "glum==3.4.1", "scikit-learn-intelex==2026.2.0", "pandas")
# These hold numpy to older, slower kernels.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def fitting_python():
    """A Python that has the fitting peers, beside the product's own numpy."""
    venv = peers.ROOT / "fitting"
    if not (venv / "bin").exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    own = [f"{name}=={version(name)}" for name in ("numpy", "joblib", "threadpoolctl")]
    subprocess.run(
        [venv / "bin/pip", "install", "--quiet", *own, *FITTING_PEERS],
        check=True,
        stdout=sys.stderr,
    )
    return venv / "bin/python"


def run(suite):
    python = fitting_python() if suite == "fitting" else sys.executable
    environment = {name: value for name, value in os.environ.items() if name not in UNSET}
    command = [python, "-m", f"benchmarks.{suite}"]
    printed = subprocess.check_output(command, cwd=ROOT, env=environment, text=True)
    return [json.loads(line) for line in printed.splitlines() if line.startswith("{")]


def figure(value, unit):
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def table(results):
    if not any(result["peer"] for result in results):
        yield "| Work | riskserve |\n|---|--:|"
        yield from (f"| {r['work']} | {figure(r['ours'], r['unit'])} |" for r in results)
        return
    yield "| Work | riskserve | Peer | | Ratio | Target |\n|---|--:|--:|---|--:|--:|"
    for r in results:
        cells = [r["work"], figure(r["ours"], r["unit"]), "", "", "", ""]
        if r["peer"]:
            verdict = f"{r['target']:g}" + ("" if r["ratio"] >= r["target"] else ", missed")
            cells[2:] = [figure(r["theirs"], r["unit"]), r["peer"], f"{r['ratio']:.2f}", verdict]
        yield f"| {' | '.join(cells)} |"


def main():
    if absent := [tool for tool in ("wrk", "taskset", "curl") if not shutil.which(tool)]:
        sys.exit(f"Install {' and '.join(absent)} first.")
    suites, results = sys.argv[1:] or SUITES, []
    for suite in suites:
        results += (found := run(suite))
        print(f"\n### {suite.capitalize()}\n", *table(found), sep="\n", flush=True)
    if suites == SUITES:
        (ROOT / "docs/performance.svg").write_text(chart.ratios(results))


if __name__ == "__main__":
    main()
