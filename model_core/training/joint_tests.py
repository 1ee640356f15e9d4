"""Whether each input matters: Wald's test of all the terms that it is in."""

from collections import defaultdict

import numpy as np

from model_core.distributions import chi2_p_value
from model_core.model.evidence import JointTest
from model_core.training.procedure import Run
from model_core.training.uncertainty import Uncertainty


def joint_tests(run: Run, found: Uncertainty) -> dict[str, JointTest]:
    """`found` is of a binary or softmax fit. An input that separates the outcome gets no test."""
    (root,), width = found.roots, len(run.terms) + 1
    coefficients = found.coefficients.ravel()[-len(root) :]
    places: dict[str, list[int]] = defaultdict(list)
    for place, term in enumerate(run.terms, 1):
        for name in term.inputs():
            places[name] += range(place, len(root), width)
    tests = {}
    for name, own in places.items():
        errors = np.linalg.norm(root[:, own], axis=0)
        if name in run.separating or not (np.isfinite(errors) & (errors > 0)).all():
            continue
        whitened, _, rank, _ = np.linalg.lstsq(
            (root[:, own] / errors).T, coefficients[own] / errors
        )
        if rank == len(own):
            chi2 = float(whitened @ whitened)
            tests[name] = JointTest(chi2=chi2, df=rank, p_value=chi2_p_value(chi2, len(own)))
    return tests
