"""The statistics stored with a model or returned by an evaluation. Aggregates only.

A figure is None where it is undefined or too large for a float.
"""

from typing import Literal

from model_core.intervals import Interval
from model_core.model.design import StudyDesign
from model_core.model.record import Count, Notice, Probability, Record

# No stored mean or point of a curve stands for fewer patients than this.
SMALLEST_GROUP = 5
MAX_PLOTTED_CLASSES = 12
# None where it is withheld from a reader who may not see the data: see `small_counts.py`.
Shown = Count | None


class RowFlow(Record):
    """Where every row went. With `counts`, a row is counted as often as it says."""

    rows_read: Count
    rows_used: Count
    events: Count | None = None
    """Rows with the event, in a binary model."""
    patients: Count | None = None
    """Among the rows used."""
    patients_with_event: Count | None = None
    """In a binary model, where patients have several rows: those with the event in any."""
    censored: Count | None = None
    """With `follow_up`: rows whose follow-up ended by the horizon, with no event."""
    design: StudyDesign = StudyDesign()
    """As it was given or inferred."""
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


class JointTest(Record):
    """Wald's test that all the terms of one input are 0."""

    chi2: float
    df: Count
    p_value: Probability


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
    patients: Count | None = None
    """Where some have several of the `n` rows."""
    event_share: Probability | None = None
    """Weighted, as every figure is, for sampling and censoring."""
    auc: Probability | None = None
    auc_se: float | None = None
    auc_ci95: Interval | None = None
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
    observed_expected_ratio_se: float | None = None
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


class ObservedRisk(Record):
    """The share of events at a predicted risk, with its 95% limits."""

    predicted: Probability
    observed: Probability
    low: Probability
    high: Probability


class ThresholdChoice(Record):
    """What follows from acting at this risk and above."""

    threshold: Probability
    flagged: Probability
    """The share of all patients."""
    sensitivity: Probability
    specificity: Probability
    ppv: Probability | None
    npv: Probability | None
    net_benefit: float


class Corrected(Record):
    """The performance to expect in new patients from the same source."""

    auc: Probability | None = None
    auc_ci95: Interval | None = None
    brier: float | None = None
    log_loss: float | None = None
    calibration_intercept: float | None = None
    calibration_slope: float | None = None
    accuracy: Probability | None = None
    sensitivity: Probability | None = None
    specificity: Probability | None = None
    ppv: Probability | None = None
    npv: Probability | None = None
    calibration: tuple[ObservedRisk, ...] = ()
    """The smooth calibration curve."""
    thresholds: tuple[ThresholdChoice, ...] = ()
    per_class: dict[str, Corrected] = {}


class RiskRange(Record):
    """Where 95% of refits put the risk of patients whom the model gives about this one."""

    predicted: Probability
    low: Probability
    high: Probability


class Stability(Record):
    """How far the same patients' risks move in a model built on another sample of this size."""

    mean_risk_change: Probability
    """Absolute. With several classes, in the class that moves most."""
    risk_change_p95: Probability
    """The mean change of 95% of patients is below this."""
    label_change_share: Probability
    """The chance that a patient gets another label."""
    ranges: tuple[RiskRange, ...] = ()


class LeftOutLevel(Performance):
    """How a model built without this level's patients does on them."""

    note: str | None = None
    """Why figures are missing, or rest on few rows."""


class Pooled(Record):
    """Random-effects means. A prediction interval is for one more site, and needs three."""

    auc: Probability | None = None
    auc_ci95: Interval | None = None
    auc_prediction_interval: Interval | None = None
    auc_tau2: float | None = None
    """The variance between levels, of the logit."""
    calibration_slope: float | None = None
    calibration_slope_ci95: Interval | None = None
    calibration_slope_prediction_interval: Interval | None = None
    calibration_slope_tau2: float | None = None
    observed_expected_ratio: float | None = None
    observed_expected_ratio_ci95: Interval | None = None
    observed_expected_ratio_prediction_interval: Interval | None = None
    observed_expected_ratio_tau2: float | None = None
    """Of the logarithm."""


class ValidationBy(Record):
    column: str
    method: Literal["leave_one_out", "by_year"]
    note: str
    levels: dict[str, LeftOutLevel]
    pooled: Pooled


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
    stability: Stability | None = None
    by: ValidationBy | None = None


class SampleSize(Record):
    """Riley's minimum number of patients for developing this model."""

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


class PointsPerformance(Record):
    """The points score measured as a model in its own right, beside the model on the same rows."""

    n: Count
    auc: Probability | None
    auc_ci95: Interval | None
    brier: float | None
    calibration_slope: float | None
    observed_expected_ratio: float | None
    model_auc: Probability | None
    model_brier: float | None
    auc_lost: float | None
    mean_risk_change: Probability
    """The absolute difference between the score's risk and the model's."""
    risk_change_p95: Probability
    label_change_share: Probability


class Evidence(Record):
    inference: dict[str, Estimate] | dict[str, dict[str, Estimate]] | None = None
    """By term; with several classes, by class and then term."""
    inference_note: str | None = None
    """What the inference assumes, or why there is none."""
    joint_tests: dict[str, JointTest] | None = None
    validation: Validation | None = None
    sample_size: SampleSize | None = None
    covariance: Covariance | None = None
    baseline: dict[str, Characteristic] = {}
    net_benefit: tuple[NetBenefit, ...] = ()
    thresholds: tuple[ThresholdChoice, ...] = ()
    curves: dict[str, Curves] = {}
    """By class; a binary model has those of its event."""
    points: PointsPerformance | None = None


class Evaluation(Assessment):
    """A model's performance on rows that it was not fitted to."""

    data: RowFlow
    net_benefit: tuple[NetBenefit, ...] = ()
    thresholds: tuple[ThresholdChoice, ...] = ()
    points: PointsPerformance | None = None
    subgroups: Subgroups = {}
    baseline: dict[str, Characteristic] = {}
    curves: dict[str, Curves] = {}
    notices: tuple[Notice, ...] = ()
