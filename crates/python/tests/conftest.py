from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[3]


@pytest.fixture
def smooth():
    """Values that float16 holds exactly, so that every type and layout has the same numbers."""
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 4)).astype(np.float16).astype(np.float64)
    return X, X[:, 0] + np.sin(2 * X[:, 1]) + random.normal(scale=0.1, size=600)


@pytest.fixture(scope="session")
def sales():
    """Rows in order of time, over both changes of the clocks, from shops that are often unknown."""
    random, count = np.random.default_rng(0), 400
    hours = pd.to_timedelta(np.sort(random.choice(24 * 300, count, replace=False)), "h")
    when = (pd.Timestamp("2024-02-01", tz="UTC") + hours).tz_convert("America/New_York")
    shop, x = random.integers(20, size=count), random.normal(size=count)
    y = x + 2 * (when.hour > 12) + 2 * random.normal(size=20)[shop] + random.normal(size=count) / 4
    names = [f"s{number}" if number else None for number in shop]
    return pd.DataFrame({"when": when, "shop": names, "x": x, "who": shop + 0.5, "y": y})


@pytest.fixture
def reviews():
    """Sentences, of which some are missing, and a label that one word decides."""
    random, count = np.random.default_rng(0), 700
    words = random.choice(["the", "food", "was", "very", "awful", "nice", "and", "hot"], (count, 6))
    frame = pd.DataFrame({"stars": random.normal(size=count), "review": map(" ".join, words)})
    frame.loc[::50, "review"] = None
    return frame.assign(y=frame.review.str.contains("awful", na=False))


@pytest.fixture
def penguins():
    return ROOT / "examples" / "penguins.csv"


@pytest.fixture
def manual():
    return ROOT / "docs" / "python.md"
