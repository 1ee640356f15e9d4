"""Counts of the inputs seen in use, by training bin and day. Saved once a second."""

import asyncio
import time
from dataclasses import dataclass, field
from secrets import token_hex

import numpy as np
import orjson

from model_core.arrays import Floats, Ints
from service.scoring.served import ServedModel
from service.store import monitoring
from service.store.database import Database
from service.store.predictions import day_of

_MOST_UNCOUNTED = 64


@dataclass
class _Count:
    served: ServedModel
    day: int
    writer: str = field(default_factory=lambda: token_hex(8))
    rows: int = 0
    saved_rows: int = 0
    bins: Ints | int = 0
    uncounted: list[Floats] = field(default_factory=list)  # binned in batches, which is cheaper

    def add(self, rows: int, bins: Ints) -> None:
        self.rows += rows
        self.bins = bins + self.bins

    def catch_up(self) -> None:
        if self.uncounted:
            values, self.uncounted = np.hstack(self.uncounted), []
            self.add(values.shape[1], self.served.bins.count(values))


class Tally:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._counts: dict[tuple[str, int, int], _Count] = {}
        self._saving = asyncio.Lock()

    def add_values(self, served: ServedModel, values: Floats) -> None:
        count = self._today(served)
        count.uncounted.append(values)
        if len(count.uncounted) > _MOST_UNCOUNTED:
            count.catch_up()

    def add_counts(self, served: ServedModel, rows: int, bins: Ints) -> None:
        self._today(served).add(rows, bins)

    async def save(self) -> None:
        async with self._saving:
            changed = []
            for key, count in list(self._counts.items()):
                count.catch_up()
                if count.rows > count.saved_rows:
                    changed.append((count, count.rows))
                elif count.day < day_of(time.time()):
                    del self._counts[key]
            if rows := [_as_row(count) for count, _ in changed]:
                await asyncio.to_thread(self._database.write, monitoring.save_input_counts, rows)
            for count, saved in changed:
                count.saved_rows = saved

    def _today(self, served: ServedModel) -> _Count:
        day = day_of(time.time())
        if (key := (served.name, served.version, day)) not in self._counts:
            self._counts[key] = _Count(served, day)
        return self._counts[key]


def _as_row(count: _Count) -> tuple[object, ...]:
    counts = orjson.dumps(np.asarray(count.bins).tolist()).decode()
    return count.served.name, count.served.version, count.day, count.writer, count.rows, counts
