"""What every scene must satisfy, whichever way it came in."""

import logging
import math

import numpy as np
from numpy import ndarray

from kinesica.base.errors import InputError

MAX_ROWS = 50_000_000
MAX_MAGNITUDE = 1e11  # seconds or metres; float64 still resolves 0.02 ms or mm there
LONGEST_STEP = 10.0  # s between sightings, as a scene's usual step
_DAY = 86_400  # s
_FASTEST = 10.0  # m/s; a sprinter
_SLOWEST = 0.2  # m/s; for people who end at least _TRIP from where they began
_TRIP = 2.0  # m
_DEGREE_PACE = 1e-4  # a sprinter's speed in degrees of latitude per second
_SPEED_SPAN = 0.5  # s; over this long, a tracker's jitter adds little to a speed
_SAME_PLACE = 0.5  # m; about a body's width
_CROWD = 5  # people; so many do not fit in one square metre
_SAMPLE = 20_000  # rows; enough to judge a long recording by
_SET_FPS = "if the times count frames or milliseconds, set fps= to their number per second"

log = logging.getLogger(__name__)


def sightings(name: str, person: ndarray, time: ndarray, position: ndarray) -> ndarray | slice:
    """The rows that have a position. Each must have a time and an id: a `person` from 0 up."""
    if time.shape != person.shape or position.shape != (len(person), 2):
        raise InputError(f"{name}: every row needs one id, one time and a position (x, y)")
    if len(person) > MAX_ROWS:
        raise InputError(f"{name}: over the limit of {MAX_ROWS:,} rows; split the recording")
    ends = (extreme(values) for values in (time, position) for extreme in (np.min, np.max))
    if len(person) and person.min() >= 0 and all(abs(end) <= MAX_MAGNITUDE for end in ends):
        return slice(None)
    x, y = position.T
    seen = ~(np.isnan(x) | np.isnan(y))
    if not seen.any():
        raise InputError(f"{name}: there are no positions in it")
    faults = {
        "has no id": person < 0,
        "has no time": np.isnan(time),
        "has a time too large for seconds; set fps=": abs(time) > MAX_MAGNITUDE,
        "has a position that is nowhere on Earth": np.maximum(abs(x), abs(y)) > MAX_MAGNITUDE,
    }
    for fault, rows in faults.items():
        if (rows & seen).any():
            raise InputError(f"{name}: data row {(rows & seen).argmax() + 1} {fault}")
    return seen


def repeated_rows(
    name: str, ids: ndarray, person: ndarray, time: ndarray, position: ndarray
) -> tuple[ndarray, ndarray]:
    """Which sorted rows (rows,) repeat the person and time before, and the merged positions.

    The first row of each such group gets the group's mean. Two places at once are refused.
    """
    repeated = np.r_[False, (person[1:] == person[:-1]) & (time[1:] == time[:-1])]
    if not repeated.any():
        return repeated, position
    starts, group = np.flatnonzero(~repeated), np.cumsum(~repeated) - 1
    off = position - position[starts[group]]
    if (clashes := np.hypot(*off.T) > _SAME_PLACE).any():
        row = clashes.argmax()
        places = " and ".join(f"({x:g}, {y:g})" for x, y in position[[starts[group[row]], row]])
        raise InputError(
            f"{name}: person {ids[person[row]]!r} is at both {places} at {time[row]:.15g} s; give "
            "each person one id and each recording its own file, or name finer id and time "
            "columns with columns="
        )
    if near := np.count_nonzero(off.any(axis=1)):
        log.warning("%s: merged %d rows that repeat a time at nearly the same place.", name, near)
    mean = np.add.reduceat(off, starts) / np.bincount(group)[:, None]
    return repeated, position + mean[group]


def check_pace(name: str, time: ndarray, position: ndarray, offsets: ndarray, dt: float) -> None:
    """Refuse tracks whose pace shows that their units are not metres and seconds.

    The arguments are a `Scene`'s attributes of the same names.
    """
    if dt > LONGEST_STEP:
        raise InputError(
            f"{name}: people are seen every {dt:g} s, too seldom to follow a walk; {_SET_FPS}"
        )
    start = sample_rows(len(time))
    person = np.searchsorted(offsets, start, side="right") - 1
    stop = np.minimum(start + math.ceil(_SPEED_SPAN / max(dt, 1e-6)), offsets[person + 1] - 1)
    distance = _distances(position, start, stop)
    moved = distance > 1e-9
    if not moved.any():
        return
    speed = distance[moved] / (time[stop] - time[start])[moved]
    brisk = np.quantile(speed, 0.9)
    if brisk > _FASTEST and dt * _DAY <= LONGEST_STEP:
        raise InputError(
            f"{name}: people are seen every {dt:.2g} s; if the times count days, as Excel's dates "
            "do, save them as dates with fractions of a second, or as seconds"
        )
    if brisk > _FASTEST:
        raise InputError(
            f"{name}: people move at {brisk:.3g} m/s, which no walker does; set scale= to "
            "metres per unit (0.01 for centimetres), homography= for pixels, or the right fps=, "
            "or give vehicles a class"
        )
    trips = _distances(position, offsets[:-1], offsets[1:] - 1)
    travelling = speed[trips[person[moved]] > _TRIP]
    if len(travelling) and (pace := np.quantile(travelling, 0.99)) < _SLOWEST:
        raise InputError(
            f"{name}: people cross the scene at under {pace:.2g} m/s, which no walker does; "
            + _SET_FPS
        )
    if brisk < _DEGREE_PACE and (abs(position) <= 360).all():
        raise InputError(
            f"{name}: people move at {brisk:.2g} m/s; if x and y are longitude and "
            "latitude, set degrees=True, or else set scale= to metres per unit"
        )
    if len(trips) >= _CROWD and all(np.ptp(axis[start]) <= 1 for axis in position.T):
        raise InputError(
            f"{name}: all {len(trips)} people stay within one square metre; set scale= "
            "to metres per unit, or homography= for shares of an image"
        )


def sample_rows(count: int) -> ndarray:
    """The indices of all `count` rows, or of a fixed, irregular sample of a long recording."""
    if count <= _SAMPLE:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).integers(count, size=_SAMPLE))


def _distances(position: ndarray, start: ndarray, stop: ndarray) -> ndarray:
    return np.hypot(*(position.take(stop, axis=0) - position.take(start, axis=0)).T)
