import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def original_parts():
    """Parts are faulty when hot, or when thin and from the east, but for a little noise."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "heat": rng.integers(100, size=400),
            "width": rng.integers(10, size=400),
            "site": rng.choice(["east", "north", "west"], size=400),
        }
    )
    is_faulty = (frame.heat > 70) | ((frame.width < 4) & (frame.site == "east"))
    return frame.assign(faulty=np.where(is_faulty ^ (rng.random(400) < 0.03), "yes", "no"))


@pytest.fixture
def parts(original_parts):
    """A copy of the table that a test may change."""
    return original_parts.copy()
