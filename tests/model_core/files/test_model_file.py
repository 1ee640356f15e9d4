import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import model_core
from model_core import InvalidInput
from model_core.files import model_file
from tests.calls import patients, without

ROWS = without(patients(20, seed=1))


@pytest.fixture(scope="module")
def model():
    options = {"splines": {"age": 4}, "terms": ["log(chol)*sex"], "missing": "impute"}
    return model_core.train(patients(), "y", resamples=10, **options)


def test_a_saved_model_predicts_identically(model, tmp_path):
    model_core.save(model, tmp_path / "model.json")
    loaded = model_core.load(tmp_path / "model.json")
    assert loaded == model
    before, after = (model_core.predict(m, ROWS).probability for m in (model, loaded))
    assert before.tolist() == after.tolist()


@given(st.data())
def test_a_damaged_file_is_refused_or_still_gives_probabilities(model, data):
    document = json.loads(model_file.dumps(model))
    del document["model"]["evidence"]
    node = document["model"]
    while True:
        key = data.draw(st.sampled_from(list(node if isinstance(node, dict) else range(len(node)))))
        if not (isinstance(node[key], dict | list) and node[key] and data.draw(st.integers(0, 3))):
            break
        node = node[key]
    node[key] = data.draw(st.sampled_from([None, [], {}, -1, 99, 1e308, "x", float("nan")]))
    try:
        risks = model_core.predict(
            model_file.loads(json.dumps(document).encode()), ROWS
        ).probability
    except InvalidInput:
        return
    assert ((risks >= 0) & (risks <= 1)).all()


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("from model_core import *", {"fastapi", "starlette", "sqlalchemy", "sklearn"}),
        ("import service.app", {"polars", "scipy", "alembic"}),
    ],
)
def test_imports_stay_light(code, absent):
    listing = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    assert not absent & set(subprocess.check_output(listing, text=True).split())
