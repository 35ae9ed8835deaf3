"""Planning as inference: the robot is one more agent, and its plan is its likeliest path."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from kinesica.base.errors import InputError
from kinesica.crowd.model.forecaster import Forecaster
from kinesica.crowd.model.history import as_array
from kinesica.crowd.navigation.live import Detections, LiveForecaster
from kinesica.crowd.navigation.risk import Risk
from kinesica.crowd.navigation.sampler import anneal, mode
from kinesica.crowd.navigation.terrain import OpenGround, WalledGround, lengths, wall_points

LEG = 0.4  # seconds for which a plan holds each velocity
_WALKING = 1.0  # m/s
_WALL_COST = 1e5  # nats for each metre by which a path cuts into an obstacle
_ROBOT = object()  # the robot's id among the people's


@dataclass(frozen=True)
class Temperament:
    """How the planner weighs haste against risk, and how hard it searches."""

    caution: float = 300.0  # nats for each second of expected contact
    haste: float = 4.0  # nats for each second of delay
    steadiness: float = 1.0  # nats for changing velocity by the top speed within a second
    foresight: float = 1.5  # seconds; a contact this far off counts 1/e, as plans change until then
    blur: float = 0.05  # metres of doubt about every position, on top of the forecast's
    agility: float = 0.6  # the prior's spread of velocity, as a share of the top speed
    persistence: float = 1.0  # seconds for which a swerve tends to last
    legs: int = 8  # of 0.4 s each
    particles: int = 128
    stages: int = 8

    def __post_init__(self) -> None:
        require_positive(**vars(self))
        if not all(isinstance(n, int) for n in (self.legs, self.particles, self.stages)):
            raise InputError("legs, particles and stages must be whole numbers.")


@dataclass(frozen=True)
class Plan:
    """Drive at `velocity` (2,) now, to follow `path` (steps, 2) at `times` (steps,).

    `risk` (steps,) is the expected number of people touched at each point of the path, and
    `effective_size` the least effective number of particles while it was inferred.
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
    crowd adds no noise to the weights. The robot has arrived within `tolerance` of the `goal`.
    Each of the `obstacles` is a point (2,) or a wall through points (n, 2).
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
        seed: int = 0,
    ) -> None:
        require_positive(
            radius=radius, max_speed=max_speed, person_radius=person_radius, tolerance=tolerance
        )
        self._crowd, self._walls = LiveForecaster(model), wall_points(obstacles)
        if model.unit != "m":
            raise InputError(f"The planner needs a model in metres, not {model.unit}: set unit=m.")
        self.radius, self.max_speed, self.person_radius = radius, max_speed, person_radius
        self.tolerance, self.temperament = tolerance, temperament or Temperament()
        self._velocity, self._planned_at = np.zeros(2), -math.inf
        self._random = np.random.default_rng(seed)
        # Contact is looked for often enough that no walker slips through between two points.
        self._checks = min(math.ceil(LEG * (max_speed + _WALKING) / (radius + person_radius)), 8)
        self._times = LEG / self._checks * np.arange(1, self._checks * self.temperament.legs + 1)
        self.head_for(goal)

    def head_for(self, goal: ArrayLike) -> None:
        """Change the goal, and keep what is known of the crowd."""
        goal, walls = _point(goal, "goal"), self._walls
        self._ground = WalledGround(goal, walls, self.radius) if len(walls) else OpenGround(goal)

    def observe(self, time: float, position: ArrayLike, people: Detections) -> None:
        """Take in a frame without planning: the robot's `position`, and the `people` by id."""
        self._crowd.observe(time, people)
        self._crowd.observe(time, {_ROBOT: _point(position, "position")})

    def step(self, time: float, position: ArrayLike, people: Detections) -> Plan:
        """Take in a frame and plan from it. Call this at least every 0.4 s."""
        self.observe(time, position, people)
        start, search = _point(position, "position"), self.temperament
        elapsed, self._planned_at = max(time - self._planned_at, 0.05), time
        forecast = self._crowd.forecast(self._times[0].item(), len(self._times))
        people_only = np.array([id_ is not _ROBOT for id_ in self._crowd.ids])
        contact = self.radius + self.person_radius
        risk = Risk.around(start, forecast, people_only, contact, self.max_speed, search.blur)

        def cost(swerves: ndarray) -> ndarray:
            return self._cost(start, self._drive(start, swerves), risk, elapsed)

        population = anneal(cost, search.particles, 2 * search.legs, search.stages, self._random)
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
        raise InputError(f"{name} must be two numbers, not NaN.")
    return point


def require_positive(**settings: float) -> None:
    """Refuse the first of `settings` that is not a finite number above zero."""
    for name, value in settings.items():
        if not (isinstance(value, float | Real) and 0 < value < math.inf):
            raise InputError(f"{name} must be a number above zero, not {value!r}.")
