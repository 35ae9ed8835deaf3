"""A synthetic voice: phrases of wordless syllables, some of them stressed."""

from dataclasses import dataclass

import numpy as np

from kinesica.gesture.data.audio import Audio

RATE = 16_000
_PITCH = 130  # Hz
_FORMANTS = np.array([(730, 1090), (530, 1840), (270, 2290), (570, 840), (300, 870)])  # a e i o u
_TABLE = 256  # samples in one period of a vowel


@dataclass(frozen=True)
class Syllable:
    start: float  # seconds
    length: float
    stress: float  # 0 if unstressed, up to 1


@dataclass(frozen=True)
class Phrase:
    syllables: list[Syllable]
    energy: float  # from 0, offhand, to 1, emphatic

    @property
    def start(self) -> float:
        return self.syllables[0].start

    @property
    def end(self) -> float:
        return self.syllables[-1].start + self.syllables[-1].length


def compose(seconds: float, rng: np.random.Generator) -> list[Phrase]:
    """Phrases and pauses that fill `seconds`."""
    phrases, time = [], rng.uniform(0.4, 0.8)
    while time < seconds - 1:
        syllables: list[Syllable] = []
        next_stress = rng.integers(2)
        for index in range(rng.integers(6, 20)):
            stress = rng.uniform(0.5, 1) if index == next_stress else 0
            next_stress += rng.integers(2, 6) if stress else 0
            syllables.append(Syllable(time, rng.uniform(0.13, 0.2) + 0.1 * stress, stress))
            time += syllables[-1].length + rng.uniform(0.01, 0.05)
            if time > seconds - 0.5:
                break
        phrases.append(Phrase(syllables, rng.uniform()))
        time += rng.uniform(0.3, 0.8) if rng.uniform() < 0.6 else rng.uniform(1.2, 2.5)
    return phrases


def speak(phrases: list[Phrase], seconds: float, rng: np.random.Generator) -> Audio:
    """The sound of `phrases` in a quiet room. Stress raises pitch and level, and both sag."""
    samples = rng.normal(0, 2e-4, round(seconds * RATE))
    vowels = [_vowel(formants) for formants in _FORMANTS]
    for phrase in phrases:
        for syllable in phrase.syllables:
            progress = np.linspace(0, 1, round(syllable.length * RATE))
            arch = np.sin(np.pi * progress).clip(min=0)
            sag = (syllable.start - phrase.start) / (phrase.end - phrase.start)
            octaves = 0.2 * phrase.energy - 0.25 * sag + 0.4 * syllable.stress * arch
            cycles = np.cumsum(_PITCH * 2 ** (octaves + rng.normal(0, 0.03))) / RATE
            decibels = -28 + 8 * phrase.energy + 9 * syllable.stress - 3 * sag
            wave = vowels[rng.integers(len(vowels))][(cycles * _TABLE).astype(int) % _TABLE]
            first = round(syllable.start * RATE)
            samples[first : first + len(wave)] += 10 ** (decibels / 20) * arch**0.7 * wave
    return Audio(samples.astype(np.float32), RATE)


def _vowel(formants: np.ndarray) -> np.ndarray:
    """One period, peaking at 1, of a buzz shaped by two resonances."""
    harmonics = np.arange(1, 25)
    resonance = (1 / (1 + ((_PITCH * harmonics[:, None] - formants) / 120) ** 2)).sum(axis=1)
    period = np.fft.irfft(np.append(0, -1j * (0.25 + resonance) / harmonics), _TABLE)
    return period / np.abs(period).max()
