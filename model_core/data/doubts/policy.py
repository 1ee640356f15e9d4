"""The one policy for doubtful values.

What is material and unmistakable is mended. What is material and open to two readings refuses the
table, with remedies. What is not material is left alone. Each is reported.
"""

from typing import Any

import numpy as np

from model_core.data import remedies
from model_core.data.column_roles import ColumnRoles
from model_core.data.doubts.doubt import Doubt
from model_core.errors import InvalidInput, Remedy
from model_core.model.record import Notice
from model_core.options import merged_options

_HEAVY_LOSS = 0.45  # of the rows; training refuses to drop over half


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
        must_impute = bool(self._open) and self._would_lose_most_rows()
        errors = []
        for doubt in self._open:
            likely = doubt.likely
            if must_impute and "missing_values" in doubt.declared:
                options = likely.options | remedies.IMPUTE.options
                likely = Remedy(f"{likely.label}; fill the gaps in", options)
            message = f"`{doubt.column}` {doubt.sign} The model depends on how this is read."
            choices = (likely, self._as_it_is(doubt))
            errors.append(InvalidInput.about(doubt.column, "doubtful_data", message, *choices))
        return errors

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

    def _would_lose_most_rows(self) -> bool:
        roles = self._roles
        if roles.options.missing != "drop" or not (outcome := roles.target_column):
            return False
        lost = np.zeros(len(roles.table.rows), dtype=bool)
        for rows in (*roles.set_aside.values(), *(doubt.rows for doubt in self._open)):
            lost |= False if rows is None else rows
        for column in roles.predictors:
            lost |= np.isnan(column.values)
        return bool(lost[~np.isnan(outcome.values)].mean() > _HEAVY_LOSS)
