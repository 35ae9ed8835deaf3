"""Imperfect motors, odometry and a people tracker."""

from collections import deque
from typing import Any

import numpy as np
from numpy import ndarray

from kinesica.crowd.data.plane import TINY, as_pairs
from kinesica.crowd.navigation.barriers import Barriers
from kinesica.crowd.navigation.drives import Base, State, Twist

_SUBSTEP = 0.05  # seconds
_LAG = 0.1  # seconds in which the motors close all but 1/e of a gap, on top of the drive's delay
_GAIN_ERROR, _PULL = 0.05, 0.03  # the largest: a share of each command, and rad/m to one side
_SLIP = 0.03  # the standard deviation of each substep's motion, as a share of it
_POSITION_NOISE, _HEADING_NOISE, _VELOCITY_NOISE = 0.01, 0.01, 0.02  # m, rad, and m/s or rad/s

_RANGE = 8.0  # metres
_NOISE = 0.07  # metres along each axis
_MISSED, _RENAMED = 0.1, 0.01  # the chances for each person and frame
_FORGOTTEN = 1.0  # seconds hidden, after which someone comes back under a new id


class Motors:
    """A `drive` that acts late, lags, slips and is a little out of calibration."""

    def __init__(self, drive: Base, max_speed: float, rng: np.random.Generator) -> None:
        self._drive, self._max_speed, self._rng = drive, max_speed, rng
        self._gains = 1 + rng.uniform(-_GAIN_ERROR, _GAIN_ERROR, 2)
        self._pull = rng.uniform(-_PULL, _PULL)
        self._pending = deque([Twist(0j, 0.0)] * round(drive.delay / _SUBSTEP))

    def run(self, state: State, command: ndarray, seconds: float) -> State:
        """The state `seconds` after this `command` was sent."""
        drive, share = self._drive, -np.expm1(-_SUBSTEP / _LAG)
        for _ in range(round(seconds / _SUBSTEP)):
            self._pending.append(drive.twist(command))
            linear, turn = drive.capped(self._pending.popleft(), self._max_speed)
            gains = self._gains * self._rng.normal(1, _SLIP, 2)
            linear, turn = gains[0] * linear, gains[1] * turn + self._pull * linear.real
            now = state.velocity * state.facing.conjugate()
            aim = Twist(now + share * (linear - now), state.turn + share * (turn - state.turn))
            state = drive.move(state, aim, _SUBSTEP)
        return state

    def odometry(self, state: State) -> dict[str, Any]:
        """The measured position, heading and velocity."""
        rng = self._rng
        return {
            "position": rng.normal(as_pairs(state.position), _POSITION_NOISE),
            "heading": rng.normal(np.angle(state.facing), _HEADING_NOISE),
            "velocity": rng.normal(self._drive.command(state), _VELOCITY_NOISE),
        }


class Tracker:
    """Sees `count` people from the robot, unless `barriers` or other people hide them."""

    def __init__(self, count: int, barriers: Barriers, rng: np.random.Generator) -> None:
        self._barriers, self._rng = barriers, rng
        self._ids, self._seen = np.arange(count), np.zeros(count)

    def detect(self, time: float, robot: complex, places: ndarray, radii: ndarray) -> dict:
        """The noisy (x, y) of those who are detected, by id."""
        rng, offsets = self._rng, places - robot
        # Everyone's place (sight lines, people) along and across each line of sight.
        local = offsets * (offsets.conj() / (abs(offsets) + TINY))[:, None]
        between = (local.real > 0) & (local.real < (abs(offsets) - radii)[:, None])
        hidden = (between & (abs(local.imag) < radii / 2)).any(axis=1)
        hidden |= (abs(offsets) > _RANGE) | self._barriers.crossed(np.array(robot), places)
        missed, renamed = rng.random((2, len(places))) < [[_MISSED], [_RENAMED]]
        seen = ~(hidden | missed)
        renamed |= seen & (time - self._seen > _FORGOTTEN)
        self._ids[renamed] = self._ids.max() + 1 + np.arange(renamed.sum())
        self._seen[seen] = time
        points = rng.normal(as_pairs(places), _NOISE)
        return dict(zip(self._ids[seen].tolist(), points[seen], strict=True))
