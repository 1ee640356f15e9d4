"""Marching squares: where a function sampled on a grid is above 0."""

import numpy as np

from model_core.arrays import Floats
from service.report.chart import Point

Shapes = list[list[Point]]
_CORNERS = ((0, 0), (0, 1), (1, 1), (1, 0))  # round a cell, as (row, column)


def trace_region(xs: Floats, ys: Floats, field: Floats) -> tuple[Shapes, Shapes]:
    """Polygons that tile the region, and the segments of its edge. `field` is (ys, xs)."""
    rows, columns = len(ys) - 1, len(xs) - 1
    corners = np.array([field[i : i + rows, j : j + columns] for i, j in _CORNERS])
    inside = np.where(np.isfinite(corners).all(axis=0), (corners > 0).sum(axis=0), 0)
    x, y = xs.tolist(), ys.tolist()
    polygons: Shapes = []
    edge: Shapes = []

    # Each run of whole cells in a row is one rectangle.
    turns = np.argwhere(np.diff(inside == 4, prepend=False, append=False))
    for (row, start), (_, end) in turns.reshape(-1, 2, 2).tolist():
        polygons.append([(x[(start, end)[j]], y[row + i]) for i, j in _CORNERS])

    for row, column in np.argwhere(inside % 4).tolist():
        places = [(x[column + j], y[row + i]) for i, j in _CORNERS]
        polygon, crossings = _cut_cell(places, corners[:, row, column].tolist())
        polygons.append(polygon)
        edge += (crossings[start : start + 2] for start in range(0, len(crossings), 2))
    return polygons, edge


def _cut_cell(
    places: list[tuple[float, float]], heights: list[float]
) -> tuple[list[Point], list[Point]]:
    polygon: list[Point] = []
    crossings: list[Point] = []
    for corner in range(4):
        (x0, y0), (x1, y1) = places[corner - 1], places[corner]
        before, after = heights[corner - 1], heights[corner]
        if (before > 0) != (after > 0):
            share = before / (before - after)
            crossings.append((x0 + share * (x1 - x0), y0 + share * (y1 - y0)))
            polygon.append(crossings[-1])
        if after > 0:
            polygon.append((x1, y1))
    if heights[-1] <= 0:  # so that each pair runs from leaving the region to coming back
        crossings.append(crossings.pop(0))
    return polygon, crossings
