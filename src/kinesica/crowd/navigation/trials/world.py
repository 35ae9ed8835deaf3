"""What a simulated world gives the robot that is driven through it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy import ndarray

from kinesica.crowd.navigation.drives import Drive, State
from kinesica.crowd.navigation.maps import OccupancyMap


@dataclass(frozen=True)
class Trip:
    """What a driver is told before it sets off. Its fields are arguments of `Planner`.

    Attributes:
        start: The robot's (x, y).
        goal: The (x, y) to drive to.
        radius: The robot's.
        max_speed: The robot's, in m/s.
        drive: Its base, or None if it takes any velocity at once.
        obstacles: The map, or nothing.
        person_radius: The largest that anyone has.
        tolerance: The distance from the goal that counts as arrived.
        seed: For the driver's own random numbers.
    """

    start: ndarray
    goal: ndarray
    radius: float
    max_speed: float
    drive: Drive | None
    obstacles: OccupancyMap | tuple[()]
    person_radius: float
    tolerance: float
    seed: int


class World(ABC):
    """One episode. Points and velocities are complex.

    Attributes:
        trip: The robot's task.
        robot: Its true state.
        places: (people,), where they truly are.
        radii: (people,).
        ids: (people,), which change when someone is replaced.
        talkers: (pairs, 2), the indices of people who stand in conversation.
    """

    period: ClassVar[float]  # seconds between steps
    limit: ClassVar[float]  # seconds that the robot has
    ends_at_touch: ClassVar[bool]

    trip: Trip
    robot: State
    places: ndarray
    radii: ndarray
    ids: ndarray
    talkers: ndarray = np.zeros((0, 2), dtype=int)

    @abstractmethod
    def sense(self, time: float) -> dict[str, Any]:
        """The arguments of a driver's `step` at `time`, other than the time itself."""

    @abstractmethod
    def advance(self, time: float, command: ndarray) -> None:
        """Move everyone on by one period from `time`, with the robot sent this `command`."""

    @property
    def arrived(self) -> bool:
        """Whether the robot has done its task."""
        return bool(abs(self.robot.position - complex(*self.trip.goal)) <= self.trip.tolerance)

    def wall_gap(self) -> float:
        """The metres between the robot's edge and a wall."""
        return np.inf
