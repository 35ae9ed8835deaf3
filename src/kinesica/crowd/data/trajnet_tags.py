"""TrajNet++'s types of scene, by which its evaluator breaks down its scores.

A tag is [type, kinds of interaction]. The types are 1 static, 2 linear, 3 interacting and 4 any
other. The kinds are 1 following, 2 avoiding, 3 walking in a group and 4 any other.
Points are complex numbers here, so the cosine between two directions is a product's real part.
"""

from collections.abc import Iterator

import numpy as np
from numpy import ndarray

OBSERVED, HORIZON = 9, 12  # steps

# TrajNet++'s thresholds, in metres and steps.
_STATIC = 1.0  # from a scene's first point to its last
_LINEAR = 0.5  # from the last point to where the observed steps' least-squares line ends
_NEAR = 5.0  # to a neighbour who counts
_AHEAD = np.cos(np.radians(15))  # a neighbour is ahead within this angle of the heading
_BESIDE = np.cos(np.radians(45))  # and beside, if at least this far from ahead and from behind
_GROUP_MEAN, _GROUP_DEVIATION = 0.8, 0.2  # of the distance to a companion
_HEADING_STEPS, _FOLLOWING_STEPS = 3, 5


def tagged_scenes(
    frame: ndarray, person: ndarray, points: ndarray
) -> Iterator[tuple[int, int, list]]:
    """The person, first frame and tag of every stretch of 21 frames in which someone is seen.

    `frame` (rows,), `person` (rows,) and `points` (rows, 2) are sightings, in order of frame.
    """
    length, places = OBSERVED + HORIZON, points @ [1, 1j]
    order = np.lexsort((frame, person))
    first, last = order[: 1 - length], order[length - 1 :]
    unbroken = (person[first] == person[last]) & (frame[last] - frame[first] == length - 1)
    for start in np.unique(frame[first[unbroken]]).tolist():
        rows = slice(*np.searchsorted(frame, [start, start + length]))
        people, agent = np.unique(person[rows], return_inverse=True)
        paths = np.full((len(people), length), np.nan, complex)
        paths[agent, frame[rows] - start] = places[rows]
        primaries = np.flatnonzero(~np.isnan(paths).any(axis=1))
        for primary, tag in zip(people[primaries], _tags(paths, primaries), strict=True):
            yield primary, start, tag


def _tags(paths: ndarray, primaries: ndarray) -> Iterator[list]:
    """The tag of each of the rows `primaries` of `paths` (people, steps), NaN where unseen."""
    own, steps = paths[primaries], np.arange(OBSERVED) - (OBSERVED - 1) / 2
    past = own[:, :OBSERVED]
    line_end = past.mean(axis=1) + (steps[-1] + HORIZON) * (past @ steps) / (steps @ steps)
    static, linear = abs(own[:, -1] - own[:, 0]) < _STATIC, abs(own[:, -1] - line_end) < _LINEAR
    ahead, *kinds = _interactions(paths, primaries[~static & ~linear])
    for index, primary in enumerate(primaries.tolist()):
        found = [kind for kind, people in enumerate(kinds, start=1) if primary in people]
        if static[index] or linear[index]:
            yield [1 if static[index] else 2, []]
        else:
            yield [3, found or [4]] if found or primary in ahead else [4, []]


def _interactions(paths: ndarray, primaries: ndarray) -> list[set[int]]:
    """Those of `primaries` who have someone ahead, who follow, who avoid, and who are in groups."""
    distance = abs(paths - paths[primaries, None])
    near = distance[..., OBSERVED:] < _NEAR
    index, other = np.nonzero(near.any(axis=-1))  # from here on, a row for each near pair
    own, near, distance = primaries[index], near[index, other], distance[index, other]
    heading = paths[:, OBSERVED:] - paths[:, OBSERVED - _HEADING_STEPS : -_HEADING_STEPS]
    with np.errstate(invalid="ignore"):  # what has no length has no direction, and gives NaN
        heading /= abs(heading)
        turn, offset = heading[own].conj(), paths[other, OBSERVED:] - paths[own, OBSERVED:]
        bearing = (offset * turn).real / distance[:, OBSERVED:]
        course = (heading[other] * turn).real
    ahead, beside = near & (bearing >= _AHEAD), near & (abs(bearing) <= _BESIDE)
    steady = (distance.mean(axis=1) < _GROUP_MEAN) & (distance.std(axis=1) < _GROUP_DEVIATION)
    following = (ahead & (course >= _AHEAD)).sum(axis=1) >= _FOLLOWING_STEPS
    avoiding = (ahead & (course <= -_AHEAD)).any(axis=1)
    pairs = ahead.any(axis=1), following, avoiding, steady & beside.any(axis=1)
    return [set(own[holds].tolist()) for holds in pairs]
