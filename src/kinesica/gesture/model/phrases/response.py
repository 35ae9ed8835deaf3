"""The part of a speaker's motion that their voice explains, by ridge regression on the context.

A phrase was recorded with other speech. What that speech explains is taken out of it, and what the
new speech explains is put in, so a performance follows the voice as much as the speaker does.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool1d

from kinesica.gesture.data.prosody import FEATURES, LOUDNESS, PITCH
from kinesica.gesture.model.context import WIDTH

PENALTY, BEAT_PENALTY = 0.1, 1e-3  # the ridge penalties for the effort and for the beats
SIGNALS = 4  # that `_accents` makes of the voice
COSINES = 4  # that sum up a signal's window, so that beats have nothing quicker than 3 Hz
BEAT = 15  # frames: a beat is what is left of a pose once two means over so many are taken off
FOLDS = 4

_PHASES = torch.outer(torch.arange(WIDTH) + 0.5, torch.arange(COSINES)) * torch.pi / WIDTH
_BASIS = _PHASES.cos() * _PHASES[:, 1:2].sin() / WIDTH**0.5  # which fades at the window's ends


class Response(nn.Module):
    """How hard the hands work with the voice, and how `channels` of the pose beat with it."""

    effort_weights: Tensor
    beat_weights: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("effort_weights", torch.zeros(WIDTH * FEATURES + 1))
        self.register_buffer("beat_weights", torch.zeros(SIGNALS * COSINES, channels))

    def effort(self, context: Tensor) -> Tensor:
        """How fast the hands tend to be in `context` (..., WIDTH, FEATURES); 1 is usual."""
        return context.flatten(-2) @ self.effort_weights[:-1] + self.effort_weights[-1]

    def beats(self, context: Tensor) -> Tensor:
        """The strokes and nods (..., channels) that go with `context`. Silence has none."""
        return _accents(context) @ self.beat_weights

    def fit_effort(self, context: Tensor, speed: Tensor) -> None:
        """Learn from the `context` and the hands' `speed` in every frame."""
        heard, target = context.flatten(1), speed[:, None] / speed.mean().clamp(min=1e-9)
        weights = _ridge(heard - heard.mean(0), target, PENALTY)[:, 0]
        self.effort_weights = torch.cat([weights, 1 - heard.mean(0, keepdim=True) @ weights])

    def fit_beats(self, context: Tensor, poses: Sequence[Tensor], copies: int) -> None:
        """Learn the beats, scaled by how well they predict blocks of time that are left out.

        A speaker who does not beat with the voice therefore gets none.

        Args:
            context: The speech of every frame.
            poses: Each take's, (frames, channels).
            copies: How many times the takes come round, as when their mirror images follow.
        """
        accents, beats = _accents(context), torch.cat([each - _slow(each) for each in poses])
        folds = torch.arange(len(beats)) * copies * FOLDS // len(beats) % FOLDS
        foreseen = torch.empty_like(beats)
        for left_out in folds == torch.arange(FOLDS)[:, None]:
            weights = _ridge(accents[~left_out], beats[~left_out], BEAT_PENALTY)
            foreseen[left_out] = accents[left_out] @ weights
        trust = (foreseen * beats).sum(0) / foreseen.square().sum(0).clamp(min=1e-12)
        self.beat_weights = _ridge(accents, beats, BEAT_PENALTY) * trust.clamp(0, 1)


def _accents(context: Tensor) -> Tensor:
    """Smooth summaries (..., SIGNALS × COSINES) of the voice. Stress is loud and high at once."""
    loudness, pitch = context[..., LOUDNESS], context[..., PITCH]
    signals = torch.stack([loudness, loudness**2, pitch, loudness * pitch.relu()], -2)
    return (signals @ _BASIS.to(context)).flatten(-2)


def _slow(poses: Tensor) -> Tensor:
    series = poses.T
    for _ in range(2):
        series = avg_pool1d(series, BEAT, 1, BEAT // 2, count_include_pad=False)
    return series.T


def _ridge(inputs: Tensor, targets: Tensor, penalty: float) -> Tensor:
    """W = (X'X + λ n I)⁻¹ X'Y."""
    x, y = inputs.double(), targets.double()
    return torch.linalg.solve(x.T @ x + penalty * len(x) * torch.eye(x.shape[1]), x.T @ y).float()
