"""Evidence for readers who may not see the data: a count under five could single a patient out."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from model_core.arrays import Ints, Mask
from model_core.model.evidence import (
    SMALLEST_GROUP,
    Assessment,
    Characteristic,
    Evaluation,
    Performance,
    RowFlow,
    Subgroups,
)
from model_core.model.model import Model
from model_core.model.record import Notice, Record

# What follows a number tells a count from a value or a row's place. `Quoted names` are passed over.
_SMALL_COUNT = re.compile(r"`[^`]*`|(?<![\w.,])([1-4])(?= (?:rows?|patients?|with|of|missing)\b)")


class Concealer:
    """Puts `mark` for each small count, and None for any other that would give one away."""

    def __init__(self, mark: str | None = None) -> None:
        self._mark = mark

    def model(self, model: Model) -> Model:
        evidence, data = model.evidence, model.data and self._flow(model.data)
        validation, size = evidence.validation, evidence.sample_size
        if validation:
            validation = _with(
                validation,
                apparent=self._assessment(validation.apparent),
                apparent_subgroups=self._subgroups(validation.apparent_subgroups),
                by=validation.by
                and _with(validation.by, levels=self._groups(validation.by.levels)),
            )
        if size and data and model.data and _outcomes(data) != _outcomes(model.data):
            size = _with(size, prevalence=None, assumptions="")
        baseline = self._baseline(evidence.baseline)
        evidence = _with(evidence, validation=validation, sample_size=size, baseline=baseline)
        return _with(model, data=data, evidence=evidence, notices=_notices(model.notices))

    def evaluation[Evaluated: Evaluation](self, evaluation: Evaluated) -> Evaluated:
        return _with(
            self._assessment(evaluation),
            data=self._flow(evaluation.data),
            subgroups=self._subgroups(evaluation.subgroups),
            baseline=self._baseline(evaluation.baseline),
            notices=_notices(evaluation.notices),
        )

    def _flow(self, flow: RowFlow) -> RowFlow:
        (classes,) = self._table([[count or 0 for count in flow.class_counts.values()]])
        return _with(
            flow,
            events=classes[1] if len(classes) == 2 else self._count(flow.events),
            **{
                part: self._count(getattr(flow, part))
                for part in ("patients", "patients_with_event", "censored")
            },
            class_counts=dict(zip(flow.class_counts, classes, strict=True)),
            **{
                part: {name: self._count(count) for name, count in getattr(flow, part).items()}
                for part in ("dropped", "missing", "imputed")
            },
        )

    def _assessment[Measured: Assessment](self, found: Measured) -> Measured:
        (events,) = self._table([[own.events or 0 for own in found.per_class.values()]])
        return _with(
            self._groups({"": found})[""],
            confusion_matrix=tuple(tuple(map(self._count, row)) for row in found.confusion_matrix),
            per_class={
                name: self._with_events(own, count)
                for (name, own), count in zip(found.per_class.items(), events, strict=True)
            },
        )

    def _subgroups(self, subgroups: Subgroups) -> Subgroups:
        return {column: self._groups(levels) for column, levels in subgroups.items()}

    def _groups[Group: Performance](self, groups: Mapping[str, Group]) -> dict[str, Group]:
        sizes = np.array([group.n or 0 for group in groups.values()])
        events = np.array([group.events or 0 for group in groups.values()])
        shown_sizes, _, shown_events = self._table([sizes, sizes - events, events])
        return {
            name: _with(
                self._with_events(group, count), n=size, patients=self._count(group.patients)
            )
            for (name, group), size, count in zip(
                groups.items(), shown_sizes, shown_events, strict=True
            )
        }

    def _with_events[Group: Performance](self, group: Group, shown: int | str | None) -> Group:
        if group.events in (None, shown):
            return group
        return _with(group, events=shown, event_share=None)

    def _baseline(self, table: Mapping[str, Characteristic]) -> dict[str, Characteristic]:
        return {name: self._characteristic(row) for name, row in table.items()}

    def _characteristic(self, row: Characteristic) -> Characteristic:
        parts = [row.overall, *row.by_class.values()]
        levels = max(len(part.counts) for part in parts)
        counts = [([count or 0 for count in part.counts] + [0] * levels)[:levels] for part in parts]
        overall, *by_class = (
            _with(part, counts=tuple(shown[: len(part.counts)]))
            for part, shown in zip(parts, self._table(counts), strict=True)
        )
        return _with(row, overall=overall, by_class=dict(zip(row.by_class, by_class, strict=True)))

    def _count(self, count: int | None) -> int | str | None:
        return self._mark if count and count < SMALLEST_GROUP else count

    def _table(self, table: ArrayLike) -> list[list[int | str | None]]:
        """Complementary suppression, where the sum of each row and column may be known."""
        counts = np.asarray(table, dtype=np.int64)
        small = (counts > 0) & (counts < SMALLEST_GROUP)
        hidden = small.copy()
        lines = [*zip(counts, hidden, strict=True), *zip(counts.T, hidden.T, strict=True)]
        while exposed := [line for line in lines if _is_exposed(*line)]:
            for own, mask in exposed:
                if _is_exposed(own, mask):  # the least count goes, but a zero hides little
                    mask[np.lexsort((own, own == 0, mask))[0]] = True
        shown = counts.astype(object)
        shown[hidden], shown[small] = None, self._mark
        return list(shown.tolist())


def _outcomes(flow: RowFlow) -> object:
    return flow.class_counts, flow.patients_with_event


def _is_exposed(counts: Ints, hidden: Mask) -> bool:
    """Whether the line's sum would tell what is hidden, and there is more to hide."""
    is_telling = hidden.sum() == 1 or 0 < counts[hidden].sum() < SMALLEST_GROUP
    return bool(is_telling and not hidden.all())


def _notices(notices: tuple[Notice, ...]) -> tuple[Notice, ...]:
    """Remedies are for whoever holds the data, and their limits are drawn from it."""

    def blurred(found: re.Match[str]) -> str:
        under = "under" if found.start() else "Under"
        return f"{under} {SMALLEST_GROUP}" if found[1] else found[0]

    return tuple(
        _with(notice, message=_SMALL_COUNT.sub(blurred, notice.message), remedies=())
        for notice in notices
    )


def _with[R: Record](record: R, **changes: Any) -> R:
    return record.model_copy(update=changes)
