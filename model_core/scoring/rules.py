"""The input rules: which values a model scores, warns about, imputes or refuses."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from model_core.arrays import Floats, Ints, Mask
from model_core.limits import LARGEST_VALUE
from model_core.model.inputs import Input, Observed
from model_core.scoring.shown_ranges import rounded_inward, rounded_outward
from model_core.values.names import listing, plural

Cause = Literal["missing_input", "invalid_input", "out_of_range", "extrapolated"]
_MOSTLY = 0.75  # of a patient's inputs


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing to say about one input, and the rows it holds for."""

    field: str
    cause: Cause
    message: str
    rows: Ints


@dataclass(slots=True)
class Findings:
    errors: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    imputed: list[Finding] = field(default_factory=list)

    def refused(self, rows: int) -> Mask:
        mask = np.zeros(rows, dtype=bool)
        for error in self.errors:
            mask[error.rows] = True
        return mask


def allowed_range(spec: Input) -> tuple[float, float]:
    """The declared limits of a number, or else those drawn from the training data."""
    low, high = -LARGEST_VALUE, LARGEST_VALUE
    if (seen := spec.observed) and seen.max > seen.min:
        low, high = plausible_range(seen)
    return (low if spec.min is None else spec.min), (high if spec.max is None else spec.max)


def stated_range(spec: Input) -> tuple[float, float]:
    """The allowed range as anyone may be told it: a little narrower, to hide the training range."""
    low, high = allowed_range(spec)
    if not (seen := spec.observed):
        return low, high
    inner = allowed_range(spec.model_copy(update={"observed": rounded_inward(seen)}))
    return max(low, inner[0]), min(high, inner[1])


def stated_training_range(spec: Input) -> tuple[float, float] | None:
    if not spec.observed:
        return None
    outer, (low, high) = rounded_outward(spec.observed), stated_range(spec)
    return max(outer.min, low), min(outer.max, high)


def plausible_range(seen: Observed) -> tuple[float, float]:
    return _plausible_floor(seen), seen.max + (seen.max - seen.min)


def _plausible_floor(seen: Observed) -> float:
    span = seen.max - seen.min
    if seen.min > 0 and seen.min >= seen.median / 5:
        # A quantity that stays well clear of zero: a small fraction of it is another unit.
        return max(seen.min - span, seen.min / 4)
    if seen.min > 0 or (seen.min == 0 and seen.whole):
        return 0.0  # a concentration or a count
    return seen.min - span


def requirement(spec: Input) -> str:
    """What the input accepts, to follow "must be"."""
    if spec.type == "boolean":
        return "true or false (or yes/no, or 1/0)"
    if spec.type == "category":
        return f"one of {listing(spec.levels)}"
    low, high = stated_range(spec)
    if (low, high) == (-LARGEST_VALUE, LARGEST_VALUE):
        return "a finite number" + (f", in {spec.unit}" if spec.unit else "")
    return f"a number from {_span(low, high, spec.unit)}"


def _span(low: float, high: float, unit: str | None) -> str:
    return f"{low:.10g} to {high:.10g}" + (f" {unit}" if unit else "")


class Rules:
    def __init__(self, inputs: Sequence[Input]) -> None:
        self._inputs = inputs
        self._low, self._high = np.array([_unremarkable_range(spec) for spec in inputs]).T

    def check(self, values: Floats) -> Findings:
        """What there is to say of a value matrix."""
        findings = Findings()
        if values.size:
            # NaN fails both comparisons, so two reductions clear nearly every input.
            plain = (values.min(axis=1) >= self._low) & (values.max(axis=1) <= self._high)
            for position in np.flatnonzero(~plain).tolist():
                _examine(self._inputs[position], values[position], findings)
        if findings.imputed:
            self._refuse_unknown_patients(findings, values.shape[1])
        return findings

    def _refuse_unknown_patients(self, findings: Findings, rows: int) -> None:
        gaps = np.bincount(np.concatenate([gap.rows for gap in findings.imputed]), minlength=rows)
        if (unknown := gaps >= _MOSTLY * len(self._inputs)).any():
            needed = int(len(self._inputs) * (1 - _MOSTLY)) + 1
            message = (
                "Too little is known of this patient: the risk would be that of a typical one. "
                f"Give at least {needed} of the model's {plural(len(self._inputs), 'input')}."
            )
            for gap in findings.imputed:
                if (own := gap.rows[unknown[gap.rows]]).size:
                    findings.errors.append(Finding(gap.field, "missing_input", message, own))
                    unknown[own] = False


def _unremarkable_range(spec: Input) -> tuple[float, float]:
    low, high = allowed_range(spec)
    if seen := spec.observed:
        return max(low, seen.min), min(high, seen.max)
    return low, high


def _examine(spec: Input, column: Floats, findings: Findings) -> None:
    def note(found: list[Finding], cause: Cause, where: Mask, message: str) -> None:
        if (rows := where.nonzero()[0]).size:
            found.append(Finding(spec.name, cause, f"`{spec.name}` {message}", rows))

    low, high = allowed_range(spec)
    allowed = (column >= low) & (column <= high)
    least, most = _unremarkable_range(spec)
    beyond = allowed & ((column < least) | (column > most))
    if beyond.any() and (stated := stated_training_range(spec)):
        message = f"is outside the training range, which lies within {_span(*stated, spec.unit)}, "
        note(
            findings.warnings, "extrapolated", beyond, message + "so this risk is an extrapolation."
        )
    if allowed.all():
        return
    missing = np.isnan(column)
    if spec.fill is not None:
        note(findings.imputed, "missing_input", missing, "was missing, and was imputed.")
        if (allowed | missing).all():
            return
    must_be = f"must be {requirement(spec)}."
    note(findings.errors, "invalid_input", np.isinf(column), must_be)
    note(
        findings.errors,
        "out_of_range",
        np.isfinite(column) & ~allowed,
        f"is out of range: it {must_be} Check the value and its unit.",
    )
    if spec.fill is None:
        note(findings.errors, "missing_input", missing, f"is missing: it {must_be}")
