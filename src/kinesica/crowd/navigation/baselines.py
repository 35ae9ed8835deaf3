"""Other ways to drive a robot: a straight line, social force and the paper's IGP."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray

from kinesica.crowd.model.forecaster import Forecaster
from kinesica.crowd.model.igp import Readout
from kinesica.crowd.navigation.live import Detections, LiveForecaster
from kinesica.crowd.navigation.planner import LEG, limited
from kinesica.crowd.simulation.baselines import latest_state
from kinesica.crowd.simulation.social_force import SocialForce, towards

_IGP_HORIZON = 12  # steps


class Command(NamedTuple):
    velocity: ndarray


@dataclass
class StraightLine:
    """Drives at the goal, whoever is in the way."""

    goal: ndarray
    max_speed: float

    def observe(self, time: float, position: ndarray, people: Detections) -> None:
        """It looks at nobody."""

    def step(self, time: float, position: ndarray, people: Detections) -> Command:
        return Command(towards(self.goal, position, self.max_speed, LEG))


class SocialForceDriver:
    """Moves as a social-force walker would, among people who want to keep their velocity."""

    def __init__(self, forces: SocialForce, goal: ndarray, max_speed: float) -> None:
        self.forces, self.goal, self.max_speed = forces, goal, max_speed
        self._velocity = np.zeros(2)
        self._before: Detections = {}

    def observe(self, time: float, position: ndarray, people: Detections) -> None:
        self._before = people

    def step(self, time: float, position: ndarray, people: Detections) -> Command:
        history = [[self._before.get(id_, point), point] for id_, point in people.items()]
        places, velocities = latest_state(np.reshape(history, (-1, 2, 2)), LEG)
        self.observe(time, position, people)
        desired = np.vstack([towards(self.goal, position, self.max_speed, LEG), velocities])
        moved, _ = self.forces.step(
            np.vstack([position, places]), np.vstack([self._velocity, velocities]), desired, LEG
        )
        self._velocity = limited((moved[0] - position) / LEG, self.max_speed)
        return Command(self._velocity)


class InteractingGPs:
    """Trautman and Krause's planner: the robot's part of the read-out of joint samples.

    The robot's GP is told the goal, and when it would get there at top speed.
    """

    def __init__(
        self, model: Forecaster, readout: Readout, goal: ndarray, max_speed: float, seed: int
    ) -> None:
        self.readout, self.goal, self.max_speed = readout, goal, max_speed
        self._crowd, self._random = LiveForecaster(model), np.random.default_rng(seed)

    def observe(self, time: float, position: ndarray, people: Detections) -> None:
        self._crowd.observe(time, {self: position, **people})

    def step(self, time: float, position: ndarray, people: Detections) -> Command:
        self.observe(time, position, people)
        history, times = self._crowd.history()
        robot = np.array([id_ is self for id_ in self._crowd.ids])
        arrival = max(float(np.linalg.norm(self.goal - position)) / self.max_speed, LEG)
        forecast = self._crowd.model.forecast(
            history - position,  # the prior's mean is zero
            LEG,
            min(math.ceil(arrival / LEG), _IGP_HORIZON),
            times=times,
            goals=np.where(robot[:, None], self.goal - position, np.nan),
            goal_times=np.where(robot, arrival, np.nan),
            seed=int(self._random.integers(2**31)),
        )
        paths = forecast.sample(self.readout.samples)
        plan = self.readout(paths, generator=torch.Generator().manual_seed(forecast.seed))
        return Command(limited(plan[robot.argmax(), 0].numpy() / LEG, self.max_speed))
