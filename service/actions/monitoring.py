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
from model_core.scoring.drift import Drift, input_drift
from service.schemas.monitoring import Monitoring, Period, PeriodResults, VersionResults
from service.scoring.served import ServedModel
from service.store import monitoring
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
    versions: Sequence[tuple[ServedModel, bool]],
    period: Period,
    since: date | None,
    until: date | None,
) -> Monitoring:
    """`versions` pairs each version of one model with whether it is live."""
    days = ((since or _EPOCH) - _EPOCH).days, ((until or date.max) - _EPOCH).days
    with database.reading() as connection:
        results = [
            _version(connection, served, live, Window(served.name, served.version, *days), period)
            for served, live in versions
        ]
    return Monitoring(
        model=versions[0][0].name,
        period=period,
        versions=results,
        **_usage(sum(r.predictions for r in results), sum(r.outcomes for r in results)),
    )


def _version(
    connection: Connection, served: ServedModel, live: bool, window: Window, period: Period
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
    drift = _drift(connection, served, window)
    return VersionResults(
        **overall,
        version=served.version,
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


def _drift(connection: Connection, served: ServedModel, window: Window) -> list[Drift]:
    rows, counts = 0, served.bins.count(np.empty((len(served.model.inputs), 0)))
    for more_rows, more_counts in monitoring.input_counts_in(connection, window):
        rows += more_rows
        counts += more_counts
    return list(input_drift(served.model.inputs, rows, counts))
