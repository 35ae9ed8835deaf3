"""Power and pitch candidates of short windows of sound, each window on its own.

This is Boersma's (1993) autocorrelation method without its search over the whole recording, which a
stream cannot wait for. It works on the spectrum below 4 kHz, so the sample rate does not matter.
"""

from typing import NamedTuple

import numpy as np

WINDOW = 0.06  # seconds: over three periods of the lowest voice
LOWEST, HIGHEST = 60, 600  # Hz
_PADDED = 0.08  # seconds: the window and the longest period, so that lags do not wrap around
_BAND = 4000  # Hz
_RUMBLE = 100  # Hz; what lies below is faded out
_LAG_RATE = 16_000  # lags a second
_CANDIDATES = 4
_OCTAVE_BONUS = 0.02  # of strength, for each octave of height


class WindowMeasures(NamedTuple):
    decibels: np.ndarray  # (windows,) relative to full scale
    octaves: np.ndarray  # (windows, candidates) log2 of a possible pitch in Hz
    strengths: np.ndarray  # (windows, candidates) from 0, noise, to 1, exactly periodic


def analyse(windows: np.ndarray, rate: float) -> WindowMeasures:
    """Measure `windows` (windows, samples), each `WINDOW` seconds long."""
    taper = np.hanning(windows.shape[1])
    centred = windows - windows.mean(axis=1, keepdims=True, dtype=np.float64)
    spectrum = _power_spectrum(centred * taper, rate) / taper.sum() ** 2
    hertz = np.arange(spectrum.shape[1]) / _PADDED
    spectrum *= hertz**4 / (hertz**4 + _RUMBLE**4)
    # Dividing by the taper's own autocorrelation undoes the decay that the taper causes.
    correlation = _autocorrelation(spectrum) / _autocorrelation(_power_spectrum(taper[None], rate))
    return WindowMeasures(10 * np.log10(spectrum.sum(axis=1) + 1e-30), *_peaks(correlation))


def _power_spectrum(windows: np.ndarray, rate: float) -> np.ndarray:
    spectrum = np.fft.rfft(windows, round(_PADDED * rate))[:, : round(_BAND * _PADDED)]
    return spectrum.real**2 + spectrum.imag**2


def _autocorrelation(spectrum: np.ndarray) -> np.ndarray:
    lags = np.fft.irfft(spectrum, round(_PADDED * _LAG_RATE))[:, : _LAG_RATE // LOWEST + 2]
    return lags / (lags[:, :1] + 1e-30)


def _peaks(correlation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The strongest local maxima, each refined by a parabola through its neighbours."""
    first = _LAG_RATE // HIGHEST
    before, at, after = (
        correlation[:, first + shift : correlation.shape[1] - 1 + shift] for shift in (-1, 0, 1)
    )
    is_peak = (at > before) & (at >= after)
    shift = np.where(is_peak, (after - before) / 2 / (2 * at - before - after).clip(min=1e-12), 0)
    strengths = np.where(is_peak, at + shift * (after - before) / 4, 0).clip(0, 1)
    octaves = np.log2(_LAG_RATE / (first + np.arange(at.shape[1]) + shift))
    # Every multiple of a period is a peak too: among equals, keep the shortest.
    merits = strengths + _OCTAVE_BONUS * octaves
    best = np.argpartition(-merits, _CANDIDATES, axis=1)[:, :_CANDIDATES]
    return np.take_along_axis(octaves, best, 1), np.take_along_axis(strengths, best, 1)
