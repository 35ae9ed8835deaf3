import numpy as np
import pytest

import kinesica


@pytest.fixture(scope="session")
def model():
    return kinesica.load("pedestrians")


@pytest.fixture
def travel():
    """Drives a base that follows its commands a step late. Gives its complex path and the plans."""

    def run(planner, start=(0, 0), heading=0.0, people=lambda time: {}, period=0.1):
        path, plans, moving = [complex(*start)], [], np.zeros(planner.drive.size)
        for time in np.arange(0, 40, period):
            place = path[-1].real, path[-1].imag
            plans.append(planner.step(time, place, people(time), heading=heading, velocity=moving))
            if plans[-1].arrived:
                return np.array(path), plans
            halfway = np.exp(1j * (heading + period * moving[-1] / 2))
            path.append(path[-1] + period * complex(*moving[:-1]) * halfway)
            heading, moving = heading + period * moving[-1], plans[-1].command
        pytest.fail(f"still at {path[-1]}: {plans[-1].status}")

    return run
