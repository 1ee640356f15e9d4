import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from model_core import InvalidInput, parallel
from model_core.fitting import fit


def test_concurrent_fits_agree_and_restore_the_blas_threads(simulate):
    X, y = simulate(60_000, 20)
    before = [library["num_threads"] for library in threadpool_info()]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: fit(X, y).coefficients, range(8)))
    np.testing.assert_array_equal(results, [fit(X, y).coefficients] * 8)
    assert [library["num_threads"] for library in threadpool_info()] == before


def test_a_forked_child_can_fit_and_scipy_is_not_loaded(pytestconfig):
    script = """
import os, signal, sys
import numpy as np
from model_core.fitting import fit
X = np.random.default_rng(0).standard_normal((60_000, 21))
fit(X[:, 1:], X[:, 0] > 0)
if os.fork() == 0:
    signal.alarm(20)
    os._exit(0 if fit(X[:, 1:], X[:, 0] > 0).converged else 1)
print(os.wait()[1], "scipy" in sys.modules)
"""
    assert run_python(script, pytestconfig) == ["0", "False"]


def run_python(script, pytestconfig, **variables):
    command, unset = [sys.executable, "-c", script], ("POLARS_MAX", "OPENBLAS_NUM", "RISKSERVE")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(unset)}
    options = {"cwd": pytestconfig.rootpath, "env": kept | variables, "timeout": 60, "text": True}
    return subprocess.check_output(command, **options).split()


def test_nested_calls_on_eight_threads_finish(pytestconfig):
    script = """
import time
from model_core import parallel
parallel.usable_cores = lambda: 8
def nest(depth):
    time.sleep(0.001)
    return sum(parallel.map_blocks(nest, [depth - 1] * 8)) if depth else 1
print(nest(3))
"""
    assert run_python(script, pytestconfig) == ["512"]


def test_the_setting_caps_every_pool(pytestconfig):
    script = """
import threading
import riskserve
import numpy as np, polars as pl
from threadpoolctl import threadpool_info
X = np.random.default_rng(0).standard_normal((60_000, 21))
riskserve.fit(X[:, 1:], X[:, 0] > 0)
print(threading.active_count(), pl.thread_pool_size(), threadpool_info()[0]["num_threads"])
"""
    assert run_python(script, pytestconfig, RISKSERVE_THREADS="1") == ["1", "1", "1"]


def test_threads_stay_within_the_cores_allowed(pytestconfig, require):
    require(hasattr(os, "sched_setaffinity"), "CPU affinity")
    script = """
import os
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
from model_core.parallel import thread_count
print(thread_count())
"""
    assert run_python(script, pytestconfig, RISKSERVE_THREADS="8") == ["1"]


@pytest.mark.parametrize("value", ["0", "-1", "many"])
def test_a_bad_setting_is_named(monkeypatch, value):
    monkeypatch.setenv("RISKSERVE_THREADS", value)
    with pytest.raises(InvalidInput, match="RISKSERVE_THREADS"):
        parallel.thread_count()
