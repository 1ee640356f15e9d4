"""Logistic regression on arrays. docs/solvers.md describes the methods.

The web process needs only `lines`, so the solvers are imported on first use.
"""

from typing import TYPE_CHECKING

from model_core.lazy import lazy_names

if TYPE_CHECKING:
    from model_core.fitting.api import fit as fit
    from model_core.fitting.firth_intervals import (
        firth_profile_intervals as firth_profile_intervals,
    )
    from model_core.fitting.result import Fit as Fit
else:
    __getattr__, __all__ = lazy_names(
        __name__,
        {
            "model_core.fitting.api": "fit",
            "model_core.fitting.firth_intervals": "firth_profile_intervals",
            "model_core.fitting.result": "Fit",
        },
    )
