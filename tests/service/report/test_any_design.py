"""Any mixture of designs, on awkward tables, gives a whole model or a clear refusal."""

import re
from contextlib import suppress

import numpy as np
import pytest

import riskserve
from model_core.files import model_file
from model_core.scoring.explanations import explain
from service.report import comparison_report, evaluation_report, model_report


def awkward_study(seed):
    """A table, the options that describe it, and those for training alone."""
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    rows, classes = pick(6, 14, 40, 150, 400), pick(2, 2, 2, 3)
    x = rng.normal(size=rows)
    y = pick(0, 1, 8) * x * np.arange(classes)[:, None] + rng.gumbel(size=(classes, rows))
    y[0] += pick(0, 0, 3)
    table = {
        "x": x * pick(1, 1e-6, 1e7),
        "dose": rng.poisson(pick(0.1, 3), rows).astype(float),
        "ward": rng.choice(["east", "west", "icu"], rows, p=[0.6, 0.37, 0.03]).astype(object),
        "smoker": (rng.random(rows) < pick(0.02, 0.4)).astype(float),
        "y": y.argmax(axis=0),
    }
    design, options = {}, {"features": list(table)[:4], "accept": True, "resamples": 3}
    for name in options["features"][: pick(0, 1, 4)]:
        table[name][rng.random(rows) < pick(0.05, 0.4)] = None if name == "ward" else np.nan
    if (unit := pick(None, "patient", "counts")) == "patient":
        table["who"], design["patient"] = rng.integers(pick(1, 3, rows // 2), size=rows), "who"
    elif unit:
        table["n"], design["counts"] = rng.integers(pick(3, 3, 10**5), size=rows), "n"
    if (sampling := pick(None, "weights", "prevalence")) == "weights":
        table["w"], design["weights"] = rng.lognormal(0, pick(0.5, 6), rows) * (x > -2), "w"
    elif sampling:
        design["prevalence"] = pick(1e-4, 0.3) if classes == 2 else {"1": 0.1, "2": 0.01}
    if sampling != "prevalence" and pick(0, 1):
        table["days"] = rng.exponential(100, rows).round(pick(-2, 1))
        design["follow_up"] = {"time": "days", "horizon": pick(20, 100, 250)}
    if pick(0, 1):
        table["year"], options["validate_by"] = (
            pick(0, 2018) + rng.integers(pick(2, 5), size=rows),
            "year",
        )
        options["categorical"] = pick([], ["year"])
    missing = ["drop", "impute"] + ["multiple"] * 2 * bool(sum(table.get("n", [0])) < 5_000)
    options |= {"missing": pick(*missing), "imputations": 3}
    options |= pick(
        {},
        {},
        {"l1_ratio": 1},
        {"l1_ratio": 0.3, "l2": 2.0},
        {"max_inputs": 2},
        {"firth": "flic"},
        {"l2": 1.0},
    )
    options |= pick({}, {}, {"kind": "softmax"}, {"splines": {"x": 3}}, {"terms": ["x*ward"]})
    options |= {
        "validation": pick("bootstrap", "cross_validation", "none"),
        "subgroups": pick([], ["ward"]),
    }
    return {name: column.tolist() for name, column in table.items()}, design, options


def use_fully(table, design, options):
    model = riskserve.train(table, "y", **design, **options)
    assert model_file.loads(model_file.dumps(model)).model_dump() == model.model_dump()
    pages = [model_report(model, "m", 1)]
    with suppress(riskserve.InvalidInput):
        predictor = riskserve.Predictor(model)
        predictions = predictor.predict([{spec.name: table[spec.name][0] for spec in model.inputs}])
        low, high = explain(predictor, predictions).probability_ci95 or (0, 1)
        assert low - 1e-9 <= predictions.probability[0] <= high + 1e-9
    with suppress(riskserve.InvalidInput):
        pages.append(evaluation_report(model, riskserve.evaluate(model, table, **design), "m", 1))
        other = riskserve.recalibrate(model, table, **design) if model.kind == "binary" else model
        pages.append(model_report(other, "m", 2))
        pages.append(
            comparison_report([model, other], riskserve.compare([model, other], table, **design))
        )
    text = "".join(pages).replace("None version None", "unnamed")
    assert not re.findall(r".{40}\b(?:nan|inf|None)\b", text, re.DOTALL)


@pytest.mark.parametrize("seed", range(60))
def test_any_design(seed):
    with suppress(riskserve.InvalidInput):
        use_fully(*awkward_study(seed))
