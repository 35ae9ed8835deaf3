"""How a robot's base can move. Points and velocities are complex, and may be arrays."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy import ndarray

from kinesica.base.arguments import real_number
from kinesica.base.errors import ArgumentError
from kinesica.crowd.data.plane import as_pairs, limited

LEG = 0.4  # seconds for which a plan holds each wished velocity
_QUICKEST_TURN = 2.5  # rad/s for each radian off course; more would weave at the slowest control
_PURPOSEFUL = 0.25  # m/s; a slower wish is turned toward only in proportion
_GENTLE = 0.6  # of the greatest acceleration, with which a robot brakes for its goal
_SETTLING = 0.6  # seconds: the time constant of the final approach to the goal
_TRUSTED = 0.3  # seconds beyond the delay by which the motors may lag their commands


class State(NamedTuple):
    """A robot's motion over the ground."""

    position: Any
    velocity: Any
    facing: Any  # of length 1
    turn: Any  # rad/s, anticlockwise


class Twist(NamedTuple):
    """A motion in the robot's own frame."""

    linear: Any  # m/s forward + i leftward
    turn: Any


class Drive:
    """A disc that takes any velocity at once. Its command is that velocity's x and y."""

    delay: float = 0.0
    inertial: ClassVar[bool] = False
    size: ClassVar[int] = 2  # of a command, and of a measured velocity

    def twist(self, command: ndarray) -> Twist:
        """The motion that a `command`, or a measured velocity, stands for."""
        return Twist(complex(*command), 0.0)

    def capped(self, twist: Twist, max_speed: float) -> Twist:
        """The nearest motion to `twist` that may be commanded."""
        return Twist(limited(twist.linear, max_speed), twist.turn)

    def command(self, state: State) -> ndarray:
        """What the motors take in order to move as in `state`."""
        return as_pairs(state.velocity)

    def steer(self, state: State, wish: Any) -> Twist:
        """The motion to aim for in order to come to the velocity `wish`, over the ground."""
        return Twist(wish, 0.0)

    def move(self, state: State, aim: Twist, seconds: float) -> State:
        """The state after `seconds` of changing the motion toward `aim`, within the limits."""
        return State(state.position + seconds * aim.linear, aim.linear, state.facing, 0.0)

    def approach(self, left: ndarray) -> ndarray:
        """The speed from which it comes smoothly to rest in `left` metres."""
        return left / LEG

    def state(self, position: complex, heading: float, measured: Twist, sent: Twist) -> State:
        """The state when the next command takes effect, from the `measured` and `sent` motions."""
        return State(position, sent.linear, 1 + 0j, 0.0)


@dataclass(frozen=True)
class Base(Drive):
    """A base with inertia, which turns to face where it is going."""

    max_acceleration: float = 0.8
    max_turn_rate: float = 1.5
    max_turn_acceleration: float = 3.0
    delay: float = 0.1
    inertial = True

    def __post_init__(self) -> None:
        for name in ("max_acceleration", "max_turn_rate", "max_turn_acceleration"):
            real_number(getattr(self, name), name, above=0)
        real_number(self.delay, "delay", least=0, most=1)

    def capped(self, twist: Twist, max_speed: float) -> Twist:
        return Twist(limited(twist.linear, max_speed), _within(twist.turn, self.max_turn_rate))

    def approach(self, left: ndarray) -> ndarray:
        braking, lag = _GENTLE * self.max_acceleration, _SETTLING
        return np.sqrt((braking * lag) ** 2 + 2 * braking * left) - braking * lag

    def state(self, position: complex, heading: float, measured: Twist, sent: Twist) -> State:
        # Measured motion lags the commands, so accelerating from it would be too slow. Start from
        # the last command instead, unless the motors have plainly not followed that.
        lag = self.delay + _TRUSTED
        most, most_turn = lag * self.max_acceleration, lag * self.max_turn_acceleration
        linear = measured.linear + limited(sent.linear - measured.linear, most)
        turn = measured.turn + min(max(sent.turn - measured.turn, -most_turn), most_turn)
        halfway = np.exp(1j * (heading + self.delay * (measured.turn + turn) / 4))
        facing = halfway**2 * np.exp(-1j * heading)
        position += self.delay * halfway * (measured.linear + linear) / 2
        return State(position, linear * facing, facing, turn)

    def _turn_toward(self, wish: Any) -> Any:
        """The rad/s that bring it round to `wish`, in its own frame, without overshooting."""
        gain = min(_QUICKEST_TURN, 1.2 * math.sqrt(self.max_turn_acceleration))
        wanted = gain * np.arctan2(wish.imag, wish.real) * np.minimum(abs(wish) / _PURPOSEFUL, 1)
        return _within(wanted, self.max_turn_rate)

    def _turned(self, state: State, aim: Twist, seconds: float) -> tuple[Any, Any]:
        """The facing and the turn rate after `seconds`."""
        turn = state.turn + _within(aim.turn - state.turn, seconds * self.max_turn_acceleration)
        return state.facing * np.exp(0.5j * seconds * (state.turn + turn)), turn


@dataclass(frozen=True)
class DifferentialDrive(Base):
    """Two driven wheels. Its command and measured velocity are (m/s forward, rad/s anticlockwise).

    It turns on the spot, and never reverses.

    Args:
        max_acceleration: In m/s², for braking too.
        max_turn_rate: In rad/s.
        max_turn_acceleration: In rad/s².
        delay: The seconds from a measurement until the motors act on the command that it led to.
    """

    def twist(self, command: ndarray) -> Twist:
        return Twist(complex(command[0]), command[1])

    def command(self, state: State) -> ndarray:
        return np.array([max((state.velocity * state.facing.conjugate()).real, 0), state.turn])

    def steer(self, state: State, wish: Any) -> Twist:
        wish = wish * state.facing.conjugate()
        forward = np.maximum(wish.real, 0)
        return Twist(forward**3 / (abs(wish) ** 2 + 1e-12), self._turn_toward(wish))

    def move(self, state: State, aim: Twist, seconds: float) -> State:
        speed = (state.velocity * state.facing.conjugate()).real
        speed = speed + _within(aim.linear.real - speed, seconds * self.max_acceleration)
        facing, turn = self._turned(state, aim, seconds)
        velocity = speed * facing
        position = state.position + seconds / 2 * (state.velocity + velocity)
        return State(position, velocity, facing, turn)


@dataclass(frozen=True)
class OmnidirectionalDrive(Base):
    """A base that can also move sideways, such as one on mecanum wheels.

    Its command and measured velocity are (m/s forward, m/s leftward, rad/s anticlockwise).

    Args:
        max_acceleration: In m/s² over the ground, in any direction.
        max_turn_rate: In rad/s.
        max_turn_acceleration: In rad/s².
        delay: The seconds from a measurement until the motors act on the command that it led to.
    """

    size = 3

    def twist(self, command: ndarray) -> Twist:
        return Twist(complex(*command[:2]), command[2])

    def command(self, state: State) -> ndarray:
        return np.append(as_pairs(state.velocity * state.facing.conjugate()), state.turn)

    def steer(self, state: State, wish: Any) -> Twist:
        back = state.facing.conjugate()
        return Twist(wish * back, self._turn_toward(state.velocity * back))

    def move(self, state: State, aim: Twist, seconds: float) -> State:
        change = aim.linear * state.facing - state.velocity
        velocity = state.velocity + limited(change, seconds * self.max_acceleration)
        position = state.position + seconds / 2 * (state.velocity + velocity)
        return State(position, velocity, *self._turned(state, aim, seconds))


def require_base(drive: Any) -> None:
    """Refuse a `drive` that is not a base with inertia."""
    if not isinstance(drive, Base):
        kinds = "a DifferentialDrive or an OmnidirectionalDrive"
        raise ArgumentError("drive", f"must be {kinds}, not {drive!r}.")


def _within(values: Any, most: float) -> Any:
    """`np.clip` about zero, at a third of its cost on short arrays."""
    return np.minimum(np.maximum(values, -most), most)
