"""Learning where the people of a scene go."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.vq import kmeans

from kinesica.base.arguments import random_seed, whole_number
from kinesica.base.errors import InputError
from kinesica.crowd.data.scene import Scene, as_scenes


def learn_destinations(
    scenes: Scene | Sequence[Scene], count: int = 24, seed: int = 0
) -> np.ndarray:
    """The places (places, 2) where the tracks of one site end, by k-means.

    A track that lasts until its recording stops has not ended, and is left out.

    Args:
        scenes: recordings of one site, in the same coordinates.
        count: the most places to find.
        seed: fixes the starts of k-means.
    """
    ends = []
    for scene in as_scenes(scenes, "scenes"):
        last = scene.offsets[1:] - 1
        ends.extend(scene.position[last[scene.time[last] < scene.time.max()]])
    if not ends:
        raise InputError("No track ends before its recording does, so no destination is known.")
    # SciPy expands the squares of distances, which would lose them among map coordinates.
    middle = np.mean(ends, axis=0)
    count = min(whole_number(count, "count"), len(ends))
    places, _ = kmeans(ends - middle, count, rng=random_seed(seed))
    return np.asarray(places + middle)
