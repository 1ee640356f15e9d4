"""The calibration line, logit P(y) = intercept + slope x score, for many sets of scores at once."""

from dataclasses import dataclass

import numpy as np

from model_core.arrays import Floats, Mask
from model_core.links import log_sigmoid, sigmoid

_MAX_STEPS = 100
_MAX_HALVINGS = 60
_SAFE_MOVE = 1.0  # a Newton step that moves no score further than this lowers the loss
_SAME_SCORE = 1e-9
_BLOCK_CELLS = 1 << 15  # stays in cache


@dataclass(frozen=True, slots=True)
class Lines:
    """One entry for each set of scores; NaN where no finite line is best."""

    intercept: Floats
    slope: Floats
    standard_error: Floats  # of the slope if it was fitted, else of the intercept


def log_loss(scores: Floats, y: Mask) -> Floats:
    """The mean over the last axis."""
    total = sum(
        log_sigmoid(scores[..., rows] * (2.0 * y[..., rows] - 1)).sum(axis=-1)
        for rows in _blocks(scores)
    )
    return np.asarray(-total / scores.shape[-1])


def fit_lines(scores: Floats, y: Mask, *, slope: bool, tolerance: float = 1e-7) -> Lines:
    """Newton's method on (sets, rows) arrays. Without `slope`, that is held at 1."""
    y = np.broadcast_to(y, scores.shape)
    results = np.full((3, len(scores)), np.nan)
    with np.errstate(all="ignore"):
        if (usable := _has_optimum(scores, y, slope)).all():
            results[:] = _newton(scores, y, slope, tolerance)
        elif usable.any():
            results[:, usable] = _newton(scores[usable], y[usable], slope, tolerance)
    return Lines(*results)


def _has_optimum(scores: Floats, y: Mask, slope: bool) -> Mask:
    """Both outcomes must occur and, for a slope, their scores must overlap."""
    if not slope:
        return np.asarray(y.any(axis=1) & ~y.all(axis=1))
    for rows in (slice(0, 200), slice(None)):  # the first few rows usually settle it
        part, events = scores[:, rows], y[:, rows]
        (low, high), (other_low, other_high) = (
            (np.where(own, part, np.inf).min(axis=1), np.where(own, part, -np.inf).max(axis=1))
            for own in (events, ~events)
        )
        overlap: Mask = np.minimum(high - other_low, other_high - low) > _SAME_SCORE
        if overlap.all():
            break
    return overlap


def _newton(scores: Floats, y: Mask, slope: bool, tolerance: float) -> Floats:
    centre = scores.mean(axis=1)
    x = scores - centre[:, None]
    reach = np.maximum(x.max(axis=1), -x.min(axis=1))
    line = np.array([centre, np.ones_like(centre)])  # the scores as they are

    def loss(at: Floats) -> Floats:
        return log_loss(at[0, :, None] + at[1, :, None] * x, y)

    for iteration in range(_MAX_STEPS):
        step, variance = _step(line, x, y, slope)
        move = np.abs(step[0]) + np.abs(step[1]) * reach
        if not (move <= _SAFE_MOVE).all():
            before = loss(line)
            if not iteration:  # far out, there is no curvature to steer by
                share = y.mean(axis=1)
                flat = np.array([np.log(share / (1 - share)), np.full_like(share, not slope)])
                if (better := loss(flat) < before).any():
                    line[:, better] = flat[:, better]
                    continue
            step = np.nan_to_num(step)
            step[0] = step[0] if slope else np.clip(step[0], -reach - 5, reach + 5)
            for _ in range(_MAX_HALVINGS):
                if not (worse := ~(loss(line + step) <= before + 1e-13)).any():
                    break
                step[:, worse] /= 2
        line += step
        if not (move > tolerance).any():
            break
    found = np.array([line[0] - line[1] * centre, line[1], np.sqrt(variance)])
    return np.where(move <= tolerance, found, np.nan)


def _step(line: Floats, x: Floats, y: Mask, slope: bool) -> tuple[Floats, Floats]:
    """Newton's step, and the variance of the last free parameter."""
    sums = np.zeros((5, len(x)))
    for rows in _blocks(x):
        part = x[:, rows]
        risks = sigmoid(line[0, :, None] + line[1, :, None] * part)
        residuals, weights = y[:, rows] - risks, risks * (1 - risks)
        sums[:2] += residuals.sum(axis=1), weights.sum(axis=1)
        if slope:
            weights *= part
            sums[2:] += np.vecdot(residuals, part), weights.sum(axis=1), np.vecdot(weights, part)
    residual, weight, residual_x, weight_x, weight_xx = sums
    if not slope:
        return np.array([residual / weight, np.zeros_like(weight)]), 1 / weight
    mean = weight_x / weight
    variance = 1 / (weight_xx - mean * weight_x)
    tilt = (residual_x - mean * residual) * variance
    return np.array([residual / weight - mean * tilt, tilt]), variance


def _blocks(scores: Floats) -> list[slice]:
    rows = scores.shape[-1]
    width = max(_BLOCK_CELLS * rows // scores.size, 256)
    return [slice(start, start + width) for start in range(0, rows, width)]
