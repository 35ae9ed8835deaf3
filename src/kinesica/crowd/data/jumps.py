"""Steps that nobody could take. Sightings are sorted by person and then by time."""

import numpy as np
from numpy import ndarray

_FASTEST, _BRISKER = 12.0, 4.0  # nobody outruns both this speed and this many times a usual one
_LEAP = 2.0  # m; a shorter step may be a fast tracker's jitter
_RARE = 0.01  # of a recording's rows


def speeds(person: ndarray, times: ndarray, points: ndarray) -> ndarray:
    """The speed (rows,) of the step to each row, or NaN at a person's first."""
    wait = np.where(np.diff(person) == 0, np.diff(times), np.nan)
    return np.r_[np.nan, np.hypot(*np.diff(points, axis=0).T) / wait][: len(person)]


def speed_limit(speed: ndarray, quantile: float) -> float:
    """The speed above which a step is a jump, given that `quantile` of all steps are sound."""
    return max(_FASTEST, _BRISKER * float(np.nanquantile(speed, quantile)))


def wild_points(person: ndarray, times: ndarray, points: ndarray) -> ndarray:
    """(rows,) The single sightings that jumps cut off from a track which is sound around them."""
    return _wild(person, points, _jumps(person, times, points))


def strays(
    person: ndarray, times: ndarray, points: ndarray, last: ndarray, homography: ndarray | None
) -> ndarray:
    """(rows,) The sightings that are surely nobody's.

    These are stays at the file's (0, 0) that begin or end in a jump, and wild points. But rare
    ones may be true sightings under a wrong id, as in the public benchmarks, so those go only if
    they lie half the site's width beyond it or in the file's `last` row (rows,).
    """
    into = _jumps(person, times, points)
    if not into.any():
        return into
    wild = _wild(person, points, into)
    with np.errstate(all="ignore"):
        origin = 0 if homography is None else homography[:2, 2] / homography[2, 2]
    lost = np.hypot(*(points - origin).T) < 1e-9
    stay = np.cumsum(~(lost & np.roll(lost, 1) & (person == np.roll(person, 1))))
    ends = (into & ~np.roll(wild, 1)) | np.roll(into & ~wild, -1)
    lost &= wild | np.isin(stay, stay[lost & ends])
    sound = points[~(wild | lost)]
    if 0 < wild.mean() < _RARE and len(sound):
        low, high = sound.min(axis=0), sound.max(axis=0)
        beyond = abs(points[wild] - points[wild].clip(low, high))
        wild[wild] = last[wild] | (beyond > np.maximum(_LEAP, (high - low) / 2)).any(axis=1)
    return wild | lost


def _jumps(person: ndarray, times: ndarray, points: ndarray) -> ndarray:
    """(rows,) Whether the step to each row is a jump."""
    squares = np.diff(points, axis=0)
    squares *= squares
    leaps = (squares[:, 0] + squares[:, 1] > _LEAP**2) & (person[1:] == person[:-1])
    into = np.r_[False, leaps][: len(person)]
    if into.any():
        speed = speeds(person, times, points)
        into &= speed > speed_limit(speed, 0.5)
    return into


def _wild(person: ndarray, points: ndarray, into: ndarray) -> ndarray:
    """(rows,) The points that a track jumps to and back from, starts from or ends in."""
    first = np.diff(person, prepend=-1) != 0
    last, out, sound = np.roll(first, -1), np.roll(into, -1), ~(into | first)
    before, after = np.roll(sound, 1), np.roll(sound, -2)  # the steps beyond the two jumps
    spike = into & out & ~np.roll(into, 1) & ~np.roll(into, -2)
    previous, point, following = (points[np.flatnonzero(spike) + shift] for shift in (-1, 0, 1))
    spike[spike] = 2 * np.hypot(*(following - previous).T) < np.hypot(*(point - previous).T)
    return spike | (first & out & after) | (last & into & before)
