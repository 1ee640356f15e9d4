"""The one policy for doubtful values.

What is material and unmistakable is mended. What is material and open to two readings refuses the
table, with remedies. What is not material is left alone. Each is reported.
"""

from functools import reduce
from itertools import chain
from typing import Any

import numpy as np

from model_core.arrays import Mask
from model_core.data import remedies
from model_core.data.column_roles import ColumnRoles
from model_core.data.doubts.doubt import Doubt
from model_core.errors import InvalidInput, Remedy
from model_core.model.record import Notice
from model_core.options import merged_options


class Policy:
    def __init__(self, roles: ColumnRoles) -> None:
        self._roles = roles
        self._open: list[Doubt] = []
        self._mends: dict[str, dict[str, Any]] = {}  # by column, as options

    def decide(self, doubt: Doubt, *, is_material: bool = True) -> None:
        if not is_material:
            self.mention(doubt, "It hardly moves the model, so it was left as it is.")
        elif doubt.is_certain:
            self._report(doubt, "mended", self._mend(doubt))
            earlier = self._mends.get(doubt.column, {})
            self._mends[doubt.column] = merged_options(earlier, doubt.likely.options)
        else:
            self._open.append(doubt)

    def mention(self, doubt: Doubt, remark: str) -> None:
        code = "suspected_slip" if doubt.is_slip else "suspected_missing_code"
        self._report(doubt, code, remark, doubt.likely)

    def refusals(self) -> list[InvalidInput]:
        """One for each doubt that is still open."""
        if not self._open:
            return []
        as_it_is = self._loses_too_much([])
        as_likely = self._loses_too_much([d.rows for d in self._open if d.rows is not None])
        return [
            InvalidInput.about(
                doubt.column,
                "doubtful_data",
                f"`{doubt.column}` {doubt.sign} The model depends on how this is read.",
                _imputing(doubt.likely) if as_likely else doubt.likely,
                _imputing(self._as_it_is(doubt)) if as_it_is else self._as_it_is(doubt),
            )
            for doubt in self._open
        ]

    def _mend(self, doubt: Doubt) -> str:
        """Returns what was done."""
        roles, name = self._roles, doubt.column
        if doubt.is_slip and doubt.rows is not None:  # a declared limit would narrow the range
            roles.set_aside[name] = doubt.rows | roles.set_aside.get(name, False)
            return "Those rows were set aside."
        if not doubt.declared:
            roles.leave_out(name, "copy")
            return "It was left out."
        roles.declare(name, doubt.declared)
        return "They were merged." if "merge" in doubt.declared else "They were read as missing."

    def _report(self, doubt: Doubt, code: str, outcome: str, *choices: Remedy) -> None:
        message = f"`{doubt.column}` {doubt.sign} {outcome}"
        choices += (self._as_it_is(doubt),)
        notice = Notice(code=code, message=message, columns=[doubt.column], remedies=choices)
        self._roles.notices.append(notice)

    def _as_it_is(self, doubt: Doubt) -> Remedy:
        """`accept` ends all mending of a column, so the mends made so far go with it as options."""
        accepted = remedies.accept(doubt.column, doubt.otherwise)
        options = merged_options(accepted.options, self._mends.get(doubt.column, {}))
        return Remedy(accepted.label, options)

    def _loses_too_much(self, doubted: list[Mask]) -> bool:
        """Whether dropping these rows and the incomplete ones would be refused in its turn."""
        roles = self._roles
        if roles.options.missing != "drop" or (classes := roles.classes) is None:
            return False
        gaps = (np.isnan(column.values) for column in roles.predictors)
        known = ~np.isnan(classes)
        lost = reduce(np.logical_or, chain(gaps, roles.set_aside.values(), doubted), ~known)
        has_every_class = len(np.unique(classes[~lost])) == len(np.unique(classes[known]))
        return bool(lost[known].mean() > 0.5) or not has_every_class


def _imputing(remedy: Remedy) -> Remedy:
    return Remedy(f"{remedy.label}; fill the gaps in", remedy.options | remedies.IMPUTE.options)
