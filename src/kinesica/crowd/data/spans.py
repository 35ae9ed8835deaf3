"""The spans of time in which some recordings are scored."""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from kinesica.base.errors import InputError
from kinesica.crowd.data.datasets import Dataset
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.data.windows import UNBROKEN

Spans = Sequence[tuple[float, float]]  # each [start, stop) in seconds
ALWAYS = ((-np.inf, np.inf),)
FEWEST_MOVES = 3  # for the errors' covariance in two dimensions


def sequences_of(dataset: Dataset, split: str) -> Spans:
    """The spans of time that are scored apart. Only the test data has any."""
    return dataset.sequences if split == "test" else ()


def within(times: ndarray, spans: Spans) -> ndarray:
    """(spans, times) Whether each time is in each span."""
    start, stop = np.transpose(spans)[..., None]
    return (start <= times) & (times < stop)


def require_moves(scenes: Sequence[Scene], spans: Spans = ALWAYS) -> None:
    """Refuse `scenes` if one of `spans` holds too few steps for their errors to have an entropy."""
    starts = [
        scene.time[:-1][(np.diff(scene.person) == 0) & (np.diff(scene.time) < UNBROKEN * scene.dt)]
        for scene in scenes
    ]
    if within(np.concatenate(starts), spans).sum(axis=1).min() < FEWEST_MOVES:
        raise InputError(f"{scenes[0].name}: the tracks are too short to have an entropy.")
