import pytest

import kinesica


@pytest.fixture(scope="session")
def model():
    return kinesica.load("pedestrians")
