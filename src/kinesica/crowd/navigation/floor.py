"""The obstacles of a site as one robot meets them: where it fits, and which goals it can reach."""

from collections.abc import Iterator

import numpy as np
from numpy import ndarray

from kinesica.base.errors import ArgumentError
from kinesica.crowd.navigation.barriers import Barriers
from kinesica.crowd.navigation.roadmap import Roadmap
from kinesica.crowd.navigation.terrain import OpenGround, WalledGround
from kinesica.crowd.navigation.walls import SPACING, Obstacles, Walls

_POCKET = 0.05  # of a map's floor; a goal that is sealed into less is taken to be out of reach
_BERTH = 0.3  # metres that a way round standing people must leave between them and the robot


class Floor:
    """The `obstacles` for a robot of `radius`, which arrives within `tolerance` of a goal.

    Points are complex.

    Attributes:
        barriers: The obstacles that hold people back.
    """

    def __init__(self, obstacles: Obstacles, radius: float, tolerance: float) -> None:
        if isinstance(obstacles, Iterator):  # it is read twice
            obstacles = list(obstacles)
        self._walls, self.barriers = Walls(obstacles), Barriers(obstacles)
        if self._walls and radius < SPACING / 2:  # it would slip between a wall's points
            raise ArgumentError("radius", f"must be at least {SPACING / 2:g} m among obstacles.")
        self._roadmap = Roadmap(self._walls, radius) if self._walls else None
        self._tolerance = tolerance

    def ways_to(self, goal: complex) -> OpenGround:
        """The ways to `goal` from everywhere."""
        if self._roadmap is None:
            return OpenGround(goal)
        return WalledGround(goal, self._roadmap, self._tolerance)

    def ways_round(self, places: ndarray, radii: ndarray, goal: complex) -> OpenGround:
        """The ways to `goal` that keep clear of the people who stand at `places`, among walls."""
        if self._roadmap is None:
            return OpenGround(goal)
        return WalledGround(goal, self._roadmap.without(places, radii + _BERTH), self._tolerance)

    def covers(self, place: complex) -> bool:
        """Whether `place` is in a cell of the map that is closed to the robot."""
        return bool(self._walls.cover(np.array([place]))[0])

    def refuse_unreachable(self, goal: complex, ways: OpenGround, start: complex | None) -> None:
        """Refuse a `goal` if the `ways` to it are of no use from `start`, which may be unknown."""
        if not isinstance(ways, WalledGround):
            return
        if not ways.share:
            fault = "is in or too near an obstacle or unknown space: move it"
        elif start is None and self._walls.map is not None and ways.share < _POCKET:
            fault = "is walled off: move it, or give a start on the same side"
        elif start is None or ways.reaches(start) or self.covers(start):
            return  # a start off the floor is a fault of localisation, and not of the goal
        else:
            fault = "is out of reach: there is no way to the goal that the robot fits"
        raise ArgumentError("goal", f"({goal.real:g}, {goal.imag:g}) {fault}.")
