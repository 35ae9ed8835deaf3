"""A fair sample of long recordings, so that hours of them cost no more than minutes."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np

from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.data.take import Take

MOST_FRAMES = 600 * FPS

Recording = TypeVar("Recording", Take, Motion)


def sample_stretches(
    recordings: Sequence[Recording], frames: int, rng: np.random.Generator
) -> Sequence[Recording]:
    """All of `recordings` if they fit in `MOST_FRAMES`, and otherwise random stretches that do.

    Each recording is cut into equal stretches of about `frames`, so any frame can be picked.
    Stretches that follow one another are returned in one piece.
    """
    if sum(map(len, recordings)) <= MOST_FRAMES:
        return recordings
    stretches = []
    for row, length in enumerate(map(len, recordings)):
        cuts = np.linspace(0, length, max(round(length / frames), 1) + 1, dtype=int)
        stretches += [(row, start, end) for start, end in pairwise(cuts)]
    shuffled = rng.permutation(np.array(stretches))
    picked = shuffled[(shuffled[:, 2] - shuffled[:, 1]).cumsum() <= MOST_FRAMES]
    pieces: list[list[int]] = []
    for row, start, end in sorted(picked.tolist()):
        if pieces and (pieces[-1][0], pieces[-1][2]) == (row, start):
            start = pieces.pop()[1]
        pieces.append([row, start, end])
    return [recordings[row][start:end] for row, start, end in pieces]
