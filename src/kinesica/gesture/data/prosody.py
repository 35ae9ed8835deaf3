"""Pitch and loudness of speech, 30 times a second, relative to the speaker's own habits.

A frame depends only on the sound up to half a window after it, so a stream and a file give the same
values. Silence and steady noise are all zeros.
"""

import math
from collections import deque

import numpy as np
import torch
from torch import Tensor

from kinesica.base.errors import InputError
from kinesica.base.files import PathLike
from kinesica.gesture.data.audio import Audio
from kinesica.gesture.data.decoding import check_rate, open_audio
from kinesica.gesture.data.pitch import WINDOW, analyse

FPS = 30
TYPICAL = (0.0, 0.5)  # the usual value of each column of prosody, pauses included
FEATURES = len(TYPICAL)
PITCH = 0  # octaves above the speaker's mean, fading to 0 while unvoiced
LOUDNESS = 1  # 1 at the speaker's usual level, falling to 0 at `RANGE` dB below it
RANGE = 30

_BATCH = 256  # windows analysed at a time
_VOICED, _CLEARLY_VOICED = 0.55, 0.8  # periodicity
_ABOVE_NOISE = 9  # dB by which a voice stands out from the quietest recent frame
_INAUDIBLE = -140  # dB: digital silence
_NOISE_FRAMES = 2 * FPS
_CONSONANT_FRAMES = FPS // 4  # how long after a vowel an unvoiced sound still counts as speech
_MEMORY = 15 * FPS  # voiced frames over which a speaker's level and pitch are averaged
_PITCH_FADE = 0.85  # per unvoiced frame
_STEADY = 0.25  # octaves: the most that a voice's pitch changes in a frame
_NOISE_MARGIN = 4  # times the quietest recent power is taken off, since noise varies above that
_LOUDEST = 1.5  # the cap on loudness: 15 dB above the usual level
# Periodicity that a pitch candidate gains for each octave of height, and loses for each octave
# outside the speaker's usual one, and for each octave of a leap.
_HEIGHT_BONUS, _UNUSUAL_COST, _LEAP_COST = 0.03, 0.15, 0.05


class ProsodyStream:
    """Sound in, in chunks of any size; frames (frames, FEATURES) of pitch and loudness out."""

    def __init__(self, rate: float) -> None:
        check_rate(rate)
        self.rate = rate
        self._width = round(WINDOW * rate)
        self._pending = np.zeros(self._width // 2, np.float32)  # so that frame 0 is centred on 0 s
        self._dropped = self._heard = self._frames = 0
        self._speaker = _Speaker()

    def push(self, samples: np.ndarray) -> Tensor:
        """The frames that `samples` (samples,), between -1 and 1, complete."""
        samples = np.asarray(samples, dtype=np.float32)
        if samples.ndim != 1:
            raise InputError(f"Give one channel of samples, not an array of {samples.shape}.")
        if len(broken := np.flatnonzero(~np.isfinite(samples))):
            time = (self._heard + broken[0]) / self.rate
            raise InputError(f"the sample at {time:.3f} s is not a finite number.")
        self._heard += len(samples)
        return self._advance(samples, math.ceil(self._heard * FPS / self.rate))

    def finish(self) -> Tensor:
        """The last frames, which make the whole as long as the sound."""
        total = max(round(self._heard * FPS / self.rate), min(self._heard, 1))
        return self._advance(np.zeros(self._width, np.float32), total)

    def _advance(self, samples: np.ndarray, until: int) -> Tensor:
        self._pending = np.concatenate([self._pending, samples])
        starts = self._start(np.arange(self._frames, until))
        starts = starts[starts + self._width <= len(self._pending)]
        frames: list[tuple[float, ...]] = []
        for first in range(0, len(starts), _BATCH):
            windows = np.lib.stride_tricks.sliding_window_view(self._pending, self._width)
            measures = analyse(windows[starts[first : first + _BATCH]], self.rate)
            frames += map(self._speaker.hear, *(measure.tolist() for measure in measures))
        self._frames += len(starts)
        used = int(self._start(np.array(self._frames)))
        self._pending, self._dropped = self._pending[used:], self._dropped + used
        return torch.tensor(frames, dtype=torch.float32).reshape(-1, FEATURES)

    def _start(self, frames: np.ndarray) -> np.ndarray:
        """Where the windows of `frames` begin among the pending samples."""
        return np.round(frames * self.rate / FPS).astype(int) - self._dropped


def prosody_of(audio: Audio) -> Tensor:
    """Pitch and loudness (frames, FEATURES) of sound in memory."""
    stream = ProsodyStream(audio.rate)
    return torch.cat([stream.push(audio.samples), stream.finish()])


def read_prosody(path: PathLike) -> Tensor:
    """Pitch and loudness (frames, FEATURES) of a sound file, read a block at a time."""
    with open_audio(path) as (rate, blocks):
        stream = ProsodyStream(rate)
        return torch.cat([*map(stream.push, blocks), stream.finish()])


class _Speaker:
    """What has been learned of the voice and the room so far. Only voiced frames teach it."""

    def __init__(self) -> None:
        self.recent: deque[float] = deque(maxlen=_NOISE_FRAMES)  # dB
        self.voiced_frames = 0
        self.since_voiced = math.inf
        self.mean_power = self.mean_octave = 0.0
        self.last_octave = math.nan
        self.pitch = 0.0

    def hear(
        self, decibels: float, octaves: list[float], strengths: list[float]
    ) -> tuple[float, ...]:
        """The pitch and loudness of the next frame."""
        if self.recent or decibels > _INAUDIBLE:
            self.recent.append(decibels)
        noise = min(self.recent, default=decibels)
        octave, strength = max(zip(octaves, strengths, strict=True), key=self._plausibility)
        periodic = strength > _VOICED and decibels > max(noise + _ABOVE_NOISE, _INAUDIBLE)
        # Noise is periodic now and then, but not twice running at one pitch.
        steady = abs(octave - self.last_octave) < _STEADY
        self.last_octave = octave if periodic else math.nan
        power = 10 ** (decibels / 10)
        if periodic and steady and power > self.mean_power * 10 ** (-RANGE / 10):
            self._learn(power, octave)
            # Doubtful frames count for less, so that lossy compression changes the pitch little.
            trust = min((strength - _VOICED) / (_CLEARLY_VOICED - _VOICED), 1)
            self.pitch += trust * (min(max(octave - self.mean_octave, -1), 1) - self.pitch)
        else:
            self.since_voiced += 1
            self.pitch = self.pitch * _PITCH_FADE if self.since_voiced < FPS else 0
        voice = power - _NOISE_MARGIN * 10 ** (noise / 10)
        if voice <= 0 or self.since_voiced > _CONSONANT_FRAMES + FPS:
            return self.pitch, 0
        fade = min(1, 1 - (self.since_voiced - _CONSONANT_FRAMES) / FPS)
        loudness = 1 + 10 * math.log10(voice / self.mean_power) / RANGE
        return self.pitch, fade * min(max(loudness, 0), _LOUDEST)

    def _plausibility(self, candidate: tuple[float, float]) -> float:
        """Periodicity, less a little for being an octave error: low, unusual or a leap."""
        octave, strength = candidate
        unusual = max(abs(octave - self.mean_octave) - 0.5, 0) * min(self.voiced_frames / FPS, 1)
        leap = 0 if math.isnan(self.last_octave) else min(abs(octave - self.last_octave), 1)
        return strength + _HEIGHT_BONUS * octave - _UNUSUAL_COST * unusual - _LEAP_COST * leap

    def _learn(self, power: float, octave: float) -> None:
        self.voiced_frames += 1
        self.since_voiced = 0
        weight = 1 / min(self.voiced_frames, _MEMORY)
        self.mean_power += weight * (power - self.mean_power)
        self.mean_octave += weight * (octave - self.mean_octave)
