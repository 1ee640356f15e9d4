"""How a model is to be fitted. `fit` and training check these options in the same way."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, NoReturn, get_args

from model_core.errors import InvalidInput

Kind = Literal["binary", "one_vs_all", "softmax"]
Solver = Literal["auto", "gradient_descent", "normalized_gradient_descent", "sgd"]
Firth = bool | Literal["flic"]

_CHOICES = {"kind": get_args(Kind), "solver": get_args(Solver)}


@dataclass(frozen=True)
class Method:
    """The arguments of `fit` of the same names."""

    kind: Kind = "binary"
    l2: float | Literal["auto"] = 0.0
    standardize: bool = False
    solver: Solver = "auto"
    learning_rate: float | None = None
    max_iterations: int | None = None
    tolerance: float | None = None
    firth: Firth = False
    seed: int = 0
    l1_ratio: float = 0.0

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                refuse(name, f"must be one of {', '.join(choices)}")
        if self.l2 != "auto" and not _is_non_negative(self.l2):
            refuse("l2", 'must be a finite number from 0 up, or "auto"')
        if (rate := self.learning_rate) is not None and not (_is_non_negative(rate) and rate):
            refuse("learning_rate", "must be a finite number above 0")
        if self.tolerance is not None and not _is_non_negative(self.tolerance):
            refuse("tolerance", "must be a finite number from 0 up")
        if (most := self.max_iterations) is not None and not (
            isinstance(most, Integral) and most > 0
        ):
            refuse("max_iterations", "must be a whole number from 1 up")
        if not (_is_non_negative(self.l1_ratio) and self.l1_ratio <= 1):
            refuse("l1_ratio", "must be a number from 0 to 1")
        if self.l1_ratio and (self.firth or self.solver != "auto"):
            refuse("l1_ratio", "needs the default solver, and cannot be used with `firth`")
        if self.firth not in (False, True, "flic"):
            refuse("firth", 'must be false, true or "flic"')
        if self.firth and (self.kind != "binary" or self.l2 != 0 or self.solver != "auto"):
            refuse("firth", "needs a binary model and the default solver, with no `lambda`")


def refuse(option: str, rule: str) -> NoReturn:
    raise InvalidInput.about(option, "invalid_option", f"`{option}` {rule}.")


def _is_non_negative(value: Any) -> bool:
    return isinstance(value, float | Real) and 0 <= float(value) < math.inf
