"""Numbers as a reader sees them. A figure that is missing is a dash."""

import math
from collections.abc import Callable
from typing import Any

from markupsafe import Markup, escape

from model_core.intervals import Interval

DASH = "\N{EN DASH}"
MINUS = "\N{MINUS SIGN}"


def fixed(value: float | None, decimals: int = 2) -> str:
    if value is None or abs(value) >= 1e5:
        return figure(value)
    return f"{value:z.{decimals}f}".replace("-", MINUS)


def figure(value: float | None, digits: int = 3) -> str:
    """To so many significant digits, for quantities of any size."""
    if value is None or not math.isfinite(value):
        return DASH
    text = f"{value:,.0f}" if 10**digits - 1 <= abs(value) < 1e9 else f"{value:z.{digits}g}"
    return text.replace("-", MINUS)


def ratio(value: float | None) -> str:
    return fixed(value) if value is not None and 0.1 <= value < 100 else figure(value, 2)


def percent(share: float | None) -> str:
    if share is None:
        return DASH
    near_an_end = 0 < share < 0.095 or 0.99 < share < 1
    return f"{fixed(100 * share, 1 if near_an_end else 0)}%"


def exact_percent(share: float) -> str:
    """For a threshold, which is a choice and not a measurement."""
    return f"{figure(100 * share, 8)}%"


def signed(value: float | None, decimals: int = 3) -> str:
    return ("+" if value and round(value, decimals) > 0 else "") + fixed(value, decimals)


def count(value: int | str | None) -> str:
    return f"{value:,}" if isinstance(value, int) else value or DASH


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else fixed(value, 3)


def with_code(text: str) -> Markup:
    """A message, with its `quoted names` set as code."""
    parts = enumerate(text.split("`"))
    return Markup().join(Markup("<code>%s</code>") % s if i % 2 else escape(s) for i, s in parts)


def styled(value: float | None, style: str) -> str:
    return str(FILTERS[style](value))


def span(limits: Interval | None, style: str = "fixed") -> str:
    return " to ".join(styled(limit, style) for limit in limits) if limits else DASH


FILTERS: dict[str, Callable[..., Any]] = {
    "fixed": fixed,
    "fine": lambda value: fixed(value, 3),
    "figure": figure,
    "ratio": ratio,
    "percent": percent,
    "exact_percent": exact_percent,
    "signed": signed,
    "count": count,
    "p_value": p_value,
    "with_code": with_code,
    "styled": styled,
    "span": span,
}
