"""Time multiple imputation and the lasso's search beside R and scikit-learn.

    python -m benchmarks.studies

R needs mice and glmnet, which Debian has as r-cran-mice and r-cran-glmnet. Every side is timed from
data in memory. The peers get our folds, and glmnet the faster of our penalties and its own.
"""

import shutil
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import PredefinedSplit

import riskserve
from benchmarks.bootstrap import FRAMINGHAM, load
from benchmarks.common import best_seconds, report
from model_core.fitting.lasso_search import lasso_grid
from model_core.fitting.penalty_search import FOLDS
from model_core.sample.resampling import Plan
from model_core.sample.sample import Sample

GAPS = FRAMINGHAM.with_name("framingham_gaps.csv")
IMPUTATIONS = 20
_BEST = "best <- function(work) min(replicate(3, system.time(work())[['elapsed']]))\n"
_MICE = f"""
d <- read.csv('table.csv')
formula <- reformulate(setdiff(names(d), 'y'), 'y')
cat(best(function() {{
  completed <- mice::complete(mice::mice(d, m = {IMPUTATIONS}, printFlag = FALSE), 'all')
  summary(mice::pool(lapply(completed, function(one) glm(formula, binomial, one))))
}}))
"""
_GLMNET = """
read <- function(name) readBin(name, 'double', file.size(name) / 8)
y <- read('y'); x <- matrix(read('x'), length(y)); folds <- read('folds'); grid <- read('grid')
search <- function(at) glmnet::cv.glmnet(x, y, family = 'binomial', foldid = folds, lambda = at)
times <- c(best(function() search(grid)), best(function() search(NULL)))
cat(min(times), search(grid)$lambda.min)
"""


def run_r(script, write):
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder))
        Path(folder, "peer.R").write_text(_BEST + script)
        return list(map(float, subprocess.check_output(["Rscript", "peer.R"], cwd=folder).split()))


def imputation():
    if not GAPS.exists():
        return
    table = pl.read_csv(GAPS, null_values="NA", infer_schema_length=None).rename(
        {"TenYearCHD": "y"}
    )
    options = {"missing": "multiple", "imputations": IMPUTATIONS, "validation": "none"}
    ours = best_seconds(partial(riskserve.train, table, "y", **options), 4)
    (theirs,) = run_r(_MICE, lambda folder: table.write_csv(folder / "table.csv", null_value="NA"))
    work = f"{IMPUTATIONS} imputations, fitted and pooled, {len(table):,} x {table.width - 1}"
    report(work, ours, "s", "mice", theirs, 10)


def sparse_truth(rows, columns):
    """Correlated columns, of which ten matter."""
    rng = np.random.default_rng(rows)
    X = rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))
    return X, 1 * (rng.logistic(size=rows) < X[:, :10] @ rng.normal(0, 0.5, 10) - 1)


def lasso(X, y, target):
    X, rows = (X - X.mean(axis=0)) / X.std(axis=0), len(y)
    search = partial(riskserve.fit, X, y, l2="auto", l1_ratio=1)
    ours, folds = best_seconds(search, 4), Plan("cross_validation", FOLDS).folds(Sample(y, 2))
    grid = np.array(lasso_grid(np.abs(X.T @ (y - y.mean())).max(), 1, is_wide=X.shape[1] >= rows))

    def write(folder):
        for name, values in {"x": X.T, "y": y, "folds": folds + 1, "grid": grid / rows}.items():
            np.ascontiguousarray(values, dtype=np.float64).tofile(folder / name)

    glmnet, chosen = run_r(_GLMNET, write)
    assert abs(np.log10(search().l2 / rows / chosen)) < 0.11, "the two chose different penalties"
    times = {"glmnet": glmnet}
    gram = ["newton-cd-gram"] if X.shape[1] < rows else []  # else larger than the table itself
    for solver in ("liblinear", "saga", "newton-cd", *gram):
        peer = LogisticRegressionCV(
            alphas=grid,
            cv=PredefinedSplit(folds),
            l1_ratios=[1],
            solver=solver,
            scoring="neg_log_loss",
            n_jobs=2,
        )
        with warnings.catch_warnings(action="ignore"):
            times[f"scikit-learn ({solver})"] = best_seconds(
                partial(peer.fit, X, y), 1 + (rows < 10_000)
            )
    peer = min(times, key=times.get)
    print(times, file=sys.stderr)
    report(
        f"Lasso with a five-fold search, {rows:,} x {X.shape[1]:,}",
        ours,
        "s",
        peer,
        times[peer],
        target,
    )


def main():
    if not shutil.which("Rscript"):
        sys.exit("Install R with mice and glmnet first.")
    imputation()
    _, table = load()
    lasso(table[:, :-1], table[:, -1].astype(np.intp), 2)
    lasso(*sparse_truth(50_000, 100), 2)
    lasso(*sparse_truth(500, 2_000), 2)


if __name__ == "__main__":
    main()
