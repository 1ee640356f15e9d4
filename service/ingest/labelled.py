"""SPSS, Stata and SAS files, with their labels and missing codes."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from model_core.data.preview_records import Reading
from model_core.data.series import cell_text, widened, without_false_decimals
from model_core.data.table import Table, check_size
from model_core.limits import MAX_CELLS, MAX_ROWS
from model_core.values.levels import level_key
from model_core.values.markers import UNKNOWNS
from service.ingest.formats import Format
from service.ingest.layout import build_table
from service.ingest.refusals import refusing_damage

_PROGRAMS: dict[Format, Literal["spss", "stata", "sas"]] = {
    "sav": "spss",
    "por": "spss",
    "dta": "stata",
    "sas7bdat": "sas",
    "xport": "sas",
}
_LONGEST_DESCRIPTION = 2_000


def read_labelled(path: Path, kind: Format, encoding: str | None) -> Table:
    import pyreadstat  # slow to import, and seldom needed

    program, given = _PROGRAMS[kind], {"encoding": encoding} if encoding and kind != "por" else {}

    def read(**options: Any) -> tuple[pl.DataFrame, Any]:
        with refusing_damage(f"{'Stata' if program == 'stata' else program.upper()} file"):
            reader = getattr(pyreadstat, f"read_{kind}")
            frame, about = reader(str(path), output_format="polars", **given, **options)
        return frame, about

    _, about = read(metadataonly=True)
    check_size(about.number_rows or 0, about.number_columns, "file")
    # Some files do not say how many rows they hold. Declared missing codes arrive as nulls.
    frame, about = read(row_limit=min(MAX_ROWS, MAX_CELLS // max(about.number_columns, 1)) + 1)
    columns, codes = [], {}
    for series in frame:
        if about.readstat_variable_types.get(series.name) == "float":
            series = widened(series.cast(pl.Float32))
        series, codes[series.name] = _with_labels(
            _plain(series), about.variable_value_labels.get(series.name, {})
        )
        columns.append(series)
    described = about.column_names_to_labels.items()
    return build_table(
        frame.columns,
        columns,
        np.arange(frame.height) + 2,  # the names are row 1 when the table is shown as a sheet
        Reading(format=program),
        codes={name: found for name, found in codes.items() if found},
        descriptions={name: label[:_LONGEST_DESCRIPTION] for name, label in described if label},
    )


def _plain(series: pl.Series) -> pl.Series:
    if series.dtype.is_numeric():
        return without_false_decimals(series)
    if series.dtype in (pl.Object, pl.Duration):
        return pl.Series(series.name, map(cell_text, series), pl.String)
    return series.cast(pl.String)


def _with_labels(series: pl.Series, labels: dict[Any, str]) -> tuple[pl.Series, dict[str, Any]]:
    """The labels in place of the codes, and the code of each, if every value has a label.

    Where only some have, as at the ends of a scale, the values stay, but for the unknown ones.
    """
    if not labels:
        return series, {}
    values = series.drop_nulls().unique().sort().to_list()
    named = {value: labels[value] for value in values if labels.get(value, "").strip()}
    if values and len(named) == len(values):
        codes = {label: value for value, label in named.items()}
        return series.replace_strict(named, default=None, return_dtype=pl.String), codes
    unknown = [value for value, label in named.items() if level_key(label) in UNKNOWNS]
    return (series.set(series.is_in(unknown).fill_null(False), None) if unknown else series), {}
