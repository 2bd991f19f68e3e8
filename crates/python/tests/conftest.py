from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[3]


@pytest.fixture
def smooth():
    """Values that float16 holds exactly, so that every type and layout has the same numbers."""
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 4)).astype(np.float16).astype(np.float64)
    return X, X[:, 0] + np.sin(2 * X[:, 1]) + random.normal(scale=0.1, size=600)


@pytest.fixture
def penguins():
    return ROOT / "examples" / "penguins.csv"


@pytest.fixture
def manual():
    return ROOT / "docs" / "python.md"
