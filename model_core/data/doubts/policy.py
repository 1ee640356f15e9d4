"""The one policy for doubtful values.

What is material and unmistakable is mended. What is material and open to two readings refuses the
table, with remedies. What is not material is left alone. Each is reported.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from model_core.arrays import Floats, Mask
from model_core.data import remedies
from model_core.data.column_roles import ColumnRoles
from model_core.data.columns import Column
from model_core.data.doubts.copies import copy_doubts
from model_core.data.doubts.counted_rows import counts_doubt
from model_core.data.doubts.doubt import Doubt
from model_core.data.doubts.follow_up import follow_up_doubt
from model_core.data.doubts.levels import codes_among_classes, codes_among_words, spelling_doubt
from model_core.data.doubts.materiality import (
    Adjuster,
    is_like_the_rest,
    moves_event_rate,
    moves_slope,
)
from model_core.data.doubts.numbers import code_doubt, column_tails, is_implausible, tail_doubt
from model_core.data.doubts.tails import Tail, Tally
from model_core.data.faults import some_rows
from model_core.errors import InvalidInput, Remedy
from model_core.model.record import Notice
from model_core.options import merged_options
from model_core.parallel import map_columns
from model_core.values.levels import level_key
from model_core.values.markers import UNKNOWNS


class Policy:
    def __init__(self, roles: ColumnRoles) -> None:
        self._roles = roles
        self._open: list[Doubt] = []
        self._mends: dict[str, dict[str, Any]] = {}  # by column, as options
        self._would_lose = np.zeros(len(roles.table.rows), dtype=bool)

    def apply(self) -> None:
        """Amend `roles`, and add to its notices and errors."""
        roles = self._roles
        if roles.target_column and not roles.accepts(roles.target_column.name):
            self._review_outcome(roles.target_column.name)
        for column in self._predictors("category"):
            self._review_levels(column.name)
        if roles.target and not self._is_counted(roles.target.classes):
            self._review_numbers(roles.target.classes)
        for doubt in self._open:
            roles.errors.append(self._refusal(doubt))

    def _predictors(self, kind: str) -> list[Column]:
        roles = self._roles
        return [c for c in roles.predictors if c.type == kind and not roles.accepts(c.name)]

    def _review_levels(self, name: str) -> None:
        """These change what the levels are, and so are always material."""
        for find in (spelling_doubt, codes_among_words):
            if (column := self._roles.column(name)) and (doubt := find(column)):
                self._decide(doubt)

    def _review_outcome(self, name: str) -> None:
        roles, positive = self._roles, self._roles.options.positive
        self._review_levels(name)
        events = set(map(level_key, positive if isinstance(positive, list) else [str(positive)]))
        for doubt in codes_among_classes(column) if (column := roles.column(name)) else ():
            codes = map(level_key, doubt.likely.options["inputs"][name]["missing_values"])
            if events.isdisjoint(codes) and (doubt.is_certain or not roles.options.kind):
                self._decide(doubt)
        if not ((column := roles.column(name)) and roles.target and roles.target.outcome.groups):
            return
        rows = dict(zip(column.levels, column.level_counts().tolist(), strict=True))
        unknown = [s for s in roles.target.outcome.groups[0] if level_key(s) in UNKNOWNS]
        count = sum(rows[str(level)] for level in unknown)
        others, events_seen = (int((roles.target.classes == y).sum()) for y in (0, 1))
        if 0 < count < others:
            doubt = code_doubt(name, unknown, count, is_certain=False)
            sign = doubt.sign.partition(", which")[0] + ", which would count as no event."
            doubt = replace(doubt, sign=sign, otherwise="Count them as no event")
            self._decide(doubt, moves_event_rate(events_seen, others - count, count))

    def _is_counted(self, classes: Floats) -> bool:
        """If so, nothing else can be judged until the rows are read as counts."""
        roles = self._roles
        doubt = None if roles.options.counts else counts_doubt(roles.predictors, classes)
        if doubt is None or roles.accepts(doubt.column):
            return False
        self._decide(doubt)
        return True

    def _review_numbers(self, classes: Floats) -> None:
        roles = self._roles
        for column in roles.predictors:
            if column.type == "number" and not roles.is_asked_for(column.name):
                doubt = follow_up_doubt(column, roles.target_name or "", classes)
                if doubt and doubt.is_certain:
                    roles.leave_out(column.name, "follow_up")
                elif doubt and not roles.accepts(column.name):
                    self._decide(doubt)
        columns = self._predictors("number")
        found = map_columns(
            lambda c: column_tails(c, roles.declaration(c.name)), columns, len(classes)
        )
        doubted = {c.name: tails for c, tails in zip(columns, found, strict=True) if tails[0]}
        usual = {c.name: c for c in roles.predictors if c.type != "category"}
        for name, (tails, _) in doubted.items():
            doubtful = np.isin(
                x := usual[name].values, np.concatenate([t.part.values for t in tails])
            )
            usual[name] = replace(usual[name], values=np.where(doubtful, np.nan, x))
        adjuster = Adjuster(list(usual.values())) if doubted else None
        for column in columns:
            if adjuster and column.name in doubted:
                adjusted = column.values - adjuster.explained(column.name)
                is_usual = ~np.isnan(usual[column.name].values)
                tails, body = doubted[column.name]
                for tail in tails:
                    rows = np.isin(column.values, tail.part.values)
                    x = np.where(rows | is_usual, adjusted, np.nan)
                    self._review_tail(column.name, tail, body, rows, x, classes)
        for doubt in copy_doubts([usual[c.name] for c in self._predictors("number")]):
            self._decide(doubt)

    def _review_tail(
        self, name: str, tail: Tail, body: Tally, rows: Mask, x: Floats, classes: Floats
    ) -> None:
        """`x` is the column as it bears on the outcome, without its other doubtful values."""
        roles, options, doubt = self._roles, self._roles.options, tail_doubt(name, tail, body)
        if body.is_yes_no() and not (tail.is_certain or is_like_the_rest(rows, classes)):
            return  # the end of a scale such as -1, 0, 1
        # In a yes/no column, under a penalty or in a curve, a value moves more than one slope.
        is_plain = not (options.l2 or options.terms or options.splines or options.degree > 1)
        is_material = (tail.is_certain and (body.is_yes_no() or not is_plain)) or moves_slope(
            x, rows, classes, roles.table.weights, is_certain=tail.is_certain
        )
        if tail.kind == "far":
            where = some_rows(np.unique(roles.table.rows[rows]), in_file=roles.table.from_file)
            doubt = replace(doubt, sign=f"{doubt.sign} See {where}.")
        if is_implausible(tail, body):
            roles.implausible[name] = rows | roles.implausible.get(name, False)
        if is_material:
            self._would_lose |= rows
        if is_material and tail.is_certain and tail.kind == "far":
            roles.set_aside[name] = rows | roles.set_aside.get(name, False)
            self._report_mend(doubt, "Those rows were set aside.")
        else:
            self._decide(doubt, is_material)

    def _decide(self, doubt: Doubt, is_material: bool = True) -> None:
        roles, name = self._roles, doubt.column
        if not is_material:
            message = f"`{name}` {doubt.sign} It hardly moves the model, so it was left as it is."
            both = (doubt.likely, self._as_it_is(doubt))
            roles.notices.append(
                Notice(code=doubt.code, message=message, columns=[name], remedies=both)
            )
        elif not doubt.is_certain:
            self._open.append(doubt)
        elif declared := doubt.likely.options.get("inputs", {}).get(name):
            roles.declare(name, declared)
            done = "They were merged." if "merge" in declared else "They were read as missing."
            self._report_mend(doubt, done)
        else:
            roles.leave_out(name, "copy")
            self._report_mend(doubt, "It was left out.")

    def _report_mend(self, doubt: Doubt, done: str) -> None:
        name = doubt.column
        self._roles.notices.append(
            Notice(
                code="mended",
                message=f"`{name}` {doubt.sign} {done}",
                columns=[name],
                remedies=[self._as_it_is(doubt)],
            )
        )
        self._mends[name] = merged_options(self._mends.get(name, {}), doubt.likely.options)

    def _as_it_is(self, doubt: Doubt) -> Remedy:
        """`accept` ends all mending of a column, so the mends made so far go with it as options."""
        remedy = remedies.accept(doubt.column, doubt.otherwise)
        return replace(
            remedy, options=merged_options(remedy.options, self._mends.get(doubt.column, {}))
        )

    def _refusal(self, doubt: Doubt) -> InvalidInput:
        likely, lost = doubt.likely, self._would_lose.copy()
        for column in self._roles.predictors:
            lost |= np.isnan(column.values)
        if (
            "inputs" in likely.options
            and self._roles.options.missing == "drop"
            and lost.mean() > 0.5
        ):
            likely = Remedy(
                f"{likely.label}; fill the gaps in", likely.options | remedies.IMPUTE.options
            )
        message = f"`{doubt.column}` {doubt.sign} The model depends on how this is read: say which."
        return InvalidInput.about(
            doubt.column, "doubtful_data", message, likely, self._as_it_is(doubt)
        )
