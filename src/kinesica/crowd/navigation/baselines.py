"""Other ways to drive a robot: straight, by velocity obstacles, social force or the paper's IGP."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray

from kinesica.base.arguments import real_number
from kinesica.crowd.data.plane import as_complex, as_pairs, limited
from kinesica.crowd.metrics.displacement import closest_approach
from kinesica.crowd.model.gp import PedestrianGP
from kinesica.crowd.model.igp import Readout
from kinesica.crowd.navigation.drives import LEG
from kinesica.crowd.navigation.live import Detections, LiveForecaster
from kinesica.crowd.simulation.simulators import HORIZON
from kinesica.crowd.simulation.social_force import SocialForce, towards

_ROBOT = "robot"  # its id among the people's, which are numbers
_HEADINGS = np.linspace(0, 2 * np.pi, 48, endpoint=False)
# The velocities that a velocity-obstacle driver chooses from, as shares of its top speed.
_CANDIDATES = np.kron(np.linspace(0, 1, 6)[:, None], np.c_[np.cos(_HEADINGS), np.sin(_HEADINGS)])


class Steering(NamedTuple):
    """A driver's answer: the `velocity` (2,) to hold until the next frame."""

    velocity: ndarray


class StraightLine:
    """Drives at the `goal` at `max_speed`, whoever is in the way."""

    def __init__(self, goal: ndarray, max_speed: float) -> None:
        self.goal, self.max_speed = goal, max_speed
        self._before: Detections = {}

    def observe(self, time: float, position: ndarray, people: Detections) -> None:
        self._before = people

    def step(self, time: float, position: ndarray, people: Detections) -> Steering:
        steps = [[self._before.get(id_, point), point] for id_, point in people.items()]
        before, places = np.reshape(steps, (-1, 2, 2)).swapaxes(0, 1)
        self.observe(time, position, people)
        preferred = towards(self.goal, position, self.max_speed, LEG)
        return Steering(self._avoid(preferred, position, places, (places - before) / LEG))

    def _avoid(
        self, preferred: ndarray, position: ndarray, places: ndarray, velocities: ndarray
    ) -> ndarray:
        """The velocity to take, among people at `places` with `velocities`, both (people, 2)."""
        return preferred


@dataclass(frozen=True)
class VelocityObstacles:
    """The velocities that would bring a robot too near to someone who keeps their own.

    The defaults are those that `scripts/tune_drivers.py` finds.

    Args:
        margin: The metres to keep free between the bodies.
        horizon: The seconds for which to keep them free.
        caution: The change of velocity, in m/s, that a metre less of intrusion is worth.
    """

    margin: float = 0.22
    horizon: float = 3.0
    caution: float = 200.0

    def __post_init__(self) -> None:
        real_number(self.margin, "margin", least=0)
        real_number(self.horizon, "horizon", above=0)
        real_number(self.caution, "caution", above=0)


class VelocityObstacleDriver(StraightLine):
    """Takes the velocity of least change from the straight line and least depth in `obstacles`.

    `contact` is the distance between centres at which the robot touches someone.
    """

    def __init__(
        self, obstacles: VelocityObstacles, goal: ndarray, max_speed: float, contact: float
    ) -> None:
        super().__init__(goal, max_speed)
        self.obstacles, self.contact = obstacles, contact

    def _avoid(
        self, preferred: ndarray, position: ndarray, places: ndarray, velocities: ndarray
    ) -> ndarray:
        candidates = np.vstack([preferred, self.max_speed * _CANDIDATES])
        offsets = places - position
        later = offsets + self.obstacles.horizon * (velocities - candidates[:, None])
        depth = self.contact + self.obstacles.margin - closest_approach(offsets, later)
        cost = abs(as_complex(candidates - preferred))
        cost += self.obstacles.caution * depth.clip(0).sum(axis=1)
        return candidates[cost.argmin()]


class SocialForceDriver(StraightLine):
    """Moves as a walker under `forces` would, among people who want to keep their velocity."""

    def __init__(self, forces: SocialForce, goal: ndarray, max_speed: float) -> None:
        super().__init__(goal, max_speed)
        self.forces, self._velocity = forces, np.zeros(2)

    def _avoid(
        self, preferred: ndarray, position: ndarray, places: ndarray, velocities: ndarray
    ) -> ndarray:
        state = np.vstack([position, places]), np.vstack([self._velocity, velocities])
        moved, _ = self.forces.step(*state, np.vstack([preferred, velocities]), LEG)
        self._velocity = _limited((moved[0] - position) / LEG, self.max_speed)
        return self._velocity


class InteractingGPs:
    """Trautman and Krause's planner: the robot's part of the `readout` of joint samples from `gp`.

    The robot's GP is told the goal, and when it would get there at top speed.
    """

    def __init__(
        self, gp: PedestrianGP, readout: Readout, goal: ndarray, max_speed: float, seed: int
    ) -> None:
        self.gp, self.readout, self.goal, self.max_speed = gp, readout, goal, max_speed
        self._crowd, self._rng = LiveForecaster(gp), np.random.default_rng(seed)

    def observe(self, time: float, position: ndarray, people: Detections) -> None:
        self._crowd.observe(time, {_ROBOT: position, **people})

    def step(self, time: float, position: ndarray, people: Detections) -> Steering:
        self.observe(time, position, people)
        history, times = self._crowd.history()
        robot = np.array([id_ == _ROBOT for id_ in self._crowd.ids])
        arrival = max(float(np.linalg.norm(self.goal - position)) / self.max_speed, LEG)
        forecast = self.gp.forecast(
            history - position,  # the prior's mean is zero
            LEG,
            min(math.ceil(arrival / LEG), HORIZON),
            times=times,
            goals=np.where(robot[:, None], self.goal - position, np.nan),
            goal_times=np.where(robot, arrival, np.nan),
            seed=int(self._rng.integers(2**31)),
        )
        paths = forecast.sample(self.readout.samples)
        plan = self.readout(paths, generator=torch.Generator().manual_seed(forecast.seed))
        return Steering(_limited(plan[robot.argmax(), 0].numpy() / LEG, self.max_speed))


def _limited(velocity: ndarray, max_speed: float) -> ndarray:
    return as_pairs(limited(as_complex(velocity), max_speed))
