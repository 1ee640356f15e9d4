"""Numbers and tables as they are printed."""

from collections.abc import Iterable, Sequence

from service.cli.terminal import show_table


def section(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print()
    show_table(headers, rows)


def number(value: float | None) -> str:
    return "" if value is None else f"{value:#.4g}".removesuffix(".")


def interval(ends: tuple[float, float] | None) -> str:
    return " to ".join(map(number, ends)) if ends else ""
