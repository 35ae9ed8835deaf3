"""Batching tracks of different lengths for a GP, whose cost grows as the cube of the length."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

LONGEST = 200  # points in a track that is factorised whole
_SHORT = 16  # points; tracks up to this length share a batch
_RATIO = 1.6  # of the longest track in a batch to the shortest
_ENTRIES = 2e5  # in a batch's covariance matrices, which then stay in the processor's cache


def like_lengths(lengths: Sequence[int]) -> Iterator[list[int]]:
    """The indices of `lengths`, in batches of bounded memory that need little padding."""
    classes = np.round(np.log(np.maximum(lengths, _SHORT)) / math.log(_RATIO))
    for size in np.unique(classes):
        indices = np.flatnonzero(classes == size)
        count = min(math.ceil(len(indices) * _RATIO ** (2 * size) / _ENTRIES), len(indices))
        yield from (batch.tolist() for batch in np.array_split(indices, count))
