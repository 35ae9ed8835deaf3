"""A robot with inertia and imperfect senses, on a map, among people of whom most make way."""

from itertools import combinations, pairwise
from typing import Any

import numpy as np
from numpy import ndarray

from kinesica.crowd.data.plane import as_pairs, limited, unit
from kinesica.crowd.navigation.barriers import Barriers
from kinesica.crowd.navigation.drives import Base, State
from kinesica.crowd.navigation.maps import FREE, OCCUPIED, OccupancyMap
from kinesica.crowd.navigation.trials.hardware import Motors, Tracker
from kinesica.crowd.navigation.trials.layouts import Layout
from kinesica.crowd.navigation.trials.orca import Orca
from kinesica.crowd.navigation.trials.world import Trip, World
from kinesica.crowd.navigation.walls import Walls

_RESOLUTION = 0.05  # metres to a cell of the map
_ROBOT_RADIUS, _ROBOT_SPEED, _TOLERANCE = 0.3, 1.0, 0.3
_AT_REST = 0.1  # m/s
_RADIUS, _SPEEDS, _ACCELERATION = 0.25, (0.8, 1.4), 2.5  # of people: m, m/s and m/s²
_HORIZON, _PADDING = 2.0, 0.05  # of their ORCA: seconds, and metres added to each radius
_DISTRACTED = 0.25  # the share of walkers who notice the robot only at the last moment
_LAST_MOMENT = 0.3  # metres between the bodies
_WOBBLE = 0.1  # m/s of noise in their wishes, which also breaks ORCA's deadlocks
_REACHED = 0.4  # metres from a point of a route
_CLEAR_START = 2.0  # metres around the robot in which nobody starts


class Indoors(World):
    """One trip through a `layout`. The robot has arrived once it is at rest at its goal.

    Args:
        layout: The floor and its people.
        drive: The robot's base.
        rng: Fixes the episode.
        seed: For the driver.
    """

    period, limit, ends_at_touch = 0.1, 60.0, False

    def __init__(self, layout: Layout, drive: Base, rng: np.random.Generator, seed: int) -> None:
        lines = [as_pairs(wall) for wall in layout.walls]
        floor, (start, goal) = _floor_plan(lines), as_pairs([layout.start, layout.goal])
        self.trip = Trip(
            start, goal, _ROBOT_RADIUS, _ROBOT_SPEED, drive, floor, _RADIUS, _TOLERANCE, seed
        )
        self.robot = State(layout.start, 0j, np.exp(1j * rng.uniform(-np.pi, np.pi)), 0.0)
        self._orca, self._walls = Orca(self.period, _HORIZON, lines), Walls(floor)
        self._place_people(layout, rng)
        self._rng, motors, tracker = rng.spawn(3)
        self._motors = Motors(drive, _ROBOT_SPEED, motors)
        self._tracker = Tracker(len(self.places), Barriers(floor), tracker)
        self._detections: dict = {}

    def sense(self, time: float) -> dict[str, Any]:
        """The tracker's frames come one period late."""
        late = self._detections
        self._detections = self._tracker.detect(time, self.robot.position, self.places, self.radii)
        return self._motors.odometry(self.robot) | {"people": late, "seen": time - self.period}

    def advance(self, time: float, command: ndarray) -> None:
        robot, count = self.robot, len(self.places)
        agents = self.places, self._velocities, self._wishes(), self.radii + _PADDING, self._speeds
        own = robot.position, robot.velocity, robot.velocity, _ROBOT_RADIUS + _PADDING, _ROBOT_SPEED
        gaps = abs(self.places - robot.position) - self.radii - _ROBOT_RADIUS
        heedful = self._orca(*map(np.append, agents, own))[:count]
        chosen = np.where(self._distracted & (gaps > _LAST_MOMENT), self._orca(*agents), heedful)
        self._velocities += limited(chosen - self._velocities, _ACCELERATION * self.period)
        self.places = self.places + self.period * self._velocities
        self.robot = self._motors.run(robot, command, self.period)

    @property
    def arrived(self) -> bool:
        return super().arrived and abs(self.robot.velocity) < _AT_REST

    def wall_gap(self) -> float:
        return self._walls.tree.query(as_pairs(self.robot.position))[0] - _ROBOT_RADIUS

    def _place_people(self, layout: Layout, rng: np.random.Generator) -> None:
        """The walkers come first, each somewhere along the route, and then those who stand."""
        standing = [place for group in layout.groups for place in group]
        walkers: list[complex] = []
        self._routes, self._next = [np.append(r, r[-2:0:-1]) for r in layout.routes], []
        for route in self._routes:
            while True:
                leg = rng.integers(len(route))
                place = route[leg - 1] + rng.random() * (route[leg] - route[leg - 1])
                clear = all(abs(place - other) > 3 * _RADIUS for other in standing + walkers)
                if clear and abs(place - layout.start) > _CLEAR_START:
                    break
            walkers.append(place)
            self._next.append(leg)
        self.places = np.array(walkers + standing)
        count = len(self.places)
        self.ids, self.radii = np.arange(count), np.full(count, _RADIUS)
        self._speeds = rng.uniform(*_SPEEDS, count) * (self.ids < len(walkers))
        self._distracted = rng.random(count) < _DISTRACTED
        self._velocities = np.zeros(count, dtype=complex)
        edges = len(walkers) + np.cumsum([0, *map(len, layout.groups)])
        pairs = [pair for span in pairwise(edges) for pair in combinations(range(*span), 2)]
        self.talkers = np.array(pairs, dtype=int).reshape(-1, 2)

    def _wishes(self) -> ndarray:
        aims = self.places.copy()
        for person, route in enumerate(self._routes):
            if abs(route[self._next[person]] - self.places[person]) < _REACHED:
                self._next[person] = (self._next[person] + 1) % len(route)
            aims[person] = route[self._next[person]]
        wobble = self._rng.normal(0, _WOBBLE, 2 * len(aims)).view(complex)
        return self._speeds * unit(aims - self.places) + wobble


def _floor_plan(lines: list[ndarray]) -> OccupancyMap:
    """The map whose occupied cells are those that the walls pass through."""
    points = as_pairs(Walls(lines).points)
    corner = points.min(axis=0) - 1.5 * _RESOLUTION
    columns, rows = ((points - corner) / _RESOLUTION).astype(int).T
    cells = np.full((rows.max() + 2, columns.max() + 2), FREE)
    cells[rows, columns] = OCCUPIED
    return OccupancyMap(cells, _RESOLUTION, (corner[0], corner[1], 0.0))
