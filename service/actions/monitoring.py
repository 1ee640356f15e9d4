"""Volume, performance and drift of a model in use, by version and period."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import groupby
from typing import Any

import numpy as np
from sqlalchemy import Connection

from model_core.arrays import Floats, Mask
from model_core.metrics.assessment import ENOUGH_EVENTS, binary_performance
from model_core.model.evidence import Performance
from model_core.model.inputs import Input
from model_core.scoring.drift import BinCounter, Drift, input_drift
from service.actions.registry import versions_of
from service.schemas.monitoring import Monitoring, Period, PeriodResults, VersionResults
from service.store import models, monitoring
from service.store.database import Database
from service.store.monitoring import Window

_EPOCH = date(1970, 1, 1)
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
# With fewer outcomes than this, even the intervals are not to be trusted.
_FEWEST_TO_JUDGE = 20
# Two figures are tested, again and again, so 95% limits would often raise a false alarm.
_Z_99 = 2.576
_NEGLIGIBLE = 0.1


def monitor(
    database: Database,
    name: str,
    version: int | None,
    period: Period,
    since: date | None,
    until: date | None,
) -> str:
    """`Monitoring`, as JSON."""
    days = ((since or _EPOCH) - _EPOCH).days, ((until or date.max) - _EPOCH).days
    results = []
    for found in versions_of(database, name, version):
        inputs, window = models.load(database, found).inputs, Window(name, found.version, *days)
        results.append(database.patient().read(_version, inputs, found.live, window, period))
    usage = _usage(sum(r.predictions for r in results), sum(r.outcomes for r in results))
    return Monitoring(model=name, period=period, versions=results, **usage).model_dump_json()


def _version(
    connection: Connection, inputs: Sequence[Input], live: bool, window: Window, period: Period
) -> VersionResults:
    volume = monitoring.volume_by_day(connection, window)
    periods = []
    risks, events = [np.empty(0)], [np.empty(0, dtype=bool)]
    for start, group in groupby(sorted(volume), lambda day: _period_start(day, period)):
        days = list(group)
        part = replace(window, first_day=days[0], last_day=days[-1])
        without = monitoring.probabilities_with_outcome(connection, part, happened=False)
        with_event = monitoring.probabilities_with_outcome(connection, part, happened=True)
        risks.append(np.array(without + with_event))
        events.append(np.arange(len(risks[-1])) >= len(without))
        predictions = sum(volume[day] for day in days)
        periods.append(PeriodResults(start=start, **_results(predictions, risks[-1], events[-1])))
    overall = (
        dict(periods[0])
        if len(periods) == 1
        else _results(sum(volume.values()), np.concatenate(risks), np.concatenate(events))
    )
    drift = _drift(connection, inputs, window)
    return VersionResults(
        **overall,
        version=window.version,
        live=live,
        periods=periods,
        drift=drift,
        drifted=[found.input for found in drift if found.status == "drifted"],
    )


def _period_start(day: int, period: Period) -> date:
    when = _EPOCH + timedelta(day)
    if period in _MONTHS:
        return date(when.year, when.month - (when.month - 1) % _MONTHS[period], 1)
    return when - timedelta(when.weekday() if period == "week" else 0)


def _usage(predictions: int, outcomes: int) -> dict[str, Any]:
    share = 1 - outcomes / predictions if predictions else None
    return {"predictions": predictions, "outcomes": outcomes, "share_without_outcome": share}


def _results(predictions: int, risks: Floats, happened: Mask) -> dict[str, Any]:
    events = int(happened.sum())
    others = len(happened) - events
    performance = binary_performance(risks, happened) if len(risks) else None
    enough = min(events, others) >= ENOUGH_EVENTS
    faults = _calibration_faults(performance) if len(risks) >= _FEWEST_TO_JUDGE else []
    notes = [f"Calibration is poor: {' and '.join(faults)}. Consider recalibrating."] * bool(faults)
    if not enough:
        notes.append(
            f"Too few outcomes to judge precisely: {events:,} events and {others:,} non-events, "
            f"where about {ENOUGH_EVENTS} of each are needed."
        )
    return _usage(predictions, len(risks)) | {
        "performance": performance,
        "enough_outcomes": enough,
        "calibration": "poor" if faults else "no_evidence_against" if enough else "unknown",
        "note": " ".join(notes) or "The outcomes show no fault in calibration.",
    }


def _calibration_faults(performance: Performance | None) -> list[str]:
    if performance is None:
        return []
    p = performance
    checks = [
        (p.calibration_intercept, p.calibration_intercept_se, 0, "too low", "too high"),
        (p.calibration_slope, p.calibration_slope_se, 1, "too moderate", "too extreme"),
    ]
    return [
        f"risks are {above if found > ideal else below}"
        for found, error, ideal, above, below in checks
        if found is not None and error and abs(found - ideal) > max(_Z_99 * error, _NEGLIGIBLE)
    ]


def _drift(connection: Connection, inputs: Sequence[Input], window: Window) -> list[Drift]:
    rows, counts = 0, BinCounter(inputs).count(np.empty((len(inputs), 0)))
    for more_rows, more_counts in monitoring.input_counts_in(connection, window):
        rows += more_rows
        counts += more_counts
    return list(input_drift(inputs, rows, counts))
