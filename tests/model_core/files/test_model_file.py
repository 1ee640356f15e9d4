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


def negate(stored):
    stored["weights"] = [[-weight for weight in row] for row in stored["weights"]]


def shift(stored):
    stored["intercepts"][0] += 0.5


def swap_levels(stored):
    stored["inputs"][-1]["levels"].reverse()


@pytest.mark.parametrize(
    ("version", "l2", "edit"),
    [
        *((2, l2, edit) for l2 in (None, 1) for edit in (negate, shift, swap_levels)),
        (1, None, negate),
        (1, None, shift),
        (1, 1, negate),
    ],
)
def test_an_edited_equation_loses_its_evidence(version, l2, edit):
    trained = model_core.train(patients(), "y", l2=l2, validation="none")
    file = json.loads(model_file.dumps(trained)) | {"format_version": version}
    if version == 1:
        del file["equation_digest"]
    file["model"] |= {"threshold": 0.2, "study": {"population": "Adults"}}
    assert model_file.loads(json.dumps(file, indent=1).encode()).evidence == trained.evidence
    edit(file["model"])
    loaded = model_file.loads(json.dumps(file).encode())
    assert (loaded.evidence.validation, loaded.evidence.inference, loaded.fit) == (None,) * 3
    assert [notice.code for notice in loaded.notices] == ["evidence_dropped"]
    assert model_file.loads(model_file.dumps(loaded)) == loaded
