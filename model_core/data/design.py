"""The columns that describe the study and not the patient, and the sample that they make."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from model_core.arrays import Floats, Mask
from model_core.data import horizon
from model_core.data.cells import read_cells
from model_core.data.counts import with_counts
from model_core.data.patients import MissingValues, infer_patients, patient_notices, read_patients
from model_core.data.row_filter import RowFilter
from model_core.data.table import Table
from model_core.errors import InvalidInput
from model_core.limits import LARGEST_VALUE
from model_core.methods import refuse
from model_core.model.design import StudyDesign
from model_core.model.outcome import Outcome
from model_core.model.record import Notice
from model_core.sample.sample import Sample
from model_core.values.names import listing
from model_core.values.vocabulary import Vocabulary

_NEGLIGIBLE = 1e-12  # of the largest weight


class DesignColumns:
    def __init__(
        self,
        table: Table,
        asked: StudyDesign,
        taken: Collection[str] = (),
        missing_values: MissingValues = lambda _: (),
        *,
        not_patients: Collection[str] = (),
        row_for_each: bool = False,
    ) -> None:
        """`taken` columns are the outcome or predictors. `table` gains its counts and patients."""
        self._missing_values, self._was_inferred = missing_values, False
        names = {option: table.require(name, option) for option, name in asked.columns().items()}
        for option, name in names.items():
            if name in taken or list(names.values()).count(name) > 1:
                raise another_use(option, name)
            for fault in table.faults_in(name):
                raise table.fault_error(fault)
        patients, others = None, {*taken, *not_patients, *names.values()}
        if counts := names.get("counts"):
            table = with_counts(table, counts, row_for_each=row_for_each)
        elif patient := names.get("patient"):
            patients = read_patients(table, patient, missing_values(patient))
        elif asked.patient is None and (found := infer_patients(table, others, missing_values)):
            (names["patient"], patients), self._was_inferred = found, True
        self.table = table if patients is None else replace(table, patients=patients)
        time = names.pop("follow_up.time", None)
        self.follow_up = (
            asked.follow_up.model_copy(update={"time": time}) if asked.follow_up else None
        )
        self.design = StudyDesign(**names, prevalence=asked.prevalence, follow_up=self.follow_up)
        self._weights = self._amounts(names.get("weights"), "invalid_weight", "a sampling weight")
        self._times = self._amounts(time, "invalid_time", "a time since the start, not a date")

    def drop_unusable(self, rows: RowFilter) -> None:
        if self.follow_up and self._times is not None:
            time = self.follow_up.time
            rows.drop("missing_outcome", time, rows.note_missing(time, self._times))
        if (name := self.design.weights) and self._weights is not None:
            rows.drop(
                "no_weight", name, self._weights <= _NEGLIGIBLE * np.fmax.reduce(self._weights)
            )

    def sample(self, target: str, outcome: Outcome, classes: Floats, keep: Mask) -> Sample:
        """The kept rows, given every row's position among the classes of the column `target`."""
        table, y = self.table, np.where(keep, classes, 0).astype(np.intp)
        sample = Sample(y, len(outcome.classes), table.counts, table.patients, table.counts)
        sample = sample if keep.all() else sample.take(keep)
        if sample.groups is not None and sample.patients() == 1 < len(sample):
            refuse("patient", "names a column with one value in the rows used. Name the identifier")
        if sample.groups is not None and sample.patients() == len(sample):
            sample = replace(sample, groups=None)
        if (name := self.design.weights) and (each := self._weights) is not None:
            if (faulty := np.flatnonzero(np.isnan(each) & keep)).size:
                message = f"Each row needs a weight in `{name}`. Give 0 to leave a row out."
                raise table.refusal("invalid_weight", name, message, faulty)
            sample = replace(_weighted(sample, each[keep]), sampling="by_weights")
        if self.design.prevalence:
            by_class = _class_weights(self.design.prevalence, outcome, sample)
            sample = replace(_weighted(sample, by_class[sample.y]), sampling="by_outcome")
        if self.follow_up and self._times is not None:
            none, others = horizon.censored_values(outcome, self.follow_up)
            competing = horizon.competing_rows(table, target, outcome, others)[keep]
            sample = horizon.by_horizon(sample, self.follow_up, self._times[keep], none, competing)
        return sample

    def notices(self, outcome: Outcome, sample: Sample) -> Iterator[Notice]:
        if self.design.patient and sample.groups is not None:
            yield from patient_notices(self.design.patient, sample, was_inferred=self._was_inferred)
        if self.follow_up:
            yield from horizon.follow_up_notices(self.follow_up, outcome, sample)

    def _amounts(self, name: str | None, code: str, what: str) -> Floats | None:
        if name is None:
            return None
        values = read_cells(self.table, name, Vocabulary({}, self._missing_values(name)))
        if (faulty := np.flatnonzero((values < 0) | (values > LARGEST_VALUE))).size:
            message = f"`{name}` needs numbers from 0 up, each {what}. Correct these cells."
            raise self.table.refusal(code, name, message, faulty)
        return values


def another_use(option: str, name: str) -> InvalidInput:
    message = (
        f"`{name}` is named in `{option}`, so it cannot also be a predictor, the outcome or "
        "another part of the design. Name it once."
    )
    return InvalidInput.about(option, "invalid_option", message)


def _weighted(sample: Sample, each: Floats) -> Sample:
    """Scaled to a mean of 1, since only the ratios of sampling weights mean anything."""
    weights = each / each.max() * (1.0 if sample.counts is None else sample.counts)
    return replace(sample, weights=weights * (sample.size() / weights.sum()))


def _class_weights(
    prevalence: float | dict[str, float], outcome: Outcome, sample: Sample
) -> Floats:
    given = prevalence if isinstance(prevalence, dict) else {}
    shares = np.full(sample.classes, np.nan)
    places = [outcome.vocabulary().read(name) for name in given]
    if not isinstance(prevalence, dict) and sample.classes == 2:
        shares[1] = prevalence
    elif np.isfinite(places).all() and len(set(places)) == len(places):
        shares[np.array(places, dtype=np.intp)] = list(given.values())
    if np.isnan(shares).sum() == 1:
        shares[np.isnan(shares)] = 1 - np.nansum(shares)
    if not (abs(shares.sum() - 1) <= 0.011 and shares.min() >= _NEGLIGIBLE):
        by_class = f"give the share of each of {listing(outcome.names())}, summing to 1"
        refuse("prevalence", f"must {by_class}")
    if not (totals := sample.class_totals()).all():
        message = f"`prevalence` needs rows of every class of `{outcome.target}`."
        raise InvalidInput.about("prevalence", "one_class", message)
    return np.asarray(shares / totals)
