"""What a robot does when it makes no headway: give way, squeeze by, or look for another way."""

from dataclasses import dataclass
from typing import NamedTuple

from numpy import ndarray

from kinesica.crowd.navigation.terrain import Way

_WAITING, _FED_UP = 1.0, 6.0  # seconds of stalling: until it says so, and until it squeezes by
_GIVING_UP = 10.0  # seconds of stalling and giving way, until it looks for another way
_RECOVERY = 0.5  # seconds of stalling that a second of headway makes up for
_URGENCY = 2.0  # by which haste has grown when it is fed up
_BEFORE_YIELDING, _YIELDING = 2.0, 6.0  # seconds before giving way, doubled each time, and of it
_CRUMB, _CRUMBS = 0.5, 4  # metres between the remembered points of its trail, and how many


class Retreat(NamedTuple):
    """A complex `place` to make for instead of the goal."""

    place: complex

    def bend(self, points: ndarray, way: Way) -> Way:
        """The way from `points` to that place."""
        return way._replace(ahead=self.place - points, left=abs(self.place - points))


@dataclass
class Standoff:
    """Keeps count of the seconds for which a robot has `stalled` on one trip."""

    stalled: float = 0.0
    _trail: tuple[complex, ...] = ()
    _yielding: float = 0.0  # the seconds of giving way that are left
    _yields: int = 0
    _hemmed: float = 0.0  # the seconds for which it has stalled while hemmed in
    _held_up: float = 0.0  # those for which it has stalled or given way

    @property
    def waiting(self) -> bool:
        return self.stalled >= _WAITING

    @property
    def fed_up(self) -> bool:
        return self.stalled >= _FED_UP

    @property
    def urgency(self) -> float:
        """The factor on its haste."""
        return 1 + _URGENCY * min(self.stalled / _FED_UP, 1)

    @property
    def retreat(self) -> Retreat | None:
        """Back along its trail, while it is giving way."""
        return Retreat(self._trail[0]) if self._yielding > 0 else None

    def gives_up(self) -> bool:
        """Whether it is time to look for another way. If so, the count starts again."""
        due = self._held_up >= _GIVING_UP
        if due:
            self._held_up = 0.0
        return due

    def update(self, seconds: float, place: complex, stalls: bool, hemmed_in: bool) -> None:
        """Count `seconds` at `place`, where the robot may be `hemmed_in` by a wall and a person."""
        self._held_up = _counted(self._held_up, seconds, stalls or self._yielding > 0)
        if self._yielding > 0:
            self._yielding -= seconds
            return
        if not self._trail or abs(place - self._trail[-1]) > _CRUMB:
            self._trail = (*self._trail, place)[-_CRUMBS:]
        self.stalled = _counted(self.stalled, seconds, stalls)
        self._hemmed = _counted(self._hemmed, seconds, stalls and hemmed_in)
        if self._hemmed >= _BEFORE_YIELDING * 2**self._yields:
            self.stalled = self._hemmed = 0.0
            self._yielding, self._yields = _YIELDING, self._yields + 1
        elif stalls and self.fed_up:
            self.stalled = 1.5 * _FED_UP  # so that it stays fed up for long enough to get by


def _counted(total: float, seconds: float, stuck: bool) -> float:
    """A `total` of time that grows by `seconds` while the robot is `stuck`, and otherwise fades."""
    return max(total + seconds * (1 if stuck else -_RECOVERY), 0)
