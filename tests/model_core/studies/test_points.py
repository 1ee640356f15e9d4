import json

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

import riskserve
from model_core.files import model_file
from service.api.routes import examples
from tests.calls import patients


def train(rows, **options):
    return riskserve.train(rows, "y", validation="none", **options)


def by_hand(score, row):
    """As a reader of the table would."""

    def holds(band, value):
        if band.level is not None:
            return band.level == str(value).lower() or band.level == value
        return (band.min is None or value >= band.min) and (
            band.below is None or value < band.below
        )

    found = [
        [b.points for b in bands if holds(b, row[name])] for name, bands in score.points.items()
    ]
    assert set(map(len, found)) == {1}
    return score.risks[np.sum(found)].risk


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"splines": {"chol": 4}},
        {
            "terms": ["log(chol)", "age > 62"],
            "inputs": {n: {"linear": False} for n in ("age", "chol")},
        },
        {"max_inputs": 2},
    ],
    ids=str,
)
def test_its_measured_performance_is_that_of_the_table(options):
    rows, others = patients(1_500), patients(700, seed=1)
    model = train(rows, **options)
    score = riskserve.points_score(model)
    for found, these in (
        (score.performance, rows),
        (riskserve.evaluate(model, others).points, others),
    ):
        y, risks = [row["y"] for row in these], [by_hand(score, row) for row in these]
        assert (found.auc, found.brier) == pytest.approx(
            (roc_auc_score(y, risks), brier_score_loss(y, risks))
        )
        assert found.auc_lost == found.model_auc - found.auc < 0.01
    assert score.performance.observed_expected_ratio == pytest.approx(1, abs=0.05)
    assert [total.total for total in score.risks] == list(range(len(score.risks)))


@pytest.mark.parametrize(
    ("term", "labels"),
    [
        ("age > 62", ["under 63", "63 or more"]),
        ("age >= 62", ["under 62", "62 or more"]),
        ("chol > 250", ["up to 250", "over 250"]),
    ],
)
def test_a_step_is_a_cut(term, labels):
    name = term.split()[0]
    model = train(patients(1_500), terms=[term], inputs={name: {"linear": False}})
    assert [band.label for band in riskserve.points_score(model).points[name]] == labels


@pytest.mark.parametrize("seed", range(4))
def test_the_last_digits_of_a_coefficient_change_no_points(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=300)
    table = {"x": x, "y": x + random.logistic(size=300) > 0}
    model = riskserve.train(table, "y", validation="none")
    for scale in 1 + 1e-9 * random.normal(size=20):
        nudged = model.model_copy(update={"weights": ((model.weights[0][0] * scale,),)})
        assert riskserve.points_score(nudged).points == riskserve.points_score(model).points


def test_a_published_score_has_points_but_no_performance():
    score = riskserve.points_score(model_file.loads(json.dumps(examples.SCORE).encode()))
    assert score.performance is None
    assert by_hand(score, {"age": 64, "smoker": True}) == pytest.approx(0.25, abs=0.04)


@pytest.mark.parametrize(
    ("options", "code"),
    [({"terms": ["age*sex"]}, "not_additive"), ({"kind": "softmax"}, "not_binary")],
)
def test_some_models_have_none(options, code):
    model = train(patients(), **options)
    with pytest.raises(riskserve.InvalidInput) as caught:
        riskserve.points_score(model)
    assert (caught.value.code, model.evidence.points) == (code, None)
