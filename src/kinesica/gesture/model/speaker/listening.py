"""What the speaker makes of the voice: its syllables, its pitch, and whether it goes on."""

from typing import NamedTuple

import numpy as np

from kinesica.gesture.data.prosody import LOUDNESS, PITCH
from kinesica.gesture.model.context import REACH
from kinesica.gesture.model.signals import SPEAKING

NOTICE = 7  # frames by which a syllable is foreseen. The rest of the context shows that it peaks
PITCH_WEIGHT = 0.8  # beside loudness, for each octave
QUIETEST = 0.55  # the loudness below which no syllable counts
SMOOTHING = (0.25, 0.5, 0.25)


class Voice(NamedTuple):
    """What is heard at each of some frames."""

    syllable: np.ndarray  # how prominent the one that peaks in `NOTICE` frames is; 0 if none does
    coming: np.ndarray  # whether there is a voice in the frames ahead
    pitch: np.ndarray  # in octaves, smoothed


def listen(context: np.ndarray) -> Voice:
    """The voice in `context` (frames, WIDTH, FEATURES).

    A syllable is a peak of loudness and pitch together. Its prominence is about 1 at the speaker's
    usual level, and more if it rises above the syllables just before it.
    """
    loudness, pitch = context[..., LOUDNESS], context[..., PITCH]
    raw = loudness * (1 + PITCH_WEIGHT * pitch.clip(-0.3, 0.5))
    salience = np.lib.stride_tricks.sliding_window_view(raw, len(SMOOTHING), axis=1) @ SMOOTHING
    at = REACH + NOTICE - 1
    here = salience[:, at]
    peaks = (here >= salience[:, at - 3 :].max(1)) & (loudness[:, at + 1] > QUIETEST)
    rise = (here - salience[:, :at].max(1)).clip(-0.2, 0.2)
    window = np.hanning(pitch.shape[1])
    return Voice(
        np.where(peaks, here + rise / 2, 0),
        loudness[:, REACH + 3 :].max(1) > SPEAKING,
        pitch @ window / window.sum(),
    )
