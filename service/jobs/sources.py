"""An upload as a table: a file in any format, or a JSON body with `rows` or `columns`."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from service.ingest.format_options import FormatOptions
from service.ingest.json_body import options_and_table

if TYPE_CHECKING:
    from model_core.data.table import Table


@dataclass(frozen=True)
class Source:
    path: Path
    is_file: bool

    def table(self, options: FormatOptions, categories: Collection[str]) -> Table:
        """Only in a worker: the web process never imports polars."""
        from model_core.data.table import Table
        from service.ingest.reader import read_table

        if self.is_file:
            return read_table(self.path, options, categories)
        return Table.of(options_and_table(self.path.read_bytes())[1])
