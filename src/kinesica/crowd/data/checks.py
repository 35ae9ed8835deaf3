"""What every scene must satisfy, whichever way it came in."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from kinesica.base.errors import InputError

if TYPE_CHECKING:
    from kinesica.crowd.data.scene import Scene

MAX_ROWS = 50_000_000
MAX_MAGNITUDE = 1e11  # seconds or metres; float64 still resolves 0.02 ms or mm there
LONGEST_STEP = 10.0  # s between sightings, as a scene's usual step
FASTEST = 10.0  # m/s; a sprinter
SLOWEST = 0.2  # m/s; for people who do get somewhere
DEGREE_PACE = 1e-4  # a sprinter's speed in degrees of latitude per second


def sightings(
    name: str, person: np.ndarray, time: np.ndarray, position: np.ndarray
) -> np.ndarray | slice:
    """The rows that have a position, all of which must be sound. No id is a negative `person`."""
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


def repeated_rows(scene: Scene) -> np.ndarray:
    """(rows,) Which rows repeat the one before. Two places at one time are refused."""
    person, time = scene.person, scene.time
    repeated = np.r_[False, (person[1:] == person[:-1]) & (time[1:] == time[:-1])]
    rows = np.flatnonzero(repeated)
    clashes = rows[(scene.position[rows] != scene.position[rows - 1]).any(axis=1)]
    if len(clashes):
        row = clashes[0]
        places = " and ".join(f"({x:g}, {y:g})" for x, y in scene.position[row - 1 : row + 1])
        raise InputError(
            f"{scene.name}: person {scene.ids[scene.person[row]]!r} is at both {places} at "
            f"{scene.time[row]:.15g} s; give each person one id and each recording its own file, "
            "or name finer id and time columns with columns="
        )
    return repeated


def check_tracks(scene: Scene) -> None:
    """Refuse a scene whose pace shows that its units are not metres and seconds."""
    if "" in scene.ids:
        raise InputError(f"{scene.name}: some rows have a blank id")
    if scene.dt > LONGEST_STEP:
        raise InputError(
            f"{scene.name}: people are seen every {scene.dt:g} s, too seldom to follow a walk; if "
            "the times count frames or milliseconds, set fps= to their number per second"
        )
    person, speed = _speeds(scene)
    if not len(speed):
        return
    brisk = np.quantile(speed, 0.9)
    if brisk > FASTEST:
        raise InputError(
            f"{scene.name}: people move at {brisk:.3g} m/s, which no walker does; set scale= to "
            "metres per unit (0.01 for centimetres), homography= for pixels, or the right fps="
        )
    trips = scene.position[scene.offsets[1:] - 1] - scene.position[scene.offsets[:-1]]
    travelling = speed[np.hypot(*trips.T)[person] > 2.0]
    if len(travelling) and (pace := np.quantile(travelling, 0.99)) < SLOWEST:
        raise InputError(
            f"{scene.name}: people cross the scene at under {pace:.2g} m/s, which no walker does; "
            "if the times count frames or milliseconds, set fps= to their number per second"
        )
    if brisk < DEGREE_PACE and (abs(scene.position) <= 360).all():
        raise InputError(
            f"{scene.name}: people move at {brisk:.2g} m/s; if x and y are longitude and "
            "latitude, set degrees=true, or else set scale= to metres per unit"
        )
    if len(scene.ids) >= 5 and all(
        np.ptp(axis) <= 1 for axis in scene.position[:: len(scene) // 20_000 + 1].T
    ):
        raise InputError(
            f"{scene.name}: all {len(scene.ids)} people stay within one square metre; set scale= "
            "to metres per unit, or homography= for shares of an image"
        )


def sample_rows(count: int, most: int = 20_000) -> np.ndarray:
    """All of `count` rows, or of a long recording a fixed, irregular sample."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).integers(count, size=most))


def _speeds(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """Who moves and how fast, over half-second spans, in which a tracker's jitter counts little."""
    start = sample_rows(len(scene))
    person, span = scene.person[start], math.ceil(0.5 / max(scene.dt, 1e-6))
    stop = np.minimum(start + span, scene.offsets[person + 1] - 1)
    distance = np.hypot(*(scene.position[stop] - scene.position[start]).T)
    moved = distance > 1e-9
    return person[moved], distance[moved] / (scene.time[stop] - scene.time[start])[moved]
