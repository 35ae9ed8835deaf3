"""Sound that waits to be heard, one frame's worth at a time."""

from collections import deque

import av
import numpy as np

from kinesica.gesture.data.audio import Audio
from kinesica.gesture.data.prosody import FPS

RATE = 24_000  # all sound is brought to this, which makes a frame a whole number of samples
FRAME = RATE // FPS
# A backlog that stays level comes from a source that keeps time by itself, such as a microphone.
# It is then nothing but delay. A line that came in a burst drains instead, and is heard in full.
_WATCHED = 2 * FPS  # frames over which that is judged
_LEVEL = 0.3  # seconds by which a level backlog may vary
_SPARE = 0.05  # seconds that are left of it, against jitter
_MOST_DELAY = 60  # seconds: a longer backlog is level because its source is being held back


class Backlog:
    """A queue of sound at any rate, which gives silence when it is empty."""

    def __init__(self) -> None:
        self._pieces: deque[np.ndarray] = deque()
        self._count = 0
        self._recent: deque[float] = deque(maxlen=_WATCHED)  # `seconds`, after each frame
        self._resampler, self._rate = av.AudioResampler("flt", rate=RATE), 0

    @property
    def seconds(self) -> float:
        return self._count / RATE

    def add(self, audio: Audio) -> None:
        if not len(audio.samples):
            return
        if audio.rate != self._rate:
            self._resampler, self._rate = av.AudioResampler("flt", rate=RATE), audio.rate
        samples = np.ascontiguousarray(audio.samples[None], np.float32)
        frame = av.AudioFrame.from_ndarray(samples, "flt", "mono")
        frame.sample_rate = audio.rate
        for piece in self._resampler.resample(frame):
            self._pieces.append(piece.to_ndarray()[0])
            self._count += piece.samples

    def take(self, frames: int) -> np.ndarray:
        """The samples of the next `frames`."""
        samples = self._pop(frames * FRAME)
        self._recent.extend([self.seconds] * frames)
        least, most = min(self._recent), max(self._recent)
        level = len(self._recent) == _WATCHED and most - least < _LEVEL
        if level and 2 * _SPARE < least < _MOST_DELAY:
            self.skip(least - _SPARE)
        return np.pad(samples, (0, frames * FRAME - len(samples)))

    def skip(self, seconds: float) -> None:
        """Drop the oldest sound."""
        self._pop(round(min(seconds, self.seconds) * RATE))
        self._recent.clear()

    def _pop(self, count: int) -> np.ndarray:
        taken = [np.zeros(0, np.float32)]
        while count and self._pieces:
            piece = self._pieces.popleft()
            if len(piece) > count:
                self._pieces.appendleft(piece[count:])
            taken.append(piece[:count])
            count, self._count = count - len(taken[-1]), self._count - len(taken[-1])
        return np.concatenate(taken)
