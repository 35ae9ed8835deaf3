"""What the crowd metrics can judge: anything that moves a crowd on by one step."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy import ndarray
from numpy.typing import ArrayLike

from kinesica.crowd.data.windows import Windows
from kinesica.crowd.evaluation.one_step import OneStep
from kinesica.crowd.model.forecaster import Forecaster
from kinesica.crowd.model.igp import Readout
from kinesica.crowd.simulation.baselines import latest_state
from kinesica.crowd.simulation.social_force import SocialForce

Simulator = Callable[[Windows], ArrayLike]
"""Gives everyone's position (rows, 2) one `dt` later, from their `history`, and their `goal` and
`goal_time` if it wishes. Only rows of one `window` meet, and the `future` is blank."""


@dataclass(frozen=True)
class ModelSimulator:
    """A forecaster's expected next position, or the paper's `readout` of it."""

    model: Forecaster
    readout: Readout | None = None
    protocol: OneStep = OneStep()  # noqa: RUF009 (it is frozen)
    seed: int = 0

    def __call__(self, crowd: Windows) -> ndarray:
        # Each frame draws its own numbers, and the same ones whenever it is visited again.
        generator = torch.Generator().manual_seed(hash((self.seed, crowd.now[0].item())) % 2**31)
        return self.protocol.predict(self.model, crowd, self.readout, 1, generator)[0].numpy()


@dataclass(frozen=True)
class SocialForceSimulator:
    """People who want to reach their `goals` on time, or else to keep their velocity."""

    forces: SocialForce = SocialForce()  # noqa: RUF009 (it is frozen)
    goals: bool = True

    def __call__(self, crowd: Windows) -> ndarray:
        position, velocity = latest_state(crowd.history, crowd.dt)
        on_time = (crowd.goal - position) / np.maximum(crowd.goal_time, crowd.dt)[:, None]
        desired = on_time if self.goals else velocity
        return self.forces.step(position, velocity, desired, crowd.dt, crowd.window)[0]
