"""What a performance's arms have done lately, so that the search can avoid doing it again.

Barring the frames that were played is not enough. A mirror image, another phrase of the same shape,
or the same few pieces joined in the same order all look like a repeat.
"""

import math

import numpy as np

from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.model.easing import fade
from kinesica.gesture.model.phrases.index import ARMS, Index

REMEMBERED = 125 * FPS  # frames
PASSAGE = 3 * FPS  # frames that are compared at once
AHEADS = (FPS // 2, FPS, 3 * FPS // 2)  # frames from now at which the compared passages end
STEP, STRIDE = 2, 5  # frames from one remembered passage to the next, and between its samples
NOTICED = 0.6  # passages that differ by more than this share of their movement are not alike
STILL = 0.02  # metres: a passage that moves less is a rest, which may well recur

_SAMPLES, _POINTS = PASSAGE // STRIDE, 4  # in a passage: moments, and the wrists and elbows
_CENTRING = (np.eye(_SAMPLES, dtype=np.float32) - 1 / _SAMPLES) / (_SAMPLES * _POINTS) ** 0.5


class Memory:
    """The passages that one performance has played from `index`, with its joins."""

    def __init__(self, index: Index) -> None:
        self.index, self.time, self.place = index, 0, float(index.idle)
        # The last passage is kept back for a while, or it would be an echo of itself.
        self.trail = np.tile(index.arms[index.idle], (PASSAGE + AHEADS[-1], 1))
        self.gap, self.since = np.zeros_like(self.trail[0]), 0  # the last join's gap, and its age
        self.fading = fade(np.arange(ARMS + AHEADS[-1] + 1, dtype=np.float32) / ARMS)[:, None]
        self.samples = len(self.trail) + np.add.outer(AHEADS, np.arange(-PASSAGE, 0, STRIDE))
        self.passages = np.zeros((REMEMBERED // STEP, self.trail[:PASSAGE:STRIDE].size), np.float32)
        self.sizes = np.zeros(len(self.passages), np.float32)

    @property
    def speed(self) -> float:
        """The mean distance that the wrists went in the last frame, with what a join added."""
        step = (self.trail[-1] - self.trail[-2]).tolist()
        return (math.hypot(*step[:3]) + math.hypot(*step[3:6])) / 2

    def join(self, frame: int) -> None:
        """The performance jumps to `frame`."""
        if self.time:
            self.gap, self.since = self.trail[-1] - self.index.arms[frame], 0
        else:
            self.trail[:] = self.index.arms[frame]

    def add(self, place: float) -> None:
        """The next frame is `place`."""
        self.trail[:-1] = self.trail[1:]
        self.trail[-1] = self.index.arms[round(place)] + self.fading[self.since] * self.gap
        self.time, self.place, self.since = self.time + 1, place, min(self.since + 1, ARMS)
        if self.time % STEP == 0:
            row, passage = self.time // STEP % len(self.sizes), _shapes(self.trail[:PASSAGE:STRIDE])
            self.passages[row], self.sizes[row] = passage, passage @ passage

    def echo(self, pace: float, frame: int | None = None) -> float:
        """From 0 to 1: how like an earlier passage it would be to play on, or jump to `frame`."""
        arms, place, gap, since = self.index.arms, self.place + pace, self.gap, self.since
        if frame is not None:
            place, gap, since = frame, self.trail[-1] - arms[frame], 0
        last = int(place) + self.index.remaining[self.index.nearest(place)]
        coming = arms[np.minimum(place + pace * np.arange(AHEADS[-1]), last).astype(int)]
        coming += self.fading[since : since + AHEADS[-1]] * gap
        passages = _shapes(np.concatenate([self.trail, coming])[self.samples])
        sizes, known = np.square(passages).sum(1), slice(self.time // STEP + 1)
        distances = sizes + (self.sizes[known] - 2 * passages @ self.passages[known].T).min(1)
        moving = sizes > STILL**2
        nearest = math.sqrt(max((distances[moving] / sizes[moving]).min(initial=1), 0))
        return max(1 - nearest / NOTICED, 0)


def _shapes(passages: np.ndarray) -> np.ndarray:
    """Passages (..., samples, 12) about their means, flat, with norms that are RMS distances."""
    return (_CENTRING @ passages).reshape(*passages.shape[:-2], -1)
