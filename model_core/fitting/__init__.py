"""Logistic regression on arrays. docs/solvers.md describes the methods."""

from model_core.fitting.api import fit
from model_core.fitting.arguments import Solver
from model_core.fitting.firth_intervals import firth_profile_intervals
from model_core.fitting.gram import weighted_gram
from model_core.fitting.penalty_search import L2_GRID
from model_core.fitting.result import Firth, Fit
from model_core.parallel import single_threaded_blas

__all__ = [
    "L2_GRID",
    "Firth",
    "Fit",
    "Solver",
    "firth_profile_intervals",
    "fit",
    "single_threaded_blas",
    "weighted_gram",
]
