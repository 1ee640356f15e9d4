"""The statistics stored with a model or returned by an evaluation. Aggregates only.

A figure is None where it is undefined or too large for a float.
"""

from typing import Literal

from model_core.intervals import Interval
from model_core.model.record import Count, Notice, Probability, Record

# No stored mean or point of a curve stands for fewer patients than this.
SMALLEST_GROUP = 5
MAX_PLOTTED_CLASSES = 12
# None where it is withheld from a reader who may not see the data: see `small_counts.py`.
Shown = Count | None


class RowFlow(Record):
    """Where every row went."""

    rows_read: Count
    rows_used: Count
    events: Count | None = None
    """Rows with the event, in a binary model."""
    class_counts: dict[str, Shown] = {}
    dropped: dict[str, Shown] = {}
    """Rows left out, by cause. Each row counts once."""
    missing: dict[str, Shown] = {}
    """Missing cells among the rows read, by column."""
    imputed: dict[str, Shown] = {}
    """Cells that were filled in among the rows used, by column."""


class Estimate(Record):
    """What is known about one coefficient."""

    standard_error: float | None = None
    coefficient_ci95: Interval | None = None
    odds_ratio: float | None = None
    odds_ratio_ci95: Interval | None = None
    z: float | None = None
    p_value: Probability | None = None


class Covariance(Record):
    """The coefficients' covariance as root' root, for terms measured from `centres`.

    Columns run intercept, then terms; in a softmax model, for each class after the first.
    """

    centres: tuple[float, ...]
    root: tuple[tuple[float, ...], ...]


class Performance(Record):
    """How well risks match outcomes. With several classes, `auc` is the mean over classes."""

    n: Shown
    events: Count | None = None
    auc: Probability | None = None
    auc_se: float | None = None
    auc_ci95: Interval | None = None
    """DeLong's interval."""
    brier: float | None = None
    brier_ci95: Interval | None = None
    log_loss: float | None = None
    calibration_intercept: float | None = None
    """With the slope held at 1. Above 0, risks are too low."""
    calibration_intercept_se: float | None = None
    calibration_intercept_ci95: Interval | None = None
    calibration_slope: float | None = None
    """Below 1, risks are too extreme."""
    calibration_slope_se: float | None = None
    calibration_slope_ci95: Interval | None = None
    observed_expected_ratio: float | None = None
    observed_expected_ratio_ci95: Interval | None = None


class Assessment(Performance):
    """`Performance`, and how often the labels are right."""

    threshold: Probability | None = None
    accuracy: Probability | None = None
    accuracy_ci95: Interval | None = None
    sensitivity: Probability | None = None
    sensitivity_ci95: Interval | None = None
    specificity: Probability | None = None
    specificity_ci95: Interval | None = None
    ppv: Probability | None = None
    """The positive predictive value."""
    ppv_ci95: Interval | None = None
    npv: Probability | None = None
    """The negative predictive value."""
    npv_ci95: Interval | None = None
    confusion_matrix: tuple[tuple[Shown, ...], ...] = ()
    """A row for each true class and a column for each label, in the order of the classes."""
    per_class: dict[str, Performance] = {}
    """With several classes: each against the rest."""


# By column, then level.
Subgroups = dict[str, dict[str, Performance]]


class Corrected(Record):
    """The performance to expect in new patients from the same source."""

    auc: Probability | None = None
    brier: float | None = None
    log_loss: float | None = None
    calibration_intercept: float | None = None
    calibration_slope: float | None = None
    accuracy: Probability | None = None
    sensitivity: Probability | None = None
    specificity: Probability | None = None
    ppv: Probability | None = None
    npv: Probability | None = None
    per_class: dict[str, "Corrected"] = {}


class Validation(Record):
    method: Literal["bootstrap", "cross_validation", "none"]
    note: str = ""
    """What was done, in words."""
    seed: int | None = None
    resamples: Count = 0
    """Bootstrap resamples, or folds."""
    repeats: Count = 1
    """How many times the rows were split into folds."""
    resamples_separated: Count = 0
    resamples_missing_category: Count = 0
    resamples_failed: Count = 0
    """Those left out, because they lost an outcome class or had no fit."""
    apparent: Assessment
    """Measured on the rows that were fitted, and so too good."""
    corrected: Corrected | None = None
    apparent_subgroups: Subgroups = {}


class SampleSize(Record):
    """Riley's minimum number of rows for developing this model."""

    required: Count
    enough: bool
    available: Count
    parameters: Count
    prevalence: Probability | None
    cox_snell_r2: float
    required_by_criterion: tuple[Count, Count, Count]
    """For shrinkage of at least 0.9, optimism in R² of at most 0.05, overall risk within 0.05."""
    assumptions: str


class NetBenefit(Record):
    threshold: Probability
    model: float
    treat_all: float


class ObservedRisk(Record):
    """The share of events at a predicted risk, with its 95% limits."""

    predicted: Probability
    observed: Probability
    low: Probability
    high: Probability


class RiskBin(Record):
    low: Probability
    high: Probability
    events: Count
    others: Count


class Curves(Record):
    """What the plots for one class are drawn from."""

    roc: tuple[tuple[Probability, Probability], ...] = ()
    """Pairs of 1 - specificity and sensitivity."""
    calibration: tuple[ObservedRisk, ...] = ()
    calibration_groups: tuple[ObservedRisk, ...] = ()
    risks: tuple[RiskBin, ...] = ()


class Summary(Record):
    """One input in one set of rows: a number's mean and SD, or the count of each level."""

    mean: float | None = None
    sd: float | None = None
    counts: tuple[Count, ...] = ()


class Characteristic(Record):
    """A row of the baseline table."""

    overall: Summary
    by_class: dict[str, Summary] = {}


class Evidence(Record):
    inference: dict[str, Estimate] | dict[str, dict[str, Estimate]] | None = None
    """By term; with several classes, by class and then term."""
    inference_note: str | None = None
    """What the inference assumes, or why there is none."""
    validation: Validation | None = None
    sample_size: SampleSize | None = None
    covariance: Covariance | None = None
    baseline: dict[str, Characteristic] = {}
    net_benefit: tuple[NetBenefit, ...] = ()
    curves: dict[str, Curves] = {}
    """By class; a binary model has those of its event."""


class Evaluation(Assessment):
    """A model's performance on rows that it was not fitted to."""

    data: RowFlow
    net_benefit: tuple[NetBenefit, ...] = ()
    subgroups: Subgroups = {}
    baseline: dict[str, Characteristic] = {}
    curves: dict[str, Curves] = {}
    notices: tuple[Notice, ...] = ()
