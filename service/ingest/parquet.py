"""Parquet files."""

from pathlib import Path

import numpy as np
import polars as pl

from model_core.data.preview_records import Reading
from model_core.data.series import widened
from model_core.data.table import Table, check_size
from service.ingest.layout import build_table
from service.ingest.refusals import check_bytes, refusing_damage


def read_parquet(path: Path) -> Table:
    with refusing_damage("Parquet file"):
        source = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        schema = source.collect_schema()
        rows = source.select(pl.len()).collect().item()  # from the footer alone
        check_size(rows, len(schema), "file")
        plain = source.select(
            _plain(pl.nth(position), dtype, rows).alias(str(position))
            for position, dtype in enumerate(schema.dtypes())
        )
        batches, size = [plain.clear().collect()], 0
        for batch in plain.collect_batches(chunk_size=50_000):
            texts = (series for series in batch if series.dtype == pl.String)
            size += sum(int(series.str.len_bytes().cast(pl.Int64).sum()) for series in texts)
            check_bytes(size)
            batches.append(batch)
        frame = pl.concat(batches)
    # The names are row 1 when the table is shown as a sheet.
    numbers = np.arange(frame.height) + 2
    return build_table(
        schema.names(), frame.get_columns(), numbers, reading=Reading(format="parquet")
    )


def _plain(column: pl.Expr, dtype: pl.DataType, rows: int) -> pl.Expr:
    """The column as numbers, booleans or text. Lists and bytes are left unread."""
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        return pl.repeat(None, rows, dtype=pl.String)
    if dtype == pl.Float32:
        return widened(column)
    if dtype == pl.Duration:
        return column.dt.to_string()
    return column if dtype.is_numeric() or dtype == pl.Boolean else column.cast(pl.String)
