import numpy as np
import pytest

import kinesica


class Straight:
    """The least that counts as a forecaster."""

    def forecast(self, history, dt, horizon):
        now, step = history[:, -1:], history[:, -1:] - history[:, -2:-1]
        return now + step * np.arange(1, horizon + 1)[:, None]


@pytest.fixture
def straight():
    return Straight()


@pytest.fixture(scope="session")
def model():
    return kinesica.load("pedestrians")
