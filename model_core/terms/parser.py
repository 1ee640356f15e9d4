"""Reads a term such as `log(chol / 100)` or `diabetes * pain=typical`. Nothing is evaluated."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from math import isfinite, prod

from model_core.errors import InvalidInput, Problem
from model_core.limits import MAX_TERMS
from model_core.model.expressions import (
    FUNCTIONS,
    MAX_INPUTS_PER_TERM,
    Constant,
    Expression,
    Indicator,
    Term,
    Value,
    operation,
)
from model_core.model.inputs import Input
from model_core.values.names import Names, did_you_mean, listing, loose_pattern
from model_core.values.numbers import UNSIGNED

MAX_TOKENS = 80
_COMPARISONS = ("<", "<=", ">", ">=")

Token = str | Expression


class _Unparsable(Exception):
    pass


class TermParser:
    def __init__(self, inputs: Sequence[Input]) -> None:
        self._inputs = {spec.name: spec for spec in inputs}
        self._names = Names(self._inputs)
        longest_first = sorted(self._inputs, key=len, reverse=True)
        # A column whose name reads as a number has to be written in backticks.
        bare = _any_of(name for name in longest_first if not re.fullmatch(UNSIGNED, name))
        self._token = re.compile(
            rf"\s*(?:`(?P<quoted>{_any_of(longest_first)})`|(?P<bare>{bare})(?!\w|\s*\()"
            rf"|(?P<function>{'|'.join(FUNCTIONS)})(?=\s*\()"
            rf"|(?P<number>{UNSIGNED})|(?P<symbol>\*\*|[<>]=?|[-+*/^(),]))"
        )

    def parse(self, text: str, field: str, index: int | None = None) -> list[Term]:
        """One term, or one per level where a category is named without a level."""
        try:
            return list(self._expand(text.strip()))
        except _Unparsable as error:
            problem = Problem(field, str(error), index)
            raise InvalidInput(
                "invalid_term", f"A term cannot be read. {error}", [problem]
            ) from None

    def _expand(self, text: str) -> Iterator[Term]:
        pieces = self._pieces(text)
        categories = list(dict.fromkeys(t.name for _, t in pieces if isinstance(t, Input)))
        choices = [level_terms(self._inputs[name]) for name in categories]
        if prod(map(len, choices)) > MAX_TERMS:
            raise _Unparsable(f"Its categories make more than {MAX_TERMS:,} terms.")
        for chosen in product(*choices):
            levels = dict(zip(categories, chosen, strict=True))
            name = "".join(
                _with_level(source, t, levels[t.name]) if isinstance(t, Input) else source
                for source, t in pieces
            )
            tokens = [levels[t.name].expression if isinstance(t, Input) else t for _, t in pieces]
            term = Term(name=name, expression=_Grammar(tokens).whole())
            if not 1 <= len(term.inputs()) <= MAX_INPUTS_PER_TERM:
                raise _Unparsable(f"It must use 1 to {MAX_INPUTS_PER_TERM} of the predictors.")
            yield term

    def _pieces(self, text: str) -> list[tuple[str, Token | Input]]:
        """Each stretch of the text with its meaning; an `Input` stands for each of its levels."""
        pieces: list[tuple[str, Token | Input]] = []
        start = 0
        while start < len(text):
            if len(pieces) == MAX_TOKENS:
                raise _Unparsable(f"It may have at most {MAX_TOKENS} parts.")
            if not (match := self._token.match(text, start)):
                word = re.split(r"[-+*/^(),<>]", text[start:], maxsplit=1)[0]
                raise _Unparsable(
                    f"At character {start + 1} it needs a predictor's name, a number, one of "
                    f"+ - * / ^ < <= > >= ( ), or a function: {listing(list(FUNCTIONS))}. "
                    "A column that is left out of the model is not a predictor."
                    + did_you_mean(word, self._inputs)
                )
            token: Token | Input
            end = match.end()
            if typed := match["quoted"] or match["bare"]:
                if (name := self._names.find(typed)) is None:
                    raise _Unparsable("A name in it fits several predictors. Write it exactly.")
                token, end = self._input(self._inputs[name], text, end)
            elif match["number"]:
                if not isfinite(number := float(match["number"])):
                    raise _Unparsable("One of its numbers is too large.")
                token = Constant(value=number)
            else:
                token = match["function"] or match["symbol"].replace("**", "^")
            pieces.append((text[start:end], token))
            start = end
        return pieces

    @staticmethod
    def _input(spec: Input, text: str, end: int) -> tuple[Token | Input, int]:
        if not (equals := re.compile(r"\s*=\s*").match(text, end)) or not spec.levels:
            return (spec if spec.type == "category" else Value(input=spec.name)), end
        longest_first = sorted(enumerate(spec.levels), key=lambda pair: -len(pair[1]))
        for position, level in longest_first:
            pattern = re.compile(rf"{re.escape(level)}(?!\w)", re.IGNORECASE)
            if found := pattern.match(text, equals.end()):
                return Indicator(input=spec.name, position=position), found.end()
        raise _Unparsable(f"The levels of `{spec.name}` are {listing(spec.levels)}.")


def level_terms(spec: Input) -> list[Term]:
    """One indicator for each level but the reference."""
    reference = spec.reference_position()
    return [
        Term(name=f"{spec.name}={level}", expression=Indicator(input=spec.name, position=position))
        for position, level in enumerate(spec.levels)
        if position != reference
    ]


def _with_level(typed: str, spec: Input, level: Term) -> str:
    """A category as it was typed, followed by `=level`."""
    name = typed.removesuffix("`")
    return name + level.name.removeprefix(spec.name) + typed[len(name) :]


def _any_of(names: Iterable[str]) -> str:
    return "|".join(map(loose_pattern, names)) or "(?!)"


class _Grammar:
    """Recursive descent, with the precedence of ordinary algebra."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self._rest = list(reversed(tokens))

    def whole(self) -> Expression:
        expression = self._comparison()
        if self._rest:
            raise _Unparsable("It has an unmatched bracket, or two parts with no operator between.")
        return expression

    def _take(self, *symbols: str) -> str | None:
        if self._rest and isinstance(token := self._rest[-1], str) and token in symbols:
            self._rest.pop()
            return token
        return None

    def _comparison(self) -> Expression:
        """1 where it holds, else 0. As a step, it stays undefined where either side is."""
        left = self._sum()
        if not (sign := self._take(*_COMPARISONS)):
            return left
        right = self._sum()
        if self._take(*_COMPARISONS):
            raise _Unparsable("Write a band as a product, such as `(age >= 65) * (age < 75)`.")
        excess = operation("-", left, right) if ">" in sign else operation("-", right, left)
        return operation("step", excess, Constant(value=int("=" in sign)))

    def _sum(self) -> Expression:
        left = self._product()
        while operator := self._take("+", "-"):
            left = operation(operator, left, self._product())
        return left

    def _product(self) -> Expression:
        left = self._power()
        while operator := self._take("*", "/"):
            left = operation(operator, left, self._power())
        return left

    def _power(self) -> Expression:
        if sign := self._take("-", "+"):
            return operation(sign, Constant(value=0), self._power())
        base = self._atom()
        return operation("^", base, self._power()) if self._take("^") else base

    def _atom(self) -> Expression:
        function = self._take(*FUNCTIONS)
        if self._take("("):
            arguments = [self._comparison()]
            while self._take(","):
                arguments.append(self._comparison())
            if not self._take(")"):
                raise _Unparsable("A bracket is not closed.")
            if len(arguments) != (FUNCTIONS[function].nin if function else 1):
                raise _Unparsable("`min` and `max` take two arguments, and other brackets one.")
            return operation(function, *arguments) if function else arguments[0]
        if not self._rest or isinstance(token := self._rest.pop(), str):
            raise _Unparsable("An operator lacks a predictor or a number beside it.")
        return token
