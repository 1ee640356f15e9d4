"""Logistic regression on arrays. docs/solvers.md describes the methods."""

from model_core.fitting.api import fit
from model_core.fitting.firth_intervals import firth_profile_intervals
from model_core.fitting.result import Fit

__all__ = ["Fit", "firth_profile_intervals", "fit"]
