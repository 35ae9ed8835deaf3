"""Learning where the people of a scene go."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.vq import kmeans

from kinesica.base.errors import InputError, whole
from kinesica.crowd.data.scene import Scene


def learn_destinations(
    scenes: Scene | Sequence[Scene], count: int = 24, seed: int = 0
) -> np.ndarray:
    """Up to `count` places (places, 2) where the tracks of one site end, by k-means.

    A track that lasts until its recording stops says nothing about that, and is left out.
    """
    ends = []
    for scene in [scenes] if isinstance(scenes, Scene) else scenes:
        last = scene.offsets[1:] - 1
        ends.extend(scene.position[last[scene.time[last] < scene.time.max()]])
    if not ends:
        raise InputError("No track ends before its recording does, so no destination is known.")
    # SciPy expands the squares of distances, which would lose them among map coordinates.
    middle = np.mean(ends, axis=0)
    places, _ = kmeans(ends - middle, min(whole(count, "count"), len(ends)), rng=seed)
    return np.asarray(places + middle)
