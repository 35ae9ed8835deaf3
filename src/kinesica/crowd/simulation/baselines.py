"""Forecasters that learn nothing: constant velocity and social force."""

from dataclasses import dataclass, field

import numpy as np
from numpy import ndarray

from kinesica.base.arguments import real_number, whole_number
from kinesica.crowd.model.history import evenly_spaced
from kinesica.crowd.simulation.social_force import SocialForce

# `history`, `dt` and `horizon` are as `Forecaster` defines them.


class ConstantVelocity:
    """Everyone repeats their last step."""

    def forecast(
        self, history: ndarray, dt: float, horizon: int, groups: ndarray | None = None
    ) -> ndarray:
        """Paths (agents, horizon, 2). Naming `groups` brings many crowds in one call."""
        position, velocity = latest_state(history, dt)
        return position[:, None] + dt * np.arange(1, horizon + 1)[:, None] * velocity[:, None]


@dataclass(frozen=True)
class SampledConstantVelocity:
    """Everyone repeats their last step, turned by a normally distributed angle.

    Args:
        samples: How many paths each person gets.
        spread: The angle's standard deviation, in degrees. The default is the benchmark's.
    """

    samples: int = 20
    spread: float = 25.0

    def __post_init__(self) -> None:
        whole_number(self.samples, "samples")
        real_number(self.spread, "spread", least=0)

    def forecast(
        self,
        history: ndarray,
        dt: float,
        horizon: int,
        groups: ndarray | None = None,
        seed: int = 0,
    ) -> ndarray:
        """Samples (samples, agents, horizon, 2)."""
        now = latest_state(history, dt)[0][:, None]
        ahead = ConstantVelocity().forecast(history, dt, horizon) - now
        size = self.samples, len(history), 1, 1
        turn = np.random.default_rng(seed).normal(0, np.radians(self.spread), size)
        return now + np.cos(turn) * ahead + np.sin(turn) * ahead[..., ::-1] * [-1, 1]


@dataclass(frozen=True)
class SocialForceForecaster:
    """Everyone wants to keep their last velocity, and gives way to the others.

    Args:
        forces: The model's constants.
    """

    forces: SocialForce = field(default_factory=SocialForce)
    unit = "m"

    def forecast(
        self, history: ndarray, dt: float, horizon: int, groups: ndarray | None = None
    ) -> ndarray:
        """Paths (agents, horizon, 2). Only agents with the same number in `groups` meet."""
        position, desired = latest_state(history, dt)
        velocity, crowds, path = desired, 0 if groups is None else groups, []
        for _ in range(horizon):
            position, velocity = self.forces.step(position, velocity, desired, dt, crowds)
            path.append(position)
        return np.stack(path, axis=1)


def latest_state(history: ndarray, dt: float) -> tuple[ndarray, ndarray]:
    """Position and velocity now, from the last two sightings in `history` (agents, steps, 2)."""
    before, now = evenly_spaced(history, None, steps=2).swapaxes(0, 1)
    return now, (now - before) / dt
