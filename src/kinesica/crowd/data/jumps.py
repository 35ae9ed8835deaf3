"""Steps that nobody could take. Sightings are sorted by person and then by time."""

import numpy as np
from numpy import ndarray

from kinesica.crowd.data.homography import project

FASTEST, _BRISKER = 12.0, 4.0  # nobody outruns both this speed and this many times a usual one
_LEAP = 2.0  # m; a shorter step may be a fast tracker's jitter
STRIDE, _DASH = 1.0, 3.0  # m and m/s; a step beyond both is abrupt
_RARE = 0.01  # of a recording's rows


def speeds(person: ndarray, times: ndarray, points: ndarray) -> ndarray:
    """The speed (rows,) of the step to each row, or NaN at a person's first."""
    wait = np.where(np.diff(person) == 0, np.diff(times), np.nan)
    return np.r_[np.nan, np.hypot(*np.diff(points, axis=0).T) / wait][: len(person)]


def speed_limit(speed: ndarray, quantile: float) -> float:
    """The speed above which a step is a jump, given that `quantile` of all steps are sound."""
    return max(FASTEST, _BRISKER * float(np.nanquantile(speed, quantile)))


def wild_points(person: ndarray, times: ndarray, points: ndarray) -> ndarray:
    """(rows,) The single sightings that jumps cut off from a track which is sound around them."""
    if not (into := _squared_steps(person, points) > _LEAP**2).any():
        return into
    speed = speeds(person, times, points)
    into &= speed > speed_limit(speed, 0.5)
    first = np.diff(person, prepend=-1) != 0
    last, out, sound = np.roll(first, -1), np.roll(into, -1), ~(into | first)
    before, after = np.roll(sound, 1), np.roll(sound, -2)  # the steps beyond the two jumps
    spike = into & out & ~np.roll(into, 1) & ~np.roll(into, -2)
    previous, point, following = (points[np.flatnonzero(spike) + shift] for shift in (-1, 0, 1))
    spike[spike] = 2 * np.hypot(*(following - previous).T) < np.hypot(*(point - previous).T)
    return spike | (first & out & after) | (last & into & before)


def strays(
    person: ndarray, times: ndarray, points: ndarray, last: ndarray, homography: ndarray | None
) -> ndarray:
    """(rows,) The sightings that are surely nobody's.

    These are stays at a tracker's mark for "lost", such as the file's (0, 0) or (-1, -1), that
    begin or end abruptly; and wild points. But rare ones may be true sightings under a wrong id,
    as in the public benchmarks, so those go only if they lie half the site's width beyond it or in
    the file's `last` row (rows,).
    """
    squares = _squared_steps(person, points)
    if not (abrupt := squares > STRIDE**2).any():
        return abrupt
    wild = wild_points(person, times, points)
    with np.errstate(all="ignore"):
        x, y = (points if homography is None else project(np.linalg.inv(homography), points)).T
    still = (squares == 0) | np.roll(squares == 0, -1)  # true tracks cross the diagonal too
    if (lost := (abs(x - y) < 1e-6) & (x < 1e-6) & ((x > -1e-6) | still | wild)).any():
        speed = speeds(person, times, points)
        usual = np.r_[0, speed[~(lost | np.roll(lost, 1)) & (speed > 0)]]
        abrupt &= speed > max(_DASH, 2 * np.median(usual))
        ends = (abrupt & ~np.roll(wild, 1)) | np.roll(abrupt & ~wild, -1)
        stay = np.cumsum(squares != 0)
        lost &= wild | np.isin(stay, stay[lost & ends])
    if 0 < wild.mean() < _RARE and len(sound := points[~(wild | lost)]):
        low, high = sound.min(axis=0), sound.max(axis=0)
        beyond = abs(points[wild] - points[wild].clip(low, high))
        wild[wild] = last[wild] | (beyond > np.maximum(_LEAP, (high - low) / 2)).any(axis=1)
    return wild | lost


def _squared_steps(person: ndarray, points: ndarray) -> ndarray:
    """(rows,) The squared length of the step to each row, or NaN at a person's first."""
    steps = np.subtract(points[1:], points[:-1], out=np.empty_like(points[1:], np.float32))
    steps *= steps
    squares = np.full(len(person), np.nan, np.float32)
    np.add(steps[:, 0], steps[:, 1], out=squares[1:], where=person[1:] == person[:-1])
    return squares
