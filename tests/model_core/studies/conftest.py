import numpy as np
import pytest

from benchmarks import coverage


@pytest.fixture
def study():
    """A simulated table and its options, by the name of its design."""
    return lambda design, seed=0: getattr(coverage, design)(np.random.default_rng(seed))
