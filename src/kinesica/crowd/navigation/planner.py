"""Planning as inference: the robot is one more agent, and its plan is its likeliest path."""

import copy
import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from kinesica.base.arguments import random_seed, real_number, whole_number
from kinesica.base.errors import ArgumentError
from kinesica.crowd.model.conversion import Moment, as_array
from kinesica.crowd.model.history import evenly_spaced
from kinesica.crowd.model.protocol import Forecaster
from kinesica.crowd.navigation.live import Detections, LiveForecaster
from kinesica.crowd.navigation.risk import Marginals, Risk
from kinesica.crowd.navigation.sampler import anneal, mode
from kinesica.crowd.navigation.terrain import OpenGround, WalledGround, lengths, wall_points

LEG = 0.4  # seconds for which a plan holds each velocity
LARGEST = 100.0  # metres or m/s; a larger robot, person or speed was meant in another unit
_WALKING = 1.0  # m/s
_MOST_CHECKS = 8  # points of a leg at which contact is looked for
_SHORTEST_PERIOD = 0.05  # seconds; plans made closer together are charged for jolts as these are
_WALL_COST = 1e5  # nats for each metre by which a path cuts into an obstacle


class Agent(Enum):
    """The robot's id among the people's. An enum's member survives copying and pickling."""

    ROBOT = "robot"


@dataclass(frozen=True)
class Temperament:
    """How the planner weighs haste against risk, and how hard it searches.

    Args:
        caution: The cost, in nats, of a second of expected contact.
        haste: That of a second of delay.
        steadiness: That of changing velocity by the top speed within a second.
        foresight: Seconds. A contact this far off counts 1/e, as plans can change until then.
        blur: Metres of doubt about every position, on top of the forecast's.
        agility: The prior's standard deviation of velocity, as a share of the top speed.
        persistence: The seconds for which a swerve tends to last.
        legs: How many legs of 0.4 s a plan has.
        particles: How many paths are sampled.
        stages: How many times they are reweighted and moved.
    """

    caution: float = 300.0
    haste: float = 4.0
    steadiness: float = 1.0
    foresight: float = 1.5
    blur: float = 0.05
    agility: float = 0.6
    persistence: float = 1.0
    legs: int = 8
    particles: int = 128
    stages: int = 8

    def __post_init__(self) -> None:
        whole_number(self.legs, "legs", most=100)
        whole_number(self.particles, "particles", least=8, most=4096)
        whole_number(self.stages, "stages", most=1000)
        real_number(self.blur, "blur", least=1e-4)  # less would vanish in single precision
        for name, value in vars(self).items():
            real_number(value, name, above=0)


@dataclass(frozen=True)
class Plan:
    """What the robot should do.

    Attributes:
        velocity: (2,), what to drive at until the next step.
        path: (steps, 2), where that is meant to lead.
        times: (steps,), the seconds from now to each point of the path.
        risk: (steps,), the expected number of people touched at each.
        arrived: Whether the robot is within the tolerance of its goal.
        effective_size: The fewest effective particles at any stage of the inference.
    """

    velocity: ndarray
    path: ndarray
    times: ndarray
    risk: ndarray
    arrived: bool
    effective_size: float


class Planner:
    """Steers a round robot that can move in any direction, in metres and seconds.

        p(robot, people) ∝ p(robot | goal) · p(people | everyone's past) · ψ(robot, people)

    The people are integrated out in closed form, so only the robot's path is sampled, and a larger
    crowd adds no noise to the weights.

    Args:
        model: Any forecaster.
        goal: The (x, y) to drive to.
        radius: The robot's.
        max_speed: The robot's, in m/s.
        obstacles: Each a point (2,), or a wall through points (n, 2).
        person_radius: Everyone else's.
        tolerance: The distance from the goal that counts as arrived.
        temperament: How it weighs haste against risk. By default `Temperament()`.
        learn: Whether to learn the site from the people seen, as `LiveForecaster` does.
        seed: Fixes the sampled paths.
    """

    def __init__(
        self,
        model: Forecaster,
        goal: ArrayLike,
        *,
        radius: float = 0.25,
        max_speed: float = 1.5,
        obstacles: Iterable[ArrayLike] = (),
        person_radius: float = 0.25,
        tolerance: float = 0.3,
        temperament: Temperament | None = None,
        learn: bool = True,
        seed: int = 0,
    ) -> None:
        self.radius = real_number(radius, "radius", above=0, most=LARGEST)
        self.max_speed = real_number(max_speed, "max_speed", above=0, most=LARGEST)
        self.person_radius = real_number(person_radius, "person_radius", above=0, most=LARGEST)
        self.tolerance = real_number(tolerance, "tolerance", above=0)
        if not isinstance(temperament, Temperament | None):
            raise ArgumentError("temperament", f"must be a Temperament, not {temperament!r}.")
        self.temperament = temperament or Temperament()
        self._crowd, self._walls = (
            LiveForecaster(model, learn=learn, robots=[Agent.ROBOT]),
            wall_points(obstacles),
        )
        self._velocity, self._planned_at = np.zeros(2), -math.inf
        self._rng = np.random.default_rng(random_seed(seed))
        # Contact is looked for often enough that no walker slips through between two points.
        needed = LEG * (max_speed + _WALKING) / (radius + person_radius)
        self._checks = min(math.ceil(needed), _MOST_CHECKS)
        self._times = LEG / self._checks * np.arange(1, self._checks * self.temperament.legs + 1)
        self.head_for(goal)

    def __copy__(self) -> "Planner":
        """A copy with its own view of the crowd and its own random numbers. It shares the model."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _crowd=copy.copy(self._crowd), _rng=copy.deepcopy(self._rng))
        return twin

    def head_for(self, goal: ArrayLike) -> None:
        """Change the `goal` (x, y), and keep what is known of the crowd."""
        goal, walls = _point(goal, "goal"), self._walls
        self._ground = WalledGround(goal, walls, self.radius) if len(walls) else OpenGround(goal)

    def observe(self, time: Moment, position: ArrayLike, people: Detections) -> None:
        """Take in a frame without planning. The arguments are those of `step`."""
        robot = {Agent.ROBOT: _point(position, "position")}
        self._crowd.observe(time, people)
        self._crowd.observe(time, robot)

    def step(self, time: Moment, position: ArrayLike, people: Detections) -> Plan:
        """Take in a frame and plan from it. Call this at least every 0.4 s.

        Args:
            time: Seconds, a timedelta or a datetime. It must never fall.
            position: The robot's (x, y).
            people: Each id's (x, y).
        """
        self.observe(time, position, people)
        start, search, now = _point(position, "position"), self.temperament, self._crowd.now
        elapsed, self._planned_at = max(now - self._planned_at, _SHORTEST_PERIOD), now
        people_only = np.array([id_ is not Agent.ROBOT for id_ in self._crowd.ids])
        contact, forecast = self.radius + self.person_radius, self._forecast()
        risk = Risk.around(start, forecast, people_only, contact, self.max_speed, search.blur)

        def cost(swerves: ndarray) -> ndarray:
            return self._cost(start, self._drive(start, swerves), risk, elapsed)

        population = anneal(cost, search.particles, 2 * search.legs, search.stages, self._rng)
        path = self._drive(start, mode(cost, population)[None])
        self._velocity = path[0, 0] / self._times[0]
        arrived = bool(np.linalg.norm(self._ground.goal - start) <= self.tolerance)
        return Plan(
            self._velocity.copy(),
            start + path[0],
            self._times.copy(),
            risk(path)[0],
            arrived,
            population.effective_size,
        )

    def _forecast(self) -> Marginals:
        """Everyone's position at each time of a plan.

        Without `times`, a forecaster would get its history at those short intervals too. So it is
        asked at its own step, and the result is interpolated.
        """
        crowd, step = self._crowd, self._crowd.forecaster.step
        if "times" in crowd.forecaster.options:
            return Marginals.of(crowd.forecast(self._times[0].item(), len(self._times)))
        forecast = crowd.forecast(step, math.ceil(round(self._times[-1] / step, 6)))
        return Marginals.of(forecast).at(self._times, evenly_spaced(*crowd.history(), 1)[:, 0])

    def _drive(self, start: ndarray, swerves: ndarray) -> ndarray:
        """The prior: paths (n, steps, 2) from `start`, for standard normal `swerves` (n, 2 legs).

        The velocity is the one that leads to the goal plus an Ornstein-Uhlenbeck process.
        """
        kept = math.exp(-LEG / self.temperament.persistence)
        spread = self.temperament.agility * self.max_speed * math.sqrt(1 - kept**2)
        offset, deviation, strides = np.zeros((len(swerves), 2)), 0.0, []
        for kick in swerves.reshape(len(swerves), -1, 2).swapaxes(0, 1):
            deviation = kept * deviation + spread * kick
            onward = limited(self._ground.way(start + offset) / LEG, self.max_speed)
            strides.append(LEG * limited(onward + deviation, self.max_speed))
            offset = offset + strides[-1]
        return np.stack(strides, axis=1).repeat(self._checks, axis=1).cumsum(axis=1) / self._checks

    def _cost(self, start: ndarray, paths: ndarray, risk: Risk, elapsed: float) -> ndarray:
        """(n,) Minus the log of ψ and of the goal's likelihood, for `paths` from `start`.

        The last plan was made `elapsed` seconds ago.
        """
        search, interval = self.temperament, self._times[0]
        left = lengths(self._ground.way(start + paths[:, self._checks - 1 :: self._checks]))
        delay = (left.mean(axis=1) + left[:, -1]) / (2 * self.max_speed)
        contact = interval * risk(paths) @ np.exp(-self._times / search.foresight)
        jolt = lengths(paths[:, 0] / interval - self._velocity) / self.max_speed
        return (
            search.haste * delay
            + search.caution * contact
            + search.steadiness / elapsed * jolt**2
            + _WALL_COST * self._ground.intrusion(start, paths)
        )


def limited(velocities: ndarray, max_speed: float) -> ndarray:
    """`velocities` (..., 2), slowed to `max_speed` where they exceed it."""
    return velocities * (max_speed / np.maximum(lengths(velocities), max_speed))[..., None]


def _point(value: ArrayLike, name: str) -> ndarray:
    point = as_array(value, name, (2,)).numpy()
    if np.isnan(point).any():
        raise ArgumentError(name, "must be two numbers, not NaN.")
    return point
