import json
import random
import re
from contextlib import suppress
from html.parser import HTMLParser

import numpy as np
import pytest

import model_core
from model_core.errors import InvalidInput
from model_core.files import model_file
from model_core.scoring.explanations import explain
from service.report import evaluation_report, model_report
from service.report.contours import trace_region

MARKUP = "<img src=x onerror=alert(1)>`\"'"
CURVES = ["ROC curve", "Calibration", "Decision curve", "Risk distribution by outcome"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data


def read(html):
    """The words of a page, which must stand alone and show no raw value."""
    page = Page(html)
    assert not page.tags & {"script", "img", "link", "iframe"}
    assert not page.attributes & {"src", "href", "onerror"}
    assert not re.search(r"\b(None|nan|inf)\b|url\(", html)
    return page.text


@pytest.fixture(scope="module")
def columns():
    generator = np.random.default_rng(0)
    a, b = generator.normal(size=(2, 300))
    risk = a + b * b - 1 + generator.logistic(size=300)
    return {
        "a": a.tolist(),
        "b": b.tolist(),
        "site": ["north", "south"] * 150,
        "y": (1 * (risk > 0)).tolist(),
        "grade": np.digitize(risk, [-1, 1]).tolist(),
    }


def train(columns, target="y", **options):
    return model_core.train(columns, target, features=["a", "b", "site"], resamples=10, **options)


@pytest.mark.parametrize(
    ("options", "phrases"),
    [
        ({"subgroups": ["site"]}, [*CURVES, "south vs north", "Subgroups by site", "not stated"]),
        ({"splines": {"b": 4}}, ["Effect of b", "Knots of b"]),
        ({"degree": 3, "l2": 1.0}, ["Decision boundary", "no standard errors"]),
        ({"solver": "gradient_descent"}, ["Loss curve"]),
        ({"firth": "flic", "validation": "none"}, ["Firth", "Not validated"]),
        ({"target": "grade", "kind": "softmax"}, ["Odds ratios: class 2", "Confusion matrix"]),
        ({"target": "grade", "degree": 2}, ["Each class against the rest", "Effect of a"]),
    ],
)
def test_each_kind_of_model_has_its_parts(columns, options, phrases):
    model = train(columns, **options)
    text = read(model_report(model, "demo", 3))
    assert [phrase for phrase in phrases if phrase not in text] == []
    evaluation = model_core.evaluate(model, columns, ["site"])
    text = read(evaluation_report(model, evaluation, "demo", 3))
    assert f"{evaluation.auc:.3f}" in text
    assert "Subgroups by site" in text


def test_the_printed_equation_gives_the_score(columns):
    model = train(columns)
    text = read(model_report(model, "demo", 1)).replace("\N{MINUS SIGN}", "-")
    intercept, terms = re.search(r"score = (\S+)(.*?\]) Term", text).groups()
    values = {"a": 0.3, "b": -1.2, "site=south": 1}
    parts = re.findall(r"([+-]) (\S+) . \[(.*?)\]", terms)
    score = float(intercept) + sum(float(sign + size) * values[term] for sign, size, term in parts)
    want = model_core.predict(model, [{"a": 0.3, "b": -1.2, "site": "south"}]).scores[0, 0]
    assert score == pytest.approx(want)


def test_markup_in_names_stays_text(columns):
    table = {
        f"a{MARKUP}": columns["a"],
        "b": columns["b"],
        "site": [MARKUP, "south"] * 150,
        f"y{MARKUP}": [f"{grade}{MARKUP}" for grade in columns["grade"]],
    }
    options = {"inputs": {"b": {"unit": MARKUP}}, "population": MARKUP, "subgroups": ["site"]}
    model = model_core.train(table, f"y{MARKUP}", degree=2, resamples=2, **options)
    assert f"Effect of a{MARKUP}" in read(model_report(model, MARKUP, 1))
    assert MARKUP in read(evaluation_report(model, model_core.evaluate(model, table), MARKUP, 1))


def test_imported_and_recalibrated_scores(columns):
    score = {
        "target": "y",
        "inputs": [{"name": "a", "min": -9, "max": 9}, {"name": "b", "min": -9, "max": 9}],
        "coefficients": {"intercept": 0, "a": 1, "log(b + 8)": 0},
        "examples": [{"features": {"a": 0, "b": 0}, "probability": 0.5}],
    }
    model = model_file.loads(json.dumps(score).encode())
    assert "no evidence of its own" in read(model_report(model, "score", 1))
    text = read(model_report(model_core.recalibrate(model, columns, "slope"), "score", 2))
    assert "recalibrated on 300 patients" in text
    assert all(phrase in text for phrase in CURVES)


def test_a_boundary_that_is_out_of_sight_is_explained(columns):
    model = model_core.train(columns, "y", features=["a", "b"], validation="none", l2=1e6)
    never = model.model_copy(update={"threshold": 0.99})
    assert "all get one label" in read(model_report(never, "flat", 1))


def test_penalised_softmax_odds_are_against_the_first_class(columns):
    model = train(columns, "grade", kind="softmax", l2=1.0)
    first, _, last = (weights["a"] for weights in model.coefficients().values())
    text = read(model_report(model, "demo", 1))
    assert "class 0 against" not in text
    assert f"{np.exp(last - first):.2f}" in text.split("class 2 against 0")[1][:100]


def test_a_level_is_compared_with_the_one_that_the_score_leaves_out():
    score = {
        "inputs": [{"name": "pain", "type": "category", "levels": ["typical", "mild", "absent"]}],
        "coefficients": {"intercept": 0, "pain=typical": 2, "pain=mild": 1},
        "examples": [{"features": {"pain": "absent"}, "probability": 0.5}],
    }
    text = read(model_report(model_file.loads(json.dumps(score).encode()), "score", 1))
    assert "typical vs absent" in text
    assert "mild vs absent" in text


def damage(node, chance):
    """Spoil one randomly chosen part of a JSON document."""
    key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
    value = node[key]
    if value and isinstance(value, dict | list) and chance.random() < 0.8:
        damage(value, chance)
    elif isinstance(value, list):
        node[key] = chance.choice([[], value[:1], value * 2, value[::-1]])
    elif isinstance(value, dict):
        node[key] = chance.choice([{}, None, {"other": next(iter(value.values()), None)}])
    else:
        node[key] = chance.choice([None, 0, 1, -1, 1e308, -1e308, 5e-324])


@pytest.mark.parametrize(
    "options", [{"solver": "gradient_descent"}, {"target": "grade", "kind": "softmax"}]
)
def test_a_damaged_model_file_is_refused_or_harmless(columns, options):
    saved = model_file.dumps(train(columns, terms=["b^2"], subgroups=["site"], **options))
    chance, shown = random.Random(0), 0
    for _ in range(200):
        file = json.loads(saved)
        damage(chance.choice([file["model"], file["model"]["evidence"]]), chance)
        with suppress(InvalidInput):
            predictor = model_core.Predictor(model_file.loads(json.dumps(file).encode()))
            shown += model_report(predictor.model, "odd", 1).endswith("</html>")
            explain(predictor, predictor.predict([{"a": 1, "b": 1, "site": "north"}]))
    assert shown > 50


def test_a_traced_disc_has_the_area_and_edge_of_a_disc():
    grid = np.linspace(-2, 2, 61)
    polygons, edge = trace_region(grid, grid, 1 - grid**2 - grid[:, None] ** 2)
    corners = (np.transpose(polygon) for polygon in polygons)
    area = sum(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 for x, y in corners)
    length = np.linalg.norm(np.diff(edge, axis=1), axis=2).sum()
    assert (area, length) == pytest.approx((np.pi, 2 * np.pi), rel=0.005)
