"""Which terms a training run fits. They are counted before any is computed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations, combinations_with_replacement

import numpy as np

from model_core.arrays import Floats
from model_core.errors import InvalidInput, LimitExceeded
from model_core.limits import MAX_CELLS, MAX_TERMS
from model_core.model.expressions import Constant, Expression, SplineBasis, Term, Value, operation
from model_core.model.inputs import Input
from model_core.options import TrainOptions
from model_core.sample.ranked import Ranked
from model_core.terms.parser import TermParser, level_terms
from model_core.values.names import Names, did_you_mean, named_twice, safe_field

# Harrell's outermost quantile, by number of knots. The other knots are evenly spaced between.
_OUTER_QUANTILE = {3: 0.1, 4: 0.05, 5: 0.05, 6: 0.05, 7: 0.025}
_FEWER_TERMS = "Lower `degree`, or use fewer predictors, categories or `terms`."


def plan_terms(
    inputs: Sequence[Input], values: Floats, weights: Floats | None, options: TrainOptions
) -> tuple[Term, ...]:
    terms: dict[Expression, Term] = {}  # a term that is asked for twice is fitted once
    for term in _requested_terms(inputs, values, weights, options):
        terms.setdefault(term.expression, term)
        if len(terms) > MAX_TERMS:
            message = f"The model would have more than {MAX_TERMS:,} terms. {_FEWER_TERMS}"
            field = "degree" if options.degree > 1 else "features"
            raise LimitExceeded.about(field, "too_many_terms", message)
    if len(terms) * values.shape[1] > MAX_CELLS:
        message = f"Rows times terms may be at most {MAX_CELLS:,}. {_FEWER_TERMS}"
        raise LimitExceeded.about("features", "too_many_cells", message)
    used = {name for term in terms.values() for name in term.inputs()}
    if idle := next((s.name for s in inputs if not s.linear and s.name not in used), None):
        message = f"`{idle}` is not `linear`, and is in none of the `terms`. Add one that uses it."
        raise InvalidInput.about(f"inputs.{idle}.linear", "invalid_option", message)
    if not terms:
        message = "No predictor varies from row to row, so there is nothing to fit."
        raise InvalidInput.about("features", "no_predictors", message)
    names = Counter(["intercept", *(term.name for term in terms.values())])
    if clash := next((name for name, count in names.items() if count > 1), None):
        message = f"Two coefficients would be named `{clash}`. Rename or exclude that column."
        raise InvalidInput.about(clash, "duplicate_term", message)
    return tuple(terms.values())


def _requested_terms(
    inputs: Sequence[Input], values: Floats, weights: Floats | None, options: TrainOptions
) -> Iterator[Term]:
    splines = _splines(inputs, options)
    for spec, column in zip(inputs, values, strict=True):
        if not spec.linear:
            continue
        if _is_numeric(spec):
            yield Term(name=spec.name, expression=Value(input=spec.name))
        else:
            yield from level_terms(spec)
        if knots := splines.get(spec.name):
            yield from _spline_terms(spec.name, Ranked.known(column, weights), knots)
    yield from _monomials([s for s in inputs if s.linear and _is_numeric(s)], options.degree)
    if options.terms:
        parser = TermParser(inputs)
        for index, text in enumerate(options.terms):
            yield from parser.parse(text, "terms", index)


def _splines(inputs: Sequence[Input], options: TrainOptions) -> dict[str, int | list[float]]:
    numbers = [spec.name for spec in inputs if spec.type == "number" and spec.linear]
    names, found = Names(numbers), dict[str, int | list[float]]()
    for typed, knots in options.splines.items():
        if (name := names.find(typed)) is None:
            field = f"splines.{safe_field(typed, [spec.name for spec in inputs], '*')}"
            message = "A spline needs a numeric predictor that is `linear`." + did_you_mean(
                typed, numbers
            )
            raise InvalidInput.about(field, "invalid_option", message)
        if found.setdefault(name, knots) != knots:
            raise named_twice("splines", name)
    return found


def _is_numeric(spec: Input) -> bool:
    """Columns of 0/1 or true/false enter as numbers; words get a term named `column=level`."""
    if spec.type == "boolean":
        return spec.levels[1].casefold() != "yes" and spec.reference_position() == 0
    return spec.type == "number"


def _spline_terms(name: str, known: Ranked, asked: int | list[float]) -> Iterator[Term]:
    if isinstance(asked, int):
        knots = _quantile_knots(name, known, asked)
    else:
        knots = sorted(set(asked))
        if len(knots) < len(asked) or knots[0] < known.values[0] or knots[-1] > known.values[-1]:
            message = f"The knots of `{name}` must differ, and lie within its values' range."
            raise InvalidInput.about(f"splines.{name}", "invalid_option", message)
    for start in range(len(knots) - 2):
        basis = SplineBasis(input=name, knots=knots, start=start)
        yield Term(name=name + "'" * (start + 1), expression=basis)


def _quantile_knots(name: str, known: Ranked, count: int) -> list[float]:
    outer = _OUTER_QUANTILE[count]
    shares = np.linspace(outer, 1 - outer, count).round(10)
    knots = known.quantiles(shares)
    if (np.diff(knots) <= 0).any():  # many ties, such as the zeros of non-smokers
        distinct = np.unique(known.values)
        if len(distinct) <= count:
            message = f"`{name}` has too few distinct values for {count} knots. Use fewer, or none."
            raise InvalidInput.about(f"splines.{name}", "invalid_option", message)
        knots = np.quantile(distinct, shares)
    return list(knots.tolist())


def _monomials(inputs: Sequence[Input], degree: int) -> Iterator[Term]:
    """Degrees 2 and up. A boolean is its own square, so it appears at most once in each."""
    numbers = [spec.name for spec in inputs if spec.type == "number"]
    booleans = [spec.name for spec in inputs if spec.type == "boolean"]
    order = {spec.name: position for position, spec in enumerate(inputs)}
    for total in range(2, degree + 1):
        for flags in range(min(total, len(booleans)) + 1):
            for repeated in combinations_with_replacement(numbers, total - flags):
                for single in combinations(booleans, flags):
                    yield _monomial(Counter(sorted(repeated + single, key=order.__getitem__)))


def _monomial(powers: Counter[str]) -> Term:
    factors: list[Expression] = [
        Value(input=name)
        if power == 1
        else operation("^", Value(input=name), Constant(value=power))
        for name, power in powers.items()
    ]
    return Term(
        name="*".join(name if power == 1 else f"{name}^{power}" for name, power in powers.items()),
        expression=reduce(lambda left, right: operation("*", left, right), factors),
    )
