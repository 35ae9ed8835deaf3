"""The CrowdNav benchmark, in the settings of CrowdNav++ (Liu et al. 2023) with random people."""

from typing import Any

import numpy as np
from numpy import ndarray

from kinesica.crowd.data.plane import as_pairs, limited
from kinesica.crowd.navigation.drives import State
from kinesica.crowd.navigation.trials.orca import Orca
from kinesica.crowd.navigation.trials.world import Trip, World

ORCA_HORIZON, ORCA_PADDING = 5.0, 0.16  # seconds, and metres added to each radius
_PEOPLE, _RADII, _SPEEDS = 20, (0.3, 0.5), (0.5, 1.5)
_ARENA, _SHORTEST = 6.0, 8.0  # metres: the robot's square reaches this far, and its least trip
_CIRCLE, _SCATTER, _SPACE = _ARENA * np.sqrt(2), 2.0, 0.25  # metres
_ROBOT_RADIUS, _ROBOT_SPEED, _SIGHT = 0.3, 1.0, 5.0
_TRIES = 200  # places on the circle, of which the first clear one is taken
_WHIM = 5.0  # seconds between even chances of a new goal


class CrowdNav(World):
    """Twenty people cross a circle, blind to a robot that sees them exactly and has no inertia.

    Args:
        rng: Fixes the episode.
        seed: For the driver.
    """

    period, limit, ends_at_touch = 0.25, 50.0, True

    def __init__(self, rng: np.random.Generator, seed: int) -> None:
        self._rng, self._orca = rng, Orca(self.period, ORCA_HORIZON)
        start = goal = np.zeros(2)
        while np.linalg.norm(goal - start) < _SHORTEST:
            start, goal = rng.uniform(-_ARENA, _ARENA, (2, 2))
        self.trip = Trip(
            start, goal, _ROBOT_RADIUS, _ROBOT_SPEED, None, (), _RADII[1], _ROBOT_RADIUS, seed
        )
        self.robot = State(complex(*start), 0j, 1 + 0j, 0.0)
        self.places, self._goals = np.full((2, _PEOPLE), complex(np.inf))
        self.radii, self._speeds = np.zeros((2, _PEOPLE))
        self.ids, self._velocities = np.full(_PEOPLE, -1), np.zeros(_PEOPLE, dtype=complex)
        for person in range(_PEOPLE):
            self._enter(person)

    def sense(self, time: float) -> dict[str, Any]:
        gaps = abs(self.places - self.robot.position) - self.radii - _ROBOT_RADIUS
        near = gaps <= _SIGHT
        people = dict(zip(self.ids[near].tolist(), as_pairs(self.places[near]), strict=True))
        return {"position": as_pairs(self.robot.position), "people": people}

    def advance(self, time: float, command: ndarray) -> None:
        if time > 0 and time % _WHIM == 0:
            for person in np.flatnonzero(self._rng.random(_PEOPLE) < 0.5).tolist():
                self._goals[person] = self._new_goal(person)
        ahead, radii = self._goals - self.places, self.radii + ORCA_PADDING
        wishes = self._speeds * limited(ahead / self._speeds, 1)
        self._velocities = self._orca(self.places, self._velocities, wishes, radii, self._speeds)
        self.places = self.places + self.period * self._velocities
        velocity = limited(np.array(complex(*command)), _ROBOT_SPEED).item()
        self.robot = State(self.robot.position + self.period * velocity, velocity, 1 + 0j, 0.0)
        for person in np.flatnonzero(abs(self._goals - self.places) < self.radii).tolist():
            self._enter(person)

    def _enter(self, person: int) -> None:
        """Put a new person at rest on the circle, in the place of `person`."""
        rng = self._rng
        self.radii[person], self._speeds[person] = rng.uniform(*_RADII), rng.uniform(*_SPEEDS)
        place = self._clear_place(person, 0, _SCATTER)
        self.places[person], self._goals[person], self._velocities[person] = place, -place, 0
        self.ids[person] = self.ids.max() + 1

    def _new_goal(self, person: int) -> complex:
        return self._clear_place(person, -self._speeds[person] / 2, self._speeds[person] / 2)

    def _clear_place(self, person: int, low: float, high: float) -> complex:
        """A point of the circle, shifted by `low` to `high`, clear of others and their goals."""
        others, rng = np.arange(_PEOPLE) != person, self._rng
        robot = [self.robot.position, complex(*self.trip.goal)]
        taken = np.concatenate([self.places[others], self._goals[others], robot])
        radii = np.concatenate([self.radii[others], self.radii[others], [_ROBOT_RADIUS] * 2])
        shifts = rng.uniform(low, high, 2 * _TRIES).view(complex)
        places = _CIRCLE * np.exp(2j * np.pi * rng.random(_TRIES)) + shifts
        space = (abs(places[:, None] - taken) - radii - self.radii[person]).min(axis=1)
        return places[space.clip(max=_SPACE).argmax()]  # the circle can be full
