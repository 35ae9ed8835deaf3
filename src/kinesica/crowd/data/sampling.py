"""Even samples of recordings that are too long to use whole."""

import math
from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from kinesica.crowd.data.scene import Scene

_LONGEST_PIECE = 5000  # rows; a longer track is sampled in pieces, since it may be the only one


def even_sample(count: int, share: float) -> ndarray:
    """A `share` of the indices below `count`, in rising order; all if that is 1 or more.

    One is drawn from each of so many equal parts. A fixed stride could fall in step with a
    timetable or a traffic light. The draws are the same at every call.
    """
    edges = np.linspace(0, count, math.ceil(min(share, 1) * count) + 1).round().astype(int)
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])


def sample_tracks(scene: Scene, share: float) -> Scene:
    """About a `share` of the scene's tracks, spread evenly in their order of arrival."""
    if share >= 1:
        return scene
    pieces = -(-np.diff(scene.offsets) // _LONGEST_PIECE)
    earlier = np.arange(pieces.sum()) - (pieces.cumsum() - pieces).repeat(pieces)
    starts = scene.offsets[:-1].repeat(pieces) + _LONGEST_PIECE * earlier
    chosen = np.zeros(len(starts), bool)
    chosen[even_sample(len(starts), share)] = True
    return scene.select(chosen.repeat(np.diff(starts, append=len(scene))))


def rows_at(scene: Scene, dt: float) -> float:
    """About how many rows `scene` has, if it is seen at most every `dt` seconds."""
    return len(scene) * min(scene.dt / dt, 1)


def allowances(scenes: Sequence[Scene], dt: float, each: int, total: int) -> list[int]:
    """The most `rows_at` to take from each scene: `each`, if that makes no more than `total`.

    Otherwise they share half of `total`, since so many scenes also take much memory themselves.
    """
    sizes = [min(rows_at(scene, dt), each) for scene in scenes]
    if sum(sizes) <= total:
        return [each] * len(scenes)
    share = total / (2 * sum(sizes))
    return [math.ceil(size * share) for size in sizes]
