"""What a site's other recordings may tell a forecast that is made at the end of one of them."""

import numpy as np
from numpy import ndarray

from kinesica.crowd.data.present import PATIENCE, in_view
from kinesica.crowd.data.scene import Scene

_CALENDAR = 1e8  # seconds; a clock that shows more counts from 1970
_MOST = 0.5  # the share of rows or of people that must agree
_SOON = 1.5  # steps, or seconds if that is longer, within which a track goes on
_BRISK = 2.0  # m/s, the most at which it does so


def known_at_the_end(scene: Scene, other: Scene) -> Scene:
    """`other` without what follows the end of `scene`, if the two are found to share a clock.

    They do if both clocks are calendars, if `other` holds most rows of `scene`, or if most of the
    people at the end of `scene` walk on in `other`. Otherwise `other` is taken to be earlier.
    """
    dated = min(scene.time.min(), other.time.min()) > _CALENDAR
    if dated or _held(scene, other).mean() > _MOST or _continued(scene, other) > _MOST:
        return other.select(other.time <= scene.time.max())
    return other


def not_in(scene: Scene, other: Scene) -> Scene:
    """`scene` without the people all of whose rows are also in `other`."""
    return scene.select_people(~np.logical_and.reduceat(_held(scene, other), scene.offsets[:-1]))


def _held(scene: Scene, other: Scene) -> ndarray:
    """Which rows (rows,) of `scene` are also in `other`, under any id."""
    # As complex numbers, pairs of a time and a place can be looked up.
    ours, theirs = (each.time + 1j * each.position.sum(axis=1) for each in (scene, other))
    return np.isin(ours, theirs)


def _continued(scene: Scene, other: Scene) -> float:
    """The share of the people in view at the end of `scene` who are then also in `other`."""
    now, last, wait = scene.time.max(), scene.offsets[1:] - 1, _SOON * max(other.dt, 1.0)
    last = last[in_view(now - scene.time[last], PATIENCE)]
    places = dict(zip(scene.ids[scene.person[last]], scene.position[last], strict=True))
    rows = np.flatnonzero(abs(other.time - now) <= wait)
    sightings = zip(other.ids[other.person[rows]], other.position[rows], strict=True)
    moves = ((id_, place - places[id_]) for id_, place in sightings if id_ in places)
    return len({id_ for id_, move in moves if np.hypot(*move) <= _BRISK * wait}) / len(places)
