"""How far the corrected AUC is from the true one, in simulated studies.

Run as `python -m benchmarks.validation_bias [STUDIES]`. The truth is the fitted model's AUC in
20,000 new patients.
"""

import sys
from itertools import product

import numpy as np
from sklearn.metrics import roc_auc_score

import riskserve

EVENTS_PER_TERM = (1, 2, 5, 10, 20, 50)
DESIGNS = ((20, 0.1), (8, 0.4), (3, 0.25))  # terms, and the share of events
SIGNALS = (0.0, 0.5, 1.0, 2.0)  # the SD of the true log odds


def patients(rng, rows, terms, share, signal):
    """The first third of the terms carry the signal."""
    x = rng.normal(size=(rows, terms))
    useful = terms // 3
    score = signal * x[:, :useful].sum(axis=1) / np.sqrt(useful) + rng.logistic(size=rows)
    return x, (score > np.quantile(score, 1 - share)).astype(int)


def errors(seed, events_per_term, terms, share, signal, methods=("auto", "bootstrap")):
    """Each method's corrected AUC less the truth, in one study."""
    rng = np.random.default_rng([seed, events_per_term, terms, int(10 * signal)])
    x, y = patients(rng, round(events_per_term * terms / share), terms, share, signal)
    new_x, new_y = patients(rng, 20_000, terms, share, signal)
    table = {f"x{i}": column for i, column in enumerate(x.T)} | {"y": y}
    models = [riskserve.train(table, "y", validation=method) for method in methods]
    truth = roc_auc_score(new_y, new_x @ models[0].weights[0])
    return [model.evidence.validation.corrected.auc - truth for model in models]


def main(studies):
    print("| Events a term | Terms | Signal | Default | Its standard error | Bootstrap |")
    print("|--:|--:|--:|--:|--:|--:|")
    for events, (terms, share), signal in product(EVENTS_PER_TERM, DESIGNS, SIGNALS):
        count = studies * (4 if events * terms < 30 else 1)  # so few events need more studies
        found = np.array([errors(seed, events, terms, share, signal) for seed in range(count)])
        (default, bootstrap), error = found.mean(axis=0), found[:, 0].std() / np.sqrt(count)
        row = f"| {events} | {terms} | {signal} | {default:+.3f} | {error:.3f} | {bootstrap:+.3f} |"
        print(row, flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 60)
