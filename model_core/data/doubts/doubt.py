"""What a check has seen, before the policy decides what to do about it."""

from dataclasses import dataclass
from typing import Any

from model_core.arrays import Mask
from model_core.errors import Remedy


@dataclass(frozen=True)
class Doubt:
    column: str
    sign: str  # what was seen, to follow the column's name
    likely: Remedy
    otherwise: str  # the other reading, under which the column is taken as it is
    is_certain: bool = False
    rows: Mask | None = None  # those that the likely reading would leave without a value

    @property
    def declared(self) -> dict[str, Any]:
        """What the likely reading says of the column's values, if it keeps the column."""
        return dict(self.likely.options.get("inputs", {}).get(self.column, {}))

    @property
    def is_slip(self) -> bool:
        return not {"min", "max"}.isdisjoint(self.declared)
