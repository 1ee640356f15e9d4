"""Which rows are one patient. The identifiers go no further than this module."""

from collections.abc import Callable, Collection, Iterator

import numpy as np
import polars as pl

from model_core.arrays import Ints
from model_core.data.identifiers import patient_identifiers
from model_core.data.table import Table
from model_core.errors import Remedy
from model_core.model.record import Label, Notice
from model_core.sample.sample import Sample
from model_core.values.levels import level_key
from model_core.values.markers import MARKERS
from model_core.values.names import plural

MissingValues = Callable[[str], Collection[Label]]  # those declared for a column

# With fewer distinct values, a column holds kinds of patient, or the names of pooled studies.
_FEWEST_IF_CERTAIN, _FEWEST_IF_LIKELY = 6, 20
_FEW_PATIENTS = 40


def infer_patients(
    table: Table, taken: Collection[str], missing_values: MissingValues
) -> tuple[str, Ints] | None:
    """The identifier that repeats, and each row's patient. `taken` columns have another use."""
    names, is_certain = patient_identifiers(n for n in table.columns if n not in taken)
    fewest = _FEWEST_IF_CERTAIN if is_certain else _FEWEST_IF_LIKELY
    for name in names:
        is_usable = not table.faults_in(name) and table.columns[name].n_unique() >= fewest
        if is_usable and (patients := read_patients(table, name, missing_values(name))) is not None:
            return name, patients
    return None


def read_patients(table: Table, name: str, missing_values: Collection[Label]) -> Ints | None:
    """None unless some patient has several rows. A row with no identifier is a patient alone."""
    ids = table.columns[name]
    if ids.dtype == pl.String or missing_values:
        ids = ids.cast(pl.String).str.strip_chars().str.to_lowercase().str.strip_suffix(".0")
        ids = ids.set(ids.is_in([*MARKERS, *map(level_key, missing_values)]), None)
    elif ids.dtype.is_float():
        ids = ids.fill_nan(None)
    if ids.n_unique() - ids.has_nulls() == ids.count():
        return None
    first_row = (
        pl.when(pl.col("id").is_null()).then("row").otherwise(pl.col("row").min().over("id"))
    )
    firsts = ids.to_frame("id").with_row_index("row").select(first_row).to_series()
    return np.asarray(firsts.rank("dense") - 1, np.intp)


def patient_notices(name: str, sample: Sample, *, was_inferred: bool) -> Iterator[Notice]:
    patients = sample.patients()
    if was_inferred:
        yield Notice(
            code="repeated_patients",
            message=f"`{name}` repeats, so the {sample.size():,} rows were taken as those of "
            f"{plural(patients, 'patient')}. Intervals and validation allow for that.",
            columns=[name],
            remedies=[Remedy("Each row is another patient", {"patient": False})],
        )
    if patients < _FEW_PATIENTS:
        message = f"With under {_FEW_PATIENTS} patients, intervals and p-values are too narrow."
        yield Notice(code="few_patients", message=message, columns=[name])
