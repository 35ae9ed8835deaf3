"""What a robot does when it makes no headway: give way in a tight place, or squeeze by."""

from dataclasses import dataclass
from typing import NamedTuple

from numpy import ndarray

from kinesica.crowd.navigation.terrain import Way

_WAITING, _FED_UP = 1.0, 6.0  # seconds of stalling: until it says so, and until it squeezes by
_RECOVERY = 0.5  # seconds of stalling that a second of headway makes up for
_URGENCY = 2.0  # by which haste has grown when it is fed up
_BEFORE_YIELDING, _YIELDING = 2.0, 6.0  # seconds; the first doubles each time on one trip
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
    _yielding: float = 0.0  # the seconds that are left of it
    _yields: int = 0
    _hemmed: float = 0.0  # the seconds for which it has stalled while hemmed in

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

    def update(self, seconds: float, place: complex, stalls: bool, hemmed_in: bool) -> None:
        """Count `seconds` at `place`, where the robot may be `hemmed_in` by a wall and a person."""
        if self._yielding > 0:
            self._yielding -= seconds
            return
        if not self._trail or abs(place - self._trail[-1]) > _CRUMB:
            self._trail = (*self._trail, place)[-_CRUMBS:]
        self.stalled = max(self.stalled + seconds * (1 if stalls else -_RECOVERY), 0)
        self._hemmed = max(self._hemmed + seconds * (1 if stalls and hemmed_in else -_RECOVERY), 0)
        if self._hemmed >= _BEFORE_YIELDING * 2**self._yields:
            self.stalled = self._hemmed = 0.0
            self._yielding, self._yields = _YIELDING, self._yields + 1
        elif stalls and self.fed_up:
            self.stalled = 1.5 * _FED_UP  # so that it stays so for long enough to get by
