import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

import model_core
from model_core.metrics.curves import plot_data
from model_core.metrics.scored import Scored
from model_core.sample.sample import Sample


def curves_of(scores, y):
    return plot_data(Scored(["0", "1"], 0.5, scores[None], Sample(y, 2)))["curves"]["1"]


def predict(model, columns):
    inputs = {spec.name: columns[spec.name] for spec in model.inputs}
    return model_core.Predictor(model).predict_columns(inputs)


@pytest.fixture(scope="module")
def model(simulate):
    return model_core.train(simulate(2000, [1.0, -0.5]), "y", validation="none", threshold=0.3)


def test_labels_subgroups_and_baseline(model, simulate):
    columns = simulate(400, [1.0, -0.5], seed=1) | {"sex": ["f", "m"] * 199 + ["x"] * 2}
    got = model_core.evaluate(model, columns, ["sex"])
    frame = pd.DataFrame(columns).assign(p=predict(model, columns).probability)
    confusion = metrics.confusion_matrix(frame.y, frame.p >= 0.3)
    assert np.array_equal(got.confusion_matrix, confusion)
    assert got.ppv == pytest.approx(metrics.precision_score(frame.y, frame.p >= 0.3))
    assert got.npv == pytest.approx(metrics.precision_score(frame.y, frame.p >= 0.3, pos_label=0))
    assert got.specificity == pytest.approx(
        metrics.recall_score(frame.y, frame.p >= 0.3, pos_label=0)
    )
    assert got.sensitivity_ci95 == pytest.approx(
        proportion_confint(confusion[1, 1], frame.y.sum(), method="wilson")
    )
    women = frame[frame.sex == "f"]
    assert got.subgroups["sex"]["f"].auc == pytest.approx(metrics.roc_auc_score(women.y, women.p))
    assert got.subgroups["sex"]["x"].model_dump(exclude_none=True) == {"n": 2}
    events, summary = frame.x0[frame.y == 1], got.baseline["x0"].by_class["1"]
    assert (summary.mean, summary.sd) == pytest.approx((events.mean(), events.std()))
    assert "few_events" not in {notice.code for notice in got.notices}


@pytest.mark.parametrize("kind", ["softmax", "one_vs_all"])
def test_several_classes_equal_scikit_learn(kind, three_classes):
    model = model_core.train(three_classes, "y", kind=kind, validation="none")
    got, y = model_core.evaluate(model, three_classes), three_classes["y"]
    predictions = predict(model, three_classes)
    p = predictions.probabilities.T
    assert got.log_loss == pytest.approx(metrics.log_loss(y, p))
    assert got.brier == pytest.approx(metrics.brier_score_loss(y, p))
    assert got.auc == pytest.approx(metrics.roc_auc_score(y, p, multi_class="ovr"))
    assert np.array_equal(got.confusion_matrix, metrics.confusion_matrix(y, predictions.labels))


def test_one_outcome_and_unscored_rows_are_accounted_for(model):
    columns = {"x0": [0.1, 0.5, None, 1e6, -1.0], "x1": [0.0] * 5, "y": [1] * 5}
    got = model_core.evaluate(model, columns)
    assert (got.n, got.events, got.auc, got.specificity) == (3, 3, None, None)
    assert (got.data.rows_read, sum(got.data.dropped.values())) == (5, 2)
    assert {"class_absent", "few_events"} <= {notice.code for notice in got.notices}
    assert got.baseline["x0"].overall.mean is None


@pytest.mark.parametrize("levels", [["no", "yes"], ["north", "south", "west"]])
def test_the_baseline_table_counts_levels_before_imputation(levels, simulate):
    answers = np.random.default_rng(0).choice([*levels, None], 200).tolist()
    columns = simulate(200, [1.0]) | {"answer": [levels[-1], *answers[1:]]}
    model = model_core.train(columns, "y", missing="impute", validation="none")
    got = [part.counts for part in model.evidence.baseline["answer"].by_class.values()]
    assert np.array_equal(got, pd.crosstab(np.array(columns["y"]), pd.Series(columns["answer"])))


def test_the_smooth_curve_follows_the_true_calibration():
    random = np.random.default_rng(0)
    p = random.uniform(0.02, 0.98, 50_000)
    y = (random.random(50_000) < p**2).astype(np.intp)
    curves = curves_of(np.log(p / (1 - p)), y)
    assert len(curves.calibration) > 10
    assert all(abs(point.observed - point.predicted**2) < 0.03 for point in curves.calibration)
    x, sensitivity = np.transpose(curves.roc)
    assert np.trapezoid(sensitivity, x) == pytest.approx(metrics.roc_auc_score(y, p), abs=1e-3)


@given(st.lists(st.tuples(st.floats(-50, 50), st.integers(0, 1)), min_size=5, max_size=80))
def test_no_bin_or_step_stands_for_fewer_than_five_patients(rows):
    scores, y = map(np.array, zip(*rows, strict=True))
    curves = curves_of(scores, y)
    sizes = [one.events + one.others for one in curves.risks]
    assert (sum(sizes), sum(one.events for one in curves.risks)) == (len(y), y.sum())
    steps = np.diff(np.reshape(curves.roc, (-1, 2)), axis=0) @ [len(y) - y.sum(), y.sum()]
    assert min(*sizes, *steps.round(), 5) == 5
