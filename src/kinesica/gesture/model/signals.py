"""Slow signals that drive a rollout. Each is a causal filter, so chunks give what a whole gives."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import conv1d, max_pool1d

from kinesica.gesture.data.prosody import LOUDNESS

NOISE_MEMORY = 128  # frames
NOISE_WIDTHS = (2.5, 30.0)  # the quickest and slowest channel's smoothing, as σ in frames
SPEAKING = 0.3  # the loudness at which the body is fully active
HOLD = 30  # frames for which the body stays active after the speech has left the context
EASE = 30  # frames that it takes to leave or reach the resting pose


class Filter:
    """A causal convolution of each channel with its row of `kernels` (channels, taps).

    `history` (B, taps - 1, channels) is what came before the first frame.
    """

    def __init__(self, kernels: Tensor, history: Tensor) -> None:
        self.kernels = kernels.to(history)
        self.history = history

    def __call__(self, frames: Tensor) -> Tensor:
        """Filter the next `frames` (B, T, channels)."""
        if not len(self.kernels):
            return frames
        signal = torch.cat([self.history, frames], 1)
        self.history = signal[:, frames.shape[1] :]
        return conv1d(signal.mT, self.kernels[:, None], groups=len(self.kernels)).mT


class Noise:
    """Smooth stationary noise of unit variance, on time scales from a beat to a phrase.

    Fresh noise at every frame makes a body tremble, and none lets it freeze.
    """

    def __init__(self, channels: int, rngs: Sequence[np.random.Generator], like: Tensor) -> None:
        # NumPy's draws do not depend on how many are asked for at once, nor on the device.
        self.rngs = rngs
        self.channels = channels
        widths = torch.tensor(np.geomspace(*NOISE_WIDTHS, channels))
        lags = torch.arange(NOISE_MEMORY + 1) - NOISE_MEMORY / 2
        kernels = torch.exp(-0.5 * (lags / widths[:, None]) ** 2)
        kernels = torch.where(kernels > 1e-8, kernels, 0)  # subnormal numbers are very slow
        kernels /= kernels.norm(dim=1, keepdim=True)
        self.smooth = Filter(kernels, self._white(NOISE_MEMORY).to(like))

    def __call__(self, frames: int) -> Tensor:
        """The next `frames` values, (B, frames, channels)."""
        return self.smooth(self._white(frames).to(self.smooth.history))

    def _white(self, frames: int) -> Tensor:
        draws = [rng.standard_normal((frames, self.channels)) for rng in self.rngs]
        return torch.from_numpy(np.stack(draws))


class SpeechActivity:
    """How far the body is from resting: 1 in speech and its pauses, 0 in a long silence."""

    def __init__(self, rows: int, like: Tensor) -> None:
        self.heard = like.new_zeros(rows, 1, HOLD)
        kernel = torch.hann_window(EASE + 1)
        self.ease = Filter(kernel[None] / kernel.sum(), like.new_zeros(rows, EASE, 1))

    def __call__(self, context: Tensor) -> Tensor:
        """The share (B, T, 1) for the next frames' `context` (B, T, WIDTH, FEATURES)."""
        speaking = (context[..., LOUDNESS].amax(-1) / SPEAKING).clamp(0, 1)
        heard = torch.cat([self.heard, speaking[:, None]], -1)
        self.heard = heard[..., -HOLD:]
        return self.ease(max_pool1d(heard, HOLD + 1, 1).mT)
