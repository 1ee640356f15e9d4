"""The benchmark ratios as one SVG bar chart, on a logarithmic scale."""

from html import escape
from math import log2

ROW, TOP, LEFT, PER_DOUBLING = 17, 50, 400, 85


def ratios(results):
    compared = [result for result in results if result["peer"]]
    bottom = TOP + ROW * len(compared)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 900 {bottom + 10}" '
        'font-family="sans-serif" font-size="11" fill="#1c2733">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="20" font-size="13">Times better than the peer. A black mark is the '
        "target; an amber bar falls short of it.</text>",
    ]
    for ratio in (0.5, 1, 2, 4, 8, 16):
        parts.append(f'<path d="M{_x(ratio)} {TOP}V{bottom}" stroke="#dde3e8"/>')
        parts.append(f'<text x="{_x(ratio)}" y="{TOP - 6}" text-anchor="middle">{ratio}x</text>')
    for row, result in enumerate(compared):
        y, end, target = TOP + ROW * row, _x(result["ratio"]), _x(result["target"])
        colour = "#0b6e75" if result["ratio"] >= result["target"] else "#c77700"
        label = escape(result["work"].replace("`", ""))
        parts += [
            f'<text x="{LEFT - 8}" y="{y + 12}" text-anchor="end">{label}</text>',
            f'<path d="M{_x(1)} {y + 8}H{end}" stroke="{colour}" stroke-width="11"/>',
            f'<path d="M{target} {y + 1}v14" stroke="black" stroke-width="2"/>',
            f'<text x="{max(end, target) + 5}" y="{y + 12}">{result["ratio"]:.1f}</text>',
        ]
    return "\n".join([*parts, "</svg>", ""])


def _x(ratio):
    return round(LEFT + PER_DOUBLING * log2(2 * ratio))
