import numpy as np
import pytest


@pytest.fixture(scope="session")
def simulate():
    """Columns `x0`, `x1`, ... and `y`, from a logistic model with these slopes."""

    def draw(rows, slopes, seed=0, intercept=-0.3):
        random = np.random.default_rng(seed)
        x = random.normal(size=(len(slopes), rows))
        y = random.logistic(size=rows) < intercept + np.array(slopes) @ x
        return {f"x{i}": column.tolist() for i, column in enumerate(x)} | {"y": (1 * y).tolist()}

    return draw


@pytest.fixture(scope="session")
def three_classes():
    random = np.random.default_rng(4)
    x = random.normal(size=(2, 400))
    scores = np.array([[0, 0], [1, -0.5], [-0.8, 0.7]]) @ x + random.gumbel(size=(3, 400))
    y = np.array(list("abc"))[scores.argmax(axis=0)]
    return {"x0": x[0].tolist(), "x1": x[1].tolist(), "y": y.tolist()}
