"""The user's file again, as CSV, with each row's prediction or error beside it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from model_core.data.headers import free_name
from model_core.data.preview_records import Reading
from model_core.data.scoring_data import score_table
from model_core.data.table import Table
from model_core.parallel import map_columns
from model_core.scoring.predictor import Predictions, Predictor
from model_core.scoring.rules import Finding
from model_core.values.numbers import WRITTEN
from service.ingest.format_options import FormatOptions
from service.ingest.reader import read_table

_FORMULA = r"^[\t\r\n]|^\s*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]"
_NUMBER = "|".join(grammar.pattern for grammar in WRITTEN.values())


def score_file(
    source: Path,
    options: FormatOptions,
    predictor: Predictor,
    destination: Path,
    threshold: float | None = None,
) -> tuple[Predictions, Reading]:
    table = read_table(source, options, verbatim=True)
    predictions = score_table(table, predictor, threshold)
    added = _results(predictions, predictor.model.outcome.names())
    headers = _defused(pl.Series([*_own_headers(table, list(added)), *added]))
    columns = map_columns(_defused, [*table.columns.values(), *added.values()], len(table.rows))
    with destination.open("wb") as file:
        # The header is written as a row, since a frame's names cannot be empty or alike.
        pl.DataFrame([headers]).transpose().write_csv(file, include_header=False)
        body = pl.DataFrame({str(i): series for i, series in enumerate(columns)})
        body.write_csv(file, include_header=False)
    return predictions, table.reading


def _results(predictions: Predictions, classes: Sequence[str]) -> dict[str, pl.Series]:
    findings, rows = predictions.findings, predictions.values.shape[1]
    refused = np.flatnonzero(findings.refused(rows))
    scored = {
        "probability": pl.Series(predictions.probability),
        "label": pl.Series(classes).gather(predictions.positions),
    }
    if len(predictions.probabilities) > 1:
        for name, probabilities in zip(classes, predictions.probabilities, strict=True):
            scored[f"probability_{name}"] = pl.Series(probabilities)
    warnings = _messages([*findings.warnings, *findings.imputed], rows)
    return {
        **{name: series.scatter(refused, None) for name, series in scored.items()},
        "error": _messages(findings.errors, rows),
        "warnings": warnings.scatter(refused, None),
    }


def _messages(findings: Sequence[Finding], rows: int) -> pl.Series:
    """Each row's messages. Rows that have the same ones share a string."""
    texts: list[str | None] = [None]
    codes = np.zeros(rows, dtype=np.intp)
    for finding in findings:
        before, among = np.unique(codes[finding.rows], return_inverse=True)
        codes[finding.rows] = len(texts) + among
        texts += [f"{texts[code] or ''} {finding.message}".lstrip() for code in before.tolist()]
    return pl.Series(texts, dtype=pl.String).gather(codes)


def _own_headers(table: Table, added: Sequence[str]) -> list[str | None]:
    """The added columns keep their names, so a user's column of the same name is renamed."""
    taken = {*table.columns, *added}
    renamed = {name: free_name(f"{name}_original", taken) for name in added}
    headers = (table.headers.get(name, name) for name in table.columns)
    return [renamed.get(header, header) or None for header in headers]


def _defused(series: pl.Series) -> pl.Series:
    """Text that a spreadsheet would run gets a leading apostrophe, which marks it as text."""
    if series.dtype != pl.String or not (risky := series.str.contains(_FORMULA)).any():
        return series
    risky = (risky & ~series.str.strip_chars(" ").str.contains(_NUMBER)).fill_null(False)
    return ("'" + series).zip_with(risky, series) if risky.any() else series
