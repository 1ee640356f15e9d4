"""A term as data: a small tree of arithmetic over the inputs."""

from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from model_core.arrays import Floats
from model_core.model.record import Record

FUNCTIONS: dict[str, np.ufunc] = {
    "sqrt": np.sqrt,
    "log": np.log,
    "ln": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "abs": np.absolute,
    "min": np.minimum,
    "max": np.maximum,
}
OPERATIONS = FUNCTIONS | {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "step": np.heaviside,  # 0 below zero, 1 above it, and its second argument at zero
}
# An explanation tries every subset of a term's inputs.
MAX_INPUTS_PER_TERM = 10


class Constant(Record):
    node: Literal["constant"] = "constant"
    value: float


class Value(Record):
    """A number as it is, or a boolean as 0 or 1."""

    node: Literal["value"] = "value"
    input: str


class Indicator(Record):
    """1 where the input is at this position among its levels, else 0."""

    node: Literal["indicator"] = "indicator"
    input: str
    position: int = Field(ge=0)


class SplineBasis(Record):
    """The non-linear basis function of a restricted cubic spline that starts at knot `start`."""

    node: Literal["spline"] = "spline"
    input: str
    knots: tuple[float, ...]
    start: int = Field(ge=0)

    @model_validator(mode="after")
    def _knots_fit(self) -> Self:
        if self.start >= len(self.knots) - 2 or any(a >= b for a, b in pairwise(self.knots)):
            raise ValueError("knots must rise, and two must follow the starting one")
        return self

    def at(self, x: Floats) -> Floats:
        first, own, (before, last) = self.knots[0], self.knots[self.start], self.knots[-2:]
        width = last - first

        def cube(knot: float) -> Floats:
            beyond: Floats = np.maximum(x - knot, 0) / width
            return beyond * beyond * beyond

        # The last two knots cancel the cubic and square parts, which leaves a straight tail.
        tail = (cube(last) * (before - own) - cube(before) * (last - own)) / (last - before)
        return (cube(own) + tail) * width


class Operation(Record):
    node: Literal["operation"] = "operation"
    operator: str
    arguments: tuple[Expression, ...]

    @model_validator(mode="after")
    def _is_known(self) -> Self:
        if self.operator not in OPERATIONS or OPERATIONS[self.operator].nin != len(self.arguments):
            raise ValueError("unknown operator, or the wrong number of arguments")
        return self


Leaf = Value | Indicator | SplineBasis
Expression = Annotated[Constant | Leaf | Operation, Field(discriminator="node")]


class Term(Record):
    name: str
    expression: Expression

    def inputs(self) -> list[str]:
        return list(dict.fromkeys(leaf.input for leaf in leaves(self.expression)))


def operation(operator: str, *arguments: Expression) -> Operation:
    return Operation(operator=operator, arguments=arguments)


def leaves(expression: Expression) -> Iterator[Leaf]:
    if isinstance(expression, Operation):
        for argument in expression.arguments:
            yield from leaves(argument)
    elif not isinstance(expression, Constant):
        yield expression


def compile_expression(expression: Expression, rows: Mapping[str, int]) -> Callable[[Floats], Any]:
    """A function from a value matrix to the expression's values; `rows` locates each input."""
    if isinstance(expression, Constant):
        return lambda _: expression.value
    if isinstance(expression, Operation):
        apply = OPERATIONS[expression.operator]
        parts = [compile_expression(argument, rows) for argument in expression.arguments]
        return lambda values: apply(*[part(values) for part in parts])
    row = rows[expression.input]
    if isinstance(expression, Indicator):
        return lambda values: (values[row] == expression.position).astype(np.float64)
    if isinstance(expression, SplineBasis):
        return lambda values: expression.at(values[row])
    return lambda values: values[row]
