"""Parquet files."""

import os
import re
from datetime import timedelta
from functools import cache
from pathlib import Path
from zoneinfo import available_timezones

import numpy as np
import polars as pl
from polars.datatypes import DataTypeClass

from model_core.data.preview_records import Reading
from model_core.data.series import widened
from model_core.data.table import Table, check_size
from service.ingest.layout import build_table
from service.ingest.refusals import check_bytes, refusing_damage

# Otherwise polars panics at a time zone that is given as an offset, such as +05:30.
os.environ["POLARS_IGNORE_TIMEZONE_PARSE_ERROR"] = "1"
_OFFSET = re.compile(r"([+-])(\d\d):?(\d\d)")
_UUID = r"^(.{8})(.{4})(.{4})(.{4})(.{12})$"
_LONGEST_BYTES = 64
_time_zones = cache(available_timezones)  # it walks the disk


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
    return build_table(schema.names(), frame.get_columns(), numbers, Reading(format="parquet"))


def _plain(column: pl.Expr, dtype: pl.DataType | DataTypeClass, rows: int) -> pl.Expr:
    """The column as numbers, booleans or text. Lists and long bytes are left unread."""
    if isinstance(dtype, pl.BaseExtension):
        return _plain(column.ext.storage(), dtype.ext_storage(), rows)
    if dtype.is_nested() or dtype == pl.Object:
        return pl.repeat(None, rows, dtype=pl.String)
    if dtype == pl.Binary:
        digits = pl.when(column.bin.size() <= _LONGEST_BYTES).then(column).bin.encode("hex")
        return digits.str.replace(_UUID, "$1-$2-$3-$4-$5")
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        in_utc = column.to_physical().cast(pl.Datetime(dtype.time_unit))
        if not (offset := _OFFSET.fullmatch(dtype.time_zone)):
            is_known = dtype.time_zone in _time_zones()
            return column.cast(pl.String) if is_known else in_utc.cast(pl.String) + "Z"
        minutes = int(offset[1] + "1") * (60 * int(offset[2]) + int(offset[3]))
        return (in_utc + timedelta(minutes=minutes)).cast(pl.String) + dtype.time_zone
    if dtype == pl.Float32:
        return widened(column)
    if dtype == pl.Duration:
        return column.dt.to_string()
    return column if dtype.is_numeric() or dtype == pl.Boolean else column.cast(pl.String)
