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
    return _speeds(_step_lengths(person, points), times)


def speed_limit(speed: ndarray, quantile: float) -> float:
    """The speed above which a step is a jump, given that `quantile` of all steps are sound."""
    slow, steps = np.count_nonzero(speed <= FASTEST / _BRISKER), np.count_nonzero(speed >= 0)
    if slow > quantile * steps + 1:  # as in most crowds, and far quicker to count than to rank
        return FASTEST
    return max(FASTEST, _BRISKER * float(np.nanquantile(speed, quantile)))


def wild_points(person: ndarray, times: ndarray, points: ndarray) -> ndarray:
    """(rows,) The single sightings that jumps cut off from a track which is sound around them."""
    length = _step_lengths(person, points)
    return _wild(points, length, _speeds(length, times))


def strays(
    person: ndarray, times: ndarray, points: ndarray, last: ndarray, homography: ndarray | None
) -> ndarray:
    """(rows,) The sightings that are surely nobody's: those of lost people, and wild points.

    Where wild points are rare, they may be true sightings under a wrong id, as in the public
    benchmarks. Then only those count that lie half the site's width beyond it, or that the mask
    `last` (rows,) marks as the file's last row, which may be cut short.
    """
    length = _step_lengths(person, points)
    if not (abrupt := length > STRIDE).any():
        return abrupt
    speed = _speeds(length, times)
    wild = _wild(points, length, speed)
    with np.errstate(all="ignore"):
        written = points if homography is None else project(np.linalg.inv(homography), points)
    lost = _lost(written, length, speed, wild)
    if 0 < np.count_nonzero(wild) / len(wild) < _RARE and (sound := ~(wild | lost)).any():
        low = np.array([axis.min(where=sound, initial=np.inf) for axis in points.T])
        high = np.array([axis.max(where=sound, initial=-np.inf) for axis in points.T])
        rows = np.flatnonzero(wild)
        beyond = abs(points[rows] - points[rows].clip(low, high))
        wild[rows] = last[rows] | (beyond > np.maximum(_LEAP, (high - low) / 2)).any(axis=1)
    return wild | lost


def _wild(points: ndarray, length: ndarray, speed: ndarray) -> ndarray:
    if not (into := length > _LEAP).any():
        return into
    into &= speed > speed_limit(speed, 0.5)
    first = np.isnan(length)
    last, out, sound = np.roll(first, -1), np.roll(into, -1), ~(into | first)
    before, after = np.roll(sound, 1), np.roll(sound, -2)  # the steps beyond the two jumps
    spike = into & out & ~np.roll(into, 1) & ~np.roll(into, -2)
    previous, point, following = (points[np.flatnonzero(spike) + shift] for shift in (-1, 0, 1))
    spike[spike] = 2 * np.hypot(*(following - previous).T) < np.hypot(*(point - previous).T)
    return spike | (first & out & after) | (last & into & before)


def _lost(written: ndarray, length: ndarray, speed: ndarray, wild: ndarray) -> ndarray:
    """(rows,) The stays at a tracker's mark for "lost" that begin or end abruptly.

    A mark is (0, 0), or a negative number twice, in the units in which the file is `written`.
    """
    x, y = written.T
    marked = x < 1e-6
    marked[marked] = abs(x[marked] - y[marked]) < 1e-6
    if not marked.any():
        return marked
    still = (length == 0) | np.roll(length == 0, -1)
    marked &= (x > -1e-6) | still | wild  # true tracks cross the diagonal too
    usual = np.r_[0, speed[~(marked | np.roll(marked, 1)) & (speed > 0)]]
    abrupt = (length > STRIDE) & (speed > max(_DASH, 2 * np.median(usual)))
    ends = (abrupt & ~np.roll(wild, 1)) | np.roll(abrupt & ~wild, -1)
    stay = np.cumsum(length != 0)
    return marked & (wild | np.isin(stay, stay[marked & ends]))


def _step_lengths(person: ndarray, points: ndarray) -> ndarray:
    """(rows,) The length of the step to each row, or NaN at a person's first."""
    steps = np.full((len(person), 2), np.nan, np.float32)
    np.subtract(points[1:], points[:-1], out=steps[1:])
    steps[np.flatnonzero(person[1:] != person[:-1]) + 1] = np.nan
    return abs(steps.view(np.complex64)[:, 0])


def _speeds(length: ndarray, times: ndarray) -> ndarray:
    return length / np.diff(times, prepend=np.nan)
