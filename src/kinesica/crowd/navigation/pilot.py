"""What every driver needs besides its choice of path: a goal among walls, and a base to command."""

import math
from typing import Any

import numpy as np
from numpy import ndarray

from kinesica.base.errors import ArgumentError
from kinesica.crowd.data.plane import TINY
from kinesica.crowd.navigation.company import Detour
from kinesica.crowd.navigation.drives import Drive, State, Twist
from kinesica.crowd.navigation.standoff import Retreat
from kinesica.crowd.navigation.terrain import OpenGround, Way

_AT_REST = 0.1  # m/s and rad/s, as measured
_FASTEST = 100.0  # m/s or rad/s; a measurement beyond that is a fault
_STILL = Twist(0j, 0.0)


class Pilot:
    """Follows the plain way to a goal, and turns wishes into commands that a base can follow.

    Args:
        drive: The base.
        max_speed: Its greatest, in m/s.
        tolerance: The distance from the goal that counts as arrived.

    Attributes:
        goal: Where it is sent, as a complex number.
        ground: The ways there.
        detour: A group of people that the plain way goes round, or a place that it goes back to.
        arrived: Whether it is there, and at rest if it has inertia.
    """

    def __init__(self, drive: Drive, max_speed: float, tolerance: float) -> None:
        self.drive, self.max_speed, self.tolerance = drive, max_speed, tolerance
        self._sent: Twist | None = None
        self._measured = _STILL
        self.detour: Detour | Retreat | None = None
        self.head_for(0j, OpenGround(0j))

    def head_for(self, goal: complex, ground: OpenGround) -> None:
        """Set the `goal`, and the `ground` that leads there."""
        self.goal, self.ground, self.arrived = goal, ground, False

    def locate(self, position: complex, heading: float, velocity: Any) -> State:
        """The state in which the next command will find the robot, from what was measured."""
        self._measured = self._sent or _STILL
        if velocity is not None:
            values = measurement(velocity, "velocity", self.drive.size)
            if (abs(values) < _FASTEST).all():
                self._measured = self.drive.capped(self.drive.twist(values), self.max_speed)
        sent = self._sent or self._measured
        there = abs(position - self.goal) <= self.tolerance
        resting = max(map(abs, self._measured)) < _AT_REST and max(map(abs, sent)) < TINY
        self.arrived = bool(there and (self.arrived or resting or not self.drive.inertial))
        return self.drive.state(position, heading, self._measured, sent)

    def way(self, points: ndarray) -> tuple[ndarray, Way]:
        """The plain way's velocity at `points`, and the `Way` from them."""
        way = self.ground.way(points)
        way = way if self.detour is None else self.detour.bend(points, way)
        speed = np.minimum(np.minimum(self.drive.approach(way.left), way.pace), self.max_speed)
        if self.drive.inertial:  # it would circle an exact point, so it stops when near enough
            spare = self.tolerance - abs(self.ground.goal - self.goal)
            left = np.maximum(way.left - (spare if self.arrived else spare / 2), 0)
            speed, way = speed * (left > 0), way._replace(left=left)
        return way.ahead * (speed / (abs(way.ahead) + TINY)), way

    def command(self, state: State, aim: Twist, period: float) -> ndarray:
        """The command that makes for `aim` from `state`, as far as one `period` allows."""
        moved = self.drive.move(state, aim, period)
        command = self.drive.command(moved)
        command[abs(command) < 1e-9] = 0
        self._sent = self.drive.twist(command)
        return command


def measurement(value: Any, name: str, size: int) -> ndarray:
    """`size` measured numbers, which may be NaN or infinite where a sensor has failed."""
    try:
        numbers = np.array(value, dtype=float)
    except (TypeError, ValueError):
        numbers = np.zeros(0)
    if numbers.size != size:
        wanted = "a number" if size == 1 else f"{size} numbers"
        raise ArgumentError(name, f"must be {wanted}, not {value!r}.")
    return numbers.ravel()


def heading_of(heading: float | None, drive: Drive) -> float:
    """The measured `heading`, which a base that turns cannot do without."""
    if heading is None and drive.inertial:
        raise ArgumentError("heading", f"must be given to a {type(drive).__name__}, in radians.")
    angle = 0.0 if heading is None else measurement(heading, "heading", 1)[0]
    return float(angle) if math.isfinite(angle) else math.nan
