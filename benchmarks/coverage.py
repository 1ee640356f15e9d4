"""How often 95% intervals hold the truth, and what pure noise scores, in simulated studies.

Run as `python -m benchmarks.coverage [STUDIES]`. In every design, the true log odds are
-1 + 0.8 a + 0.5 b - 0.6 c, for standard normal `a` and `b` correlated by 0.5, and a yes/no `c`.
"""

import sys
from functools import cache
from statistics import NormalDist

import numpy as np
from sklearn.metrics import roc_auc_score

import riskserve
from model_core.links import sigmoid
from model_core.scoring.explanations import explain

TRUTH = {"intercept": -1.0, "a": 0.8, "b": 0.5, "c": -0.6}
PATIENT = {"a": 0.5, "b": -0.5, "c": 1}
_normal_share = np.vectorize(NormalDist().cdf)


def inputs(rng, rows):
    a = rng.normal(size=rows)
    return {"a": a, "b": a / 2 + rng.normal(size=rows) * 0.75**0.5, "c": rng.integers(2, size=rows)}


def risks(table):
    return sigmoid(TRUTH["intercept"] + sum(TRUTH[name] * table[name] for name in "abc"))


def cohort(rng, rows):
    table = inputs(rng, rows)
    return table | {"y": 1 * (rng.random(rows) < risks(table))}


def only(table, rows):
    return {name: column[rows] for name, column in table.items()}


@cache
def population():
    return cohort(np.random.default_rng(2**40), 400_000)


def independent(rng):
    return cohort(rng, 600), {}


def repeated_patients(rng):
    """Up to nine visits. Only `a` changes between them, and a patient's outcomes go together."""
    patient = np.repeat(np.arange(250), rng.integers(1, 10, 250))
    table = only(inputs(rng, 250), patient)
    table["a"] = table["b"] / 2 + rng.normal(size=len(patient)) * 0.75**0.5
    luck = 0.8 * rng.normal(size=250)[patient] + 0.6 * rng.normal(size=len(patient))
    return table | {"y": 1 * (_normal_share(luck) < risks(table)), "patient_id": patient}, {}


def weights(rng):
    """Who is sampled depends on the outcome and on an input."""
    table = cohort(rng, 3_000)
    chance = np.where(table["y"], 0.6, 0.15) * np.where(table["a"] > 0, 1, 0.5)
    return only(table | {"w": 1 / chance}, rng.random(3_000) < chance), {"weights": "w"}


def prevalence(rng):
    table = cohort(rng, 2_000)
    rows = np.concatenate([np.flatnonzero(table["y"] == y)[:300] for y in (0, 1)])
    return only(table, rows), {"prevalence": risks(population()).mean()}


def censoring(rng, table=None):
    """About four in ten leave before the horizon."""
    table = table or cohort(rng, 1_000)
    rows = len(table["y"])
    event = np.where(table["y"], rng.uniform(0, 10, rows), 10 + rng.exponential(20, rows))
    left = rng.uniform(0, 22, rows)
    table = table | {"y": 1 * (event < left), "years": np.minimum(event, left)}
    return table, {"follow_up": {"time": "years", "horizon": 10}}


def imputation(rng, table=None):
    """Gaps in `a` depend on the outcome and on `b`, and those in `c` on the outcome."""
    table = table or cohort(rng, 600)
    chances = {"a": sigmoid(-1.2 + table["y"] + 0.8 * table["b"]), "c": 0.1 + 0.2 * table["y"]}
    gaps = {n: np.where(rng.random(len(p)) < p, np.nan, table[n]) for n, p in chances.items()}
    return table | gaps, {"missing": "multiple", "imputations": 20}


def all_together(rng):
    """Repeated patients, with censoring and gaps."""
    table, follow_up = censoring(rng, repeated_patients(rng)[0])
    table, multiple = imputation(rng, table)
    return table, follow_up | multiple


DESIGNS = (independent, repeated_patients, weights, prevalence, censoring, imputation, all_together)


def holds(limits, truth):
    return limits is not None and limits[0] <= truth <= limits[1]


def training_coverage(design, seed):
    """For each coefficient, and last for one patient's risk."""
    table, options = design(np.random.default_rng([seed, 1]))
    model = riskserve.train(table, "y", validation="none", accept=True, **options)
    predictor = riskserve.Predictor(model)
    limits = explain(predictor, predictor.predict([PATIENT])).probability_ci95
    estimates = model.evidence.inference
    found = [holds(estimates[term].coefficient_ci95, truth) for term, truth in TRUTH.items()]
    return [*found, holds(limits, risks({name: np.array(x) for name, x in PATIENT.items()}))]


@cache
def true_model():
    """And its figures in the population."""
    table = population()
    fitted = riskserve.train(only(table, slice(20_000)), "y", validation="none", threshold=0.3)
    intercept, *slopes = TRUTH.values()
    model = fitted.model_copy(update={"intercepts": (intercept,), "weights": (tuple(slopes),)})
    ideal = {"calibration_slope": 1, "calibration_intercept": 0, "observed_expected_ratio": 1}
    found = riskserve.evaluate(model, table)
    return model, {
        name: getattr(found, name) for name in ("auc", "brier", "sensitivity", "ppv")
    } | ideal


def evaluation_coverage(design, seed):
    (model, truths), (table, options) = true_model(), design(np.random.default_rng([seed, 2]))
    found = riskserve.evaluate(model, table, **options)
    return [holds(getattr(found, f"{name}_ci95"), truth) for name, truth in truths.items()]


def corrected_coverage(design, seed, validation):
    """Of the fitted model's own AUC in the population, among patients with no gaps."""
    table, options = design(np.random.default_rng([seed, 3]))
    model = riskserve.train(table, "y", validation=validation, accept=True, **options)
    new = only(population(), slice(50_000))
    scores = sum(weight * new[name] for name, weight in zip("abc", model.weights[0], strict=True))
    return holds(model.evidence.validation.corrected.auc_ci95, roc_auc_score(new["y"], scores))


def noise_auc(design, seed):
    """The corrected AUC where no input bears on the outcome."""
    rng = np.random.default_rng([seed, 4])
    patients, width = (200, 40) if design.endswith("selection") else (150, 10)
    table = {f"x{i}": rng.normal(size=patients) for i in range(width)}
    table["y"], options = 1 * (rng.random(patients) < 0.35), {}
    if "repeated" in design:
        table = only(table | {"patient_id": np.arange(patients)}, np.arange(5 * patients) // 5)
    if "imputation" in design:
        options |= {"missing": "multiple"}
        for name in ("x0", "x1", "x2", "x3"):
            table[name] = np.where(rng.random(len(table["y"])) < 0.4, np.nan, table[name])
    if "selection" in design:
        options |= {"max_inputs": 5} if "five" in design else {"l1_ratio": 1}
    return riskserve.train(table, "y", accept=True, **options).evidence.validation.corrected.auc


NOISE = (
    "repeated",
    "imputation",
    "selection",
    "five-input selection",
    "repeated, imputation, selection",
)


def show(headers, rows):
    print(f"\n| {' | '.join(headers)} |\n|---|{'--:|' * (len(headers) - 1)}")
    for name, shares in rows:
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


def main(studies):
    def mean(check, design, count=studies, *more):
        return np.mean([check(design, seed, *more) for seed in range(count)], axis=0)

    show(
        ["Training", *TRUTH, "A risk"], ((d.__name__, mean(training_coverage, d)) for d in DESIGNS)
    )
    figures = true_model()[1]
    show(
        ["Evaluation", *figures], ((d.__name__, mean(evaluation_coverage, d)) for d in DESIGNS[:5])
    )
    methods = ("bootstrap", "cross_validation")
    show(
        ["Corrected AUC", *methods],
        (
            (d.__name__, [mean(corrected_coverage, d, studies // 2, m) for m in methods])
            for d in DESIGNS[:5]
        ),
    )
    print("\n| Noise | Mean corrected AUC | Its standard error |\n|---|--:|--:|")
    for design in NOISE:
        aucs = [noise_auc(design, seed) for seed in range(studies // 10)]
        print(
            f"| {design} | {np.mean(aucs):.3f} | {np.std(aucs) / len(aucs) ** 0.5:.3f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000)
