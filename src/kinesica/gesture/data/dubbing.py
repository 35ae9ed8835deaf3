"""A synthetic voice for motion that has no sound, so that it can be learned from like any take."""

from dataclasses import replace

import numpy as np

from kinesica.gesture.data.body import Body
from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.data.synthetic_voice import Phrase, Syllable
from kinesica.gesture.data.take import Take

SYLLABLE = 0.2  # seconds from one to the next
PAUSE_SHARE = 0.25  # of the time: the voice pauses where the hands are slowest
PHRASING = 3  # syllables over which the hands' speed is averaged, in finding the pauses
FORESEEN = 0.75  # the share of strokes that get a stress: speakers do not stress them all


def dubbed(take: Take, body: Body) -> Take:
    """`take` with a voice that pauses where its hands rest, and stresses their strokes."""
    wrists = body.track(take.motion)[:, body.wrists].numpy()
    speed = np.linalg.norm(np.gradient(wrists, axis=0), axis=-1).mean(1)
    step = round(SYLLABLE * FPS)
    beats = speed[: len(speed) // step * step].reshape(-1, step).mean(1)
    activity = np.convolve(np.pad(beats, PHRASING // 2, "edge"), np.ones(PHRASING), "valid")
    spoken = activity > np.quantile(activity, PAUSE_SHARE)
    spoken[[0, -1]] = False  # a voice is known by the quiet around it
    rng = np.random.default_rng(len(take))
    strokes = (beats > np.roll(beats, 1)) & (beats >= np.roll(beats, -1))
    ranks = beats.argsort().argsort() / len(beats)
    stresses = strokes * (rng.random(len(beats)) < FORESEEN) * (1 + ranks) / 2
    phrases = []
    for first, last in np.flatnonzero(np.diff(spoken)).reshape(-1, 2) + 1:
        syllables = [
            Syllable(SYLLABLE * beat, rng.uniform(0.75, 0.95) * SYLLABLE, stresses[beat])
            for beat in range(first, last)
        ]
        phrases.append(Phrase(syllables, rng.uniform()))
    return replace(take, start=0).voiced(phrases)
