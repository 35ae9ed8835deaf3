"""TrajNet++'s types of scene, by which its evaluator breaks down its scores.

A tag is [type, kinds of interaction]. The types are 1 static, 2 linear, 3 interacting and 4 any
other. The kinds are 1 following, 2 avoiding, 3 walking in a group and 4 any other.
Points are complex numbers here, so that an angle is the argument of a product.
"""

from collections.abc import Iterator

import numpy as np
from numpy import ndarray

OBSERVED, HORIZON = 9, 12  # steps

# TrajNet++'s thresholds, in metres, degrees and steps.
_STATIC = 1.0  # from a scene's first point to its last
_LINEAR = 0.5  # from the last point to a constant-velocity forecast of it
_NEAR, _CONE = 5.0, 15  # a neighbour is ahead within this distance and angle of the heading
_BESIDE = 45  # and beside within this angle of a right angle
_GROUP_MEAN, _GROUP_DEVIATION = 0.8, 0.2  # of the distance to a companion
_HEADING_STEPS, _FOLLOWING_STEPS = 3, 5


def tagged_scenes(
    frame: ndarray, person: ndarray, points: ndarray
) -> Iterator[tuple[int, int, list]]:
    """The person, first frame and tag of every stretch of 21 frames in which someone is seen.

    `frame` (rows,), `person` (rows,) and `points` (rows, 2) are sightings, in order of frame.
    """
    length, places = OBSERVED + HORIZON, points @ [1, 1j]
    for start in np.unique(frame).tolist():
        rows = slice(*np.searchsorted(frame, [start, start + length]))
        people, agent = np.unique(person[rows], return_inverse=True)
        paths = np.full((len(people), length), np.nan, complex)
        paths[agent, frame[rows] - start] = places[rows]
        for primary in np.flatnonzero(~np.isnan(paths).any(axis=1)):
            yield people[primary], start, _tag(paths[primary], np.delete(paths, primary, axis=0))


def _tag(path: ndarray, others: ndarray) -> list:
    """The tag of `path` (steps,) among `others` (neighbours, steps), which are NaN where unseen."""
    if abs(path[-1] - path[0]) < _STATIC:
        return [1, []]
    if abs(path[-1] - _line_end(path[:OBSERVED])) < _LINEAR:
        return [2, []]
    distance = abs(others - path)
    near = distance[:, OBSERVED:] < _NEAR
    bearing = _angle((others - path)[:, OBSERVED:], _heading(path))
    course = _angle(_heading(others), _heading(path))
    ahead, beside = near & (bearing <= _CONE), near & (abs(bearing - 90) <= _BESIDE)
    steady = (distance.mean(axis=1) < _GROUP_MEAN) & (distance.std(axis=1) < _GROUP_DEVIATION)
    kinds = {
        1: (ahead & (course <= _CONE)).sum(axis=1) >= _FOLLOWING_STEPS,
        2: ahead & (course >= 180 - _CONE),
        3: steady & beside.any(axis=1),
    }
    found = [kind for kind, holds in kinds.items() if holds.any()]
    return [3, found or [4]] if found or ahead.any() else [4, []]


def _line_end(past: ndarray) -> complex:
    """Where the least-squares line through `past` is after the horizon."""
    steps = np.arange(OBSERVED) - (OBSERVED - 1) / 2
    return past.mean() + (steps[-1] + HORIZON) * (steps @ past) / (steps @ steps)


def _heading(paths: ndarray) -> ndarray:
    """(..., HORIZON) The recent displacement at each step of the horizon."""
    return paths[..., OBSERVED:] - paths[..., OBSERVED - _HEADING_STEPS : -_HEADING_STEPS]


def _angle(vector: ndarray, reference: ndarray) -> ndarray:
    """Degrees between two directions, from 0 to 180."""
    return abs(np.angle(vector * reference.conj(), deg=True))
