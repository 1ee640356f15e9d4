"""What a check has seen, before the policy decides what to do about it."""

from dataclasses import dataclass

from model_core.errors import Remedy


@dataclass(frozen=True)
class Doubt:
    column: str
    sign: str  # what was seen, to follow the column's name
    likely: Remedy
    otherwise: str  # the other reading, under which the column is taken as it is
    is_certain: bool = False
    code: str = "suspected_missing_code"  # of the notice, if it is left alone
