"""Forecasts that learn nothing: constant velocity and social force."""

import numpy as np
from numpy import ndarray

from kinesica.crowd.simulation.social_force import SocialForce

TURN_SPREAD = np.radians(25)  # of the sampled headings, as in the benchmark's usual baseline


def latest_state(history: ndarray, dt: float) -> tuple[ndarray, ndarray]:
    """Position and velocity now, from the last two sightings in `history` (agents, steps, 2)."""
    agents, steps = np.arange(len(history)), np.arange(history.shape[1])
    seen = np.where(np.isnan(history[..., 0]), -1, steps)
    last = seen.max(axis=1)
    before = np.where(steps < last[:, None], seen, -1).max(axis=1)
    before = np.where(before < 0, last, before)
    stride = history[agents, last] - history[agents, before]
    stride /= np.maximum(last - before, 1)[:, None]
    return history[agents, last] + (steps[-1] - last)[:, None] * stride, stride / dt


def constant_velocity(
    history: ndarray, dt: float, horizon: int, turns: ndarray | float = 0.0
) -> ndarray:
    """(..., agents, horizon, 2) All repeat their last step, turned by `turns` (..., agents)."""
    position, velocity = latest_state(history, dt)
    cos, sin = np.cos(turns)[..., None], np.sin(turns)[..., None]
    velocity = cos * velocity + sin * velocity[:, ::-1] * [-1, 1]
    return position[:, None] + dt * np.arange(1, horizon + 1)[:, None] * velocity[..., None, :]


def social_force(
    forces: SocialForce, history: ndarray, dt: float, horizon: int, groups: ndarray | int = 0
) -> ndarray:
    """(agents, horizon, 2) Everyone wants to keep their last velocity, and gives way to others."""
    position, desired = latest_state(history, dt)
    velocity, path = desired, []
    for _ in range(horizon):
        position, velocity = forces.step(position, velocity, desired, dt, groups)
        path.append(position)
    return np.stack(path, axis=1)
