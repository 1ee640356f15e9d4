"""`riskserve` holds the public names, and loads only what is used."""

import subprocess
import sys

import model_core
import riskserve
import service.client


def test_it_offers_the_library_and_the_client():
    homes = {name: home for home in (model_core, service.client) for name in home.__all__}
    assert riskserve.__all__ == sorted(homes)
    assert all(getattr(riskserve, name) is getattr(home, name) for name, home in homes.items())
    assert not hasattr(riskserve, "no_such_name")


def test_predicting_loads_neither_polars_nor_the_service(pytestconfig):
    script = """
import sys
from riskserve import Predictor, load
print({"polars", "httpx", "service"} & sys.modules.keys())
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=pytestconfig.rootpath)
    assert output.split() == [b"set()"]
