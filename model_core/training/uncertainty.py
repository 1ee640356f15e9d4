"""The coefficients' covariance: of one fit, or pooled over imputations by Rubin's rules."""

import math
from dataclasses import dataclass, replace

import numpy as np

from model_core.arrays import Floats
from model_core.fitting import Fit
from model_core.fitting.api import fit_sample
from model_core.fitting.covariance import covariance_roots
from model_core.fitting.linalg import qr_triangle
from model_core.methods import Kind, Method
from model_core.sample.sample import Sample
from model_core.training.procedure import Run


@dataclass(frozen=True)
class Uncertainty:
    coefficients: Floats  # (score vectors, 1 + terms)
    roots: Floats  # as from `covariance_roots`
    centres: Floats
    degrees: Floats | float = math.inf  # of freedom, for each coefficient that is not held at 0

    def standard_errors(self) -> Floats:
        """(score vectors not held at 0, 1 + terms)."""
        return _standard_errors(self.roots, self.centres)


def uncertainty(run: Run, kind: Kind) -> Uncertainty | None:
    """Of the run's unpenalised terms in a model of this kind. None if a fit has no optimum."""
    sample, start = run.dataset.sample, replace(run.fit, slopes=run.slopes)
    if not run.draws and kind == start.kind:
        return _of_fit(run.design, sample, start)
    each = []
    for design in run.designs():
        fitted = fit_sample(design, sample, Method(kind, firth=start.firth), start)
        if not fitted.converged or fitted.redundant:
            return None
        each.append(_of_fit(design, sample, fitted))
    return _pooled(each) if run.draws else each[0]


def _of_fit(design: Floats, sample: Sample, fitted: Fit) -> Uncertainty:
    own = fitted.intercepts[:, None] if fitted.firth_intercept is None else fitted.firth_intercept
    roots, centres = covariance_roots(design, sample, fitted.kind, fitted.slopes @ design + own)
    return Uncertainty(np.c_[fitted.intercepts, fitted.slopes], roots, centres)


def _pooled(each: list[Uncertainty]) -> Uncertainty:
    """Total variance = the mean within + (1 + 1/m) x that between. Roots add by stacking."""
    count, centres, shape = len(each), each[0].centres, each[0].roots.shape
    mean = np.mean([one.coefficients for one in each], axis=0)
    within = np.hstack([_moved(one.roots, centres - one.centres) for one in each]) / count**0.5
    deviations = np.array([(one.coefficients - mean).ravel() for one in each])
    free = deviations[:, -shape[0] * shape[2] :]  # softmax holds its first class at 0
    by_root = free.reshape(count, shape[0], shape[2]).swapaxes(0, 1)
    between = _moved(by_root, centres) * math.sqrt((1 + 1 / count) / (count - 1))
    if not np.isfinite(stacked := np.hstack([within, between])).all():
        return Uncertainty(mean, np.full(shape, np.nan), centres)
    roots = qr_triangle(stacked)
    from_gaps = np.square(_standard_errors(between, centres) / _standard_errors(roots, centres))
    return Uncertainty(mean, roots, centres, (count - 1) / np.square(from_gaps))


def _moved(roots: Floats, shift: Floats) -> Floats:
    """With each intercept measured at terms that are larger by `shift`."""
    blocks = roots.reshape(*roots.shape[:2], -1, len(shift) + 1).copy()
    blocks[..., 0] += blocks[..., 1:] @ shift
    return blocks.reshape(roots.shape)


def _standard_errors(roots: Floats, centres: Floats) -> Floats:
    return np.asarray(np.linalg.norm(_moved(roots, -centres), axis=1)).reshape(-1, len(centres) + 1)
