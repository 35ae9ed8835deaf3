"""Even samples of recordings that are too long to use whole."""

import math
from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from kinesica.crowd.data.scene import Scene

_GOLDEN = 0.618034  # the share that lies furthest from every simple fraction
_LONGEST_PIECE = 5000  # rows; a longer track is sampled in pieces, since it may be the only one


def even_sample(count: int, share: float) -> ndarray:
    """A `share` of the indices below `count`, in rising order; all if that is 1 or more.

    One is taken from each of so many equal parts: from the middle of the first, and then further
    on by the golden ratio. A fixed stride could fall in step with a timetable or a traffic light.
    """
    edges = np.linspace(0, count, math.ceil(min(share, 1) * count) + 1).round().astype(int)
    places = (0.5 + _GOLDEN * np.arange(len(edges) - 1)) % 1
    return edges[:-1] + (places * np.diff(edges)).astype(int)


def pooled_sample(moments: Sequence[ndarray], share: float) -> list[ndarray]:
    """An even `share` of several recordings' `moments`, of which a short recording may get none.

    Sampled one by one, every recording would get at least one, and many short ones would outweigh
    a long one.
    """
    ends = np.cumsum([len(own) for own in moments])
    chosen = even_sample(ends[-1], share)
    return np.split(np.concatenate(moments)[chosen], np.searchsorted(chosen, ends[:-1]))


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
