"""Optimal reciprocal collision avoidance, from the `pyrvo` package."""

from collections.abc import Sequence
from importlib.util import find_spec
from itertools import pairwise

import numpy as np
from numpy import ndarray

from kinesica.base.errors import InputError

_NEIGHBOURHOOD = 10.0  # metres
_WALL_HORIZON = 0.8  # seconds


def require_orca() -> None:
    """Refuse to go on without the optional package."""
    if find_spec("pyrvo") is None:
        raise InputError("Simulated people need the pyrvo package: pip install pyrvo.")


class Orca:
    """Chooses velocities that stay clear for `horizon` seconds, every `period`.

    `walls` are lines through points (n, 2).
    """

    def __init__(self, period: float, horizon: float, walls: Sequence[ndarray] = ()) -> None:
        require_orca()
        self._period, self._horizon = period, horizon
        self._sides = [side for wall in walls for side in pairwise(map(tuple, wall.tolist()))]

    def __call__(
        self, places: ndarray, velocities: ndarray, wishes: ndarray, radii: ndarray, speeds: ndarray
    ) -> ndarray:
        """The agents' next velocities, at up to their `speeds`. Vectors are complex (agents,)."""
        from pyrvo import RVOSimulator

        # A new one each time: after `clear_agents`, a simulator goes on reading the old agents.
        simulator, count = RVOSimulator(), len(places)
        simulator.set_time_step(self._period)
        for side in self._sides:
            simulator.add_obstacle(side)
        simulator.process_obstacles()
        horizons = self._horizon, _WALL_HORIZON
        columns = (part.tolist() for part in (places, velocities, wishes, radii, speeds))
        for place, velocity, wish, radius, speed in zip(*columns, strict=True):
            agent = simulator.add_agent(
                _pair(place), _NEIGHBOURHOOD, count, *horizons, radius, speed, _pair(velocity)
            )
            simulator.set_agent_pref_velocity(agent, _pair(wish))
        simulator.do_step()
        chosen = map(simulator.get_agent_velocity, range(count))
        return np.array([complex(velocity.x, velocity.y) for velocity in chosen])


def _pair(vector: complex) -> tuple[float, float]:
    return vector.real, vector.imag
