"""A chart as geometry: axes and SVG paths. The template draws it, and escapes its words."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from service.report.formats import figure

Point = Sequence[float]
_COLOURS = 6
_MAX_TICKS = 6
_FAR = 20.0  # in lengths of the axis; anything beyond is out of sight anyway


@dataclass(frozen=True)
class Axis:
    title: str
    low: float = 0.0
    high: float = 1.0
    percent: bool = False

    def share(self, value: float) -> float:
        """How far along the axis the value lies."""
        share = (value - self.low) / (self.high - self.low or 1.0)
        return min(max(share, -_FAR), _FAR) if math.isfinite(share) else -_FAR

    def place(self, value: float) -> str:
        """As a CSS length, stopping at the axis's ends."""
        return f"{100 * min(max(self.share(value), 0), 1):.1f}%"

    def ticks(self) -> list[tuple[float, str]]:
        """Round values, as shares with their labels."""
        width = self.high - self.low
        if not max(1e-300, 1e-12 * abs(self.low)) < width < 1e300:
            return []
        power = 10.0 ** math.floor(math.log10(width / _MAX_TICKS))
        step = next(k * power for k in (1, 2, 5, 10, 20) if width / (k * power) <= _MAX_TICKS)
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        values = [index * step for index in range(first, last + 1)]
        return [(self.share(value), self._label(value)) for value in values]

    def _label(self, value: float) -> str:
        return f"{figure(100 * value, 6)}%" if self.percent else figure(value, 6)


@dataclass
class Chart:
    title: str
    caption: str
    x: Axis
    y: Axis
    paths: list[tuple[str, str]] = field(default_factory=list)  # CSS classes and path data
    legend: list[tuple[str, str]] = field(default_factory=list)  # CSS classes and words

    # Of the plotting area.
    width = 320
    height = 220

    def lines(self, lines: Iterable[Iterable[Point]], style: str, label: str = "") -> None:
        self._add("".join(map(self._trace, lines)), f"line {style}", label)

    def line(self, points: Iterable[Point], style: str, label: str = "") -> None:
        self.lines([points], style, label)

    def areas(self, polygons: Iterable[Iterable[Point]], style: str, label: str = "") -> None:
        self._add("Z".join(filter(None, map(self._trace, polygons))), f"area {style}", label)

    def band(self, points: Sequence[Point], style: str, label: str = "") -> None:
        """From (x, low, high) triples."""
        lower = [(x, low) for x, low, _ in points]
        upper = [(x, high) for x, _, high in reversed(points)]
        self.areas([lower + upper], f"faint {style}", label)

    def dots(self, points: Iterable[Point], style: str, label: str = "") -> None:
        self.lines(([point, point] for point in points), f"dots {style}", label)

    def _trace(self, points: Iterable[Point]) -> str:
        """A point that is not finite breaks the line."""
        steps, command = [], "M"
        for x, y in points:
            if drawn := math.isfinite(x) and math.isfinite(y):
                across, down = self.x.share(x) * self.width, (1 - self.y.share(y)) * self.height
                steps.append(f"{command}{across:.1f} {down:.1f}")
            command = "L" if drawn else "M"
        return "".join(steps)

    def _add(self, data: str, style: str, label: str) -> None:
        if data:
            self.paths.append((style, data))
            if label:
                self.legend.append((style, label))


def colour(position: int) -> str:
    """The CSS classes of a series. Once the colours run out, they come round again dashed."""
    return f"c{position % _COLOURS}" + (" dashed" if position >= _COLOURS else "")


def risk_axis(title: str, highest: float) -> Axis:
    """From 0 to a round percentage, so that rare outcomes fill the chart too."""
    top = next(
        (top for top in (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8) if top >= highest), 1
    )
    return Axis(title, high=top, percent=True)
