"""Short ways to call the API, and small tables to call it with."""

import json

import numpy as np
import pytest

# Its exact fit has an odds ratio of 9, and p = 0.75 at x = 1.
TABLE_D = [
    {"x": x, "y": y}
    for x, y in zip([0, 0, 0, 0, 1, 1, 1, 1], [1, 0, 0, 0, 1, 1, 1, 0], strict=True)
]


def ok(reply, status=200):
    assert reply.status_code == status, reply.text
    return reply.json()


def faults(reply, status=422):
    """The entries of a problem reply, by field."""
    assert reply.headers["content-type"] == "application/problem+json", reply.text
    return {fault["field"]: fault for fault in ok(reply, status)["errors"]}


def notices(model):
    return {notice["code"]: notice for notice in model["notices"]}


def send_file(api, path, content, headers=None, **options):
    content = content.read_bytes() if hasattr(content, "read_bytes") else content
    form = {"options": json.dumps(options)}
    return api.post(path, files={"file": ("export", content)}, data=form, headers=headers)


def train(api, name, table, target="y", **options):
    """Train on rows or on a file, without validation unless it is asked for."""
    options = {"name": name, "target": target, "validation": "none", **options}
    if isinstance(table, list):
        return ok(api.post("/train", json={"rows": table, **options}), 201)
    return ok(send_file(api, "/train", table, **options), 201)


def predict(api, name, features, **options):
    return api.post("/predict", json={"model": name, "features": features, **options})


def patients(count=300, seed=0, shift=0.0):
    rng = np.random.default_rng(seed)
    age, chol = rng.integers(30, 80, count), rng.uniform(130, 400, count).round(1)
    smoker, sex = rng.random(count) < 0.3, rng.choice(["F", "M"], count)
    score = -5.5 + shift + 0.06 * age + 0.005 * chol + 0.8 * smoker + 0.5 * (sex == "M")
    y = (score + rng.logistic(size=count) > 0).astype(int)
    columns = {"age": age, "chol": chol, "smoker": smoker, "sex": sex, "y": y}
    cells = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in cells]


def without(rows, column="y"):
    return [{name: value for name, value in row.items() if name != column} for row in rows]


def merged(options, more):
    """A remedy's options joined to a request's, as the manual tells a client to do it."""
    if isinstance(options, dict) and isinstance(more, dict):
        return options | {name: merged(options.get(name), value) for name, value in more.items()}
    return options + more if isinstance(options, list) and isinstance(more, list) else more


def flattened(value, path=""):
    if isinstance(value, dict | list | tuple):
        members = value.items() if isinstance(value, dict) else enumerate(value)
        return {k: v for key, part in members for k, v in flattened(part, f"{path}/{key}").items()}
    return {path: value}


def nearly(flat, tolerance):
    """A flattened record, whose floats need only be near."""
    return {
        k: pytest.approx(v, tolerance, tolerance) if isinstance(v, float) else v
        for k, v in flat.items()
    }
