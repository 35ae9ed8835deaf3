import numpy as np
import pytest

import kinesica


@pytest.fixture(scope="session")
def shipped():
    return kinesica.load("pedestrians")


@pytest.fixture(scope="session")
def crowd():
    """Six walkers' last 8 steps, a little unsteady. Copy it before changing it."""
    random = np.random.default_rng(0)
    velocities = random.normal(0, 0.35, (6, 1, 2)) + random.normal(0, 0.02, (6, 8, 2))
    return random.uniform(-3, 3, (6, 1, 2)) + velocities.cumsum(1)
