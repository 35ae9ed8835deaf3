"""A clock that never runs backwards, from time stamps that may."""

import math

from kinesica.base.errors import ArgumentError
from kinesica.crowd.data.checks import MAX_MAGNITUDE
from kinesica.crowd.model.conversion import Moment, as_seconds

LATEST = 3.0  # seconds by which a frame can be late
_LATE_IN_A_ROW = 3  # frames; any more, and it is the clock that was set back
_LONGEST_GAP = 3600.0  # seconds that one jump forward counts for, so that the clock stays precise
_FIRST_PERIOD, _LONGEST_PERIOD = 0.1, 0.4  # seconds
_PAUSE = 2.0  # seconds between plans, from which the control loop was not running


class Clock:
    """Counts seconds from the first stamp.

    Attributes:
        now: The latest time.
        period: The seconds between the last two times, up to 0.4.
        control_period: Those between the last two plans, for which a command is expected to hold.
    """

    def __init__(self) -> None:
        self.now, self.period, self.control_period = 0.0, _FIRST_PERIOD, _FIRST_PERIOD
        self._zero, self._late, self._planned_at = math.nan, 0, -math.inf

    def lap(self) -> float:
        """Note that a plan is made now, and return the seconds since the last one."""
        elapsed, self._planned_at = self.now - self._planned_at, self.now
        if 0 < elapsed < _PAUSE:
            self.control_period = min(elapsed, _LONGEST_PERIOD)
        return elapsed

    def read(self, stamp: Moment) -> float:
        """The time of a frame with this `stamp`, which is before `now` if the frame is late.

        A frame without a stamp, or after the clock was set back, comes one period after the last.
        """
        seconds = self._seconds(stamp, "time")
        if math.isnan(self._zero):
            self._zero = seconds - self.now
        time = seconds - self._zero
        self._late = self._late + 1 if time < self.now else 0
        if math.isnan(time):
            time = self.now + self.period
        elif self._late > _LATE_IN_A_ROW or time < self.now - LATEST:
            time, self._late = self.now + self.period, 0
            self._zero = seconds - time
        elif time > self.now + _LONGEST_GAP:
            time = self.now + _LONGEST_GAP
            self._zero = seconds - time
        if time > self.now:
            self.now, self.period = time, min(time - self.now, _LONGEST_PERIOD)
        return time

    def time_of(self, stamp: Moment, name: str) -> float:
        """The time that a `stamp` stands for, or NaN. Unlike `read`, it does not move the clock."""
        return self._seconds(stamp, name) - self._zero

    def _seconds(self, stamp: Moment | None, name: str) -> float:
        """One `stamp` in seconds, or NaN if it is missing or wild.

        A huge number before the first frame is refused, as a clock in another unit.
        """
        size = abs(stamp) if isinstance(stamp, float | int) else 0
        if size == math.inf or (size > MAX_MAGNITUDE and not math.isnan(self._zero)):
            return math.nan
        seconds, _ = as_seconds(stamp, name)
        if seconds.ndim:
            raise ArgumentError(name, f"must be one time, not {stamp!r}.")
        return float(seconds)
