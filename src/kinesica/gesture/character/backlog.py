"""Sound that waits to be heard, one frame's worth at a time."""

import copy
from collections import deque

import av
import numpy as np

from kinesica.gesture.data.audio import Audio
from kinesica.gesture.data.prosody import FPS, LOUDNESS, ProsodyStream
from kinesica.gesture.model.signals import SPEAKING

RATE = 24_000  # all sound is brought to this, which makes a frame a whole number of samples
FRAME = RATE // FPS
# A backlog that stays level is a microphone's delay, or the head start of a synthesiser that works
# in real time. Nothing tells the two apart, so it is made up only in a pause too long for a line.
_PAUSE = FPS  # frames of such a pause that are kept
_ONSET = 6  # frames that are kept before the next voice, for its consonant
_MOST_SKIPPED = 3  # seconds at a time, which bounds the work
_WATCHED = 2 * FPS  # frames over which a backlog is judged to be level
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
        self._listener, self._paused = ProsodyStream(RATE), 0  # and its frames without a voice

    @property
    def seconds(self) -> float:
        return self._count / RATE

    def add(self, audio: Audio) -> None:
        if not len(audio.samples):
            return
        if audio.rate != self._rate:
            self._resampler, self._rate = av.AudioResampler("flt", rate=RATE), audio.rate
        samples = np.ascontiguousarray(audio.samples[None])
        frame = av.AudioFrame.from_ndarray(samples, "flt", "mono")
        frame.sample_rate = audio.rate
        for piece in self._resampler.resample(frame):
            self._pieces.append(piece.to_ndarray()[0])
            self._count += piece.samples

    def take(self, frames: int) -> np.ndarray:
        """The samples of the next `frames`."""
        samples = self._pop(frames * FRAME)
        samples = np.pad(samples, (0, frames * FRAME - len(samples)))
        for voiced in _voiced(self._listener, samples):
            self._paused = 0 if voiced else self._paused + 1
        self._recent.extend([self.seconds] * frames)
        least, most = min(self._recent), max(self._recent)
        level = len(self._recent) == _WATCHED and most - least < _LEVEL
        if level and self._paused >= _PAUSE and 2 * _SPARE < least < _MOST_DELAY:
            self._skip_silence(min(least - _SPARE, _MOST_SKIPPED))
        return samples

    def skip(self, seconds: float) -> None:
        """Drop the oldest sound."""
        self._pop(round(min(seconds, self.seconds) * RATE))
        self._recent.clear()

    def _skip_silence(self, most: float) -> None:
        """Drop what comes before the next voice, up to `most` seconds."""
        ahead = self._pop(round(most * RATE) + _ONSET * FRAME)
        voiced = np.flatnonzero(_voiced(copy.deepcopy(self._listener), ahead))
        silent = max(int(voiced[0]) - _ONSET, 0) * FRAME if len(voiced) else len(ahead)
        count = min(silent, round(most * RATE))
        self._pieces.appendleft(ahead[count:])
        self._count += len(ahead) - count
        self._recent.extend([seconds - count / RATE for seconds in self._recent])

    def _pop(self, count: int) -> np.ndarray:
        taken = [np.zeros(0, np.float32)]
        while count and self._pieces:
            piece = self._pieces.popleft()
            if len(piece) > count:
                self._pieces.appendleft(piece[count:])
            taken.append(piece[:count])
            count, self._count = count - len(taken[-1]), self._count - len(taken[-1])
        return np.concatenate(taken)


def _voiced(listener: ProsodyStream, samples: np.ndarray) -> list[bool]:
    """Whether a model would hear a voice in each of the frames that `samples` complete."""
    return (listener.push(samples)[:, LOUDNESS] > SPEAKING).tolist()
