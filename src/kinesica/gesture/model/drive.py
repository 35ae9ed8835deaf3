"""Additions that keep the HFCRBM moving on new speech. Only training by rollouts learns them."""

import torch
from torch import Tensor, nn

from kinesica.gesture.data.prosody import FEATURES
from kinesica.gesture.model.context import WIDTH

NOISE_GAIN = 4.0  # the noise's weights start from nothing, so they must learn faster than the rest
TYPICAL = (0.0, 0.5)  # pitch and loudness, pauses included
SWAY = 0.15  # the most that a resting joint strays, in standard deviations


class Drive(nn.Module):
    """Nudges on the top layer's biases, the pace of its code, and the sway of a resting body.

    Every method takes slow noise (B, T, channels).
    """

    def __init__(self, noise: int, hidden: int, channels: int) -> None:
        super().__init__()
        self.nudge_weights = nn.Parameter(0.05 * torch.randn(noise, 2 * hidden))
        self.pace_weights = nn.Parameter(torch.zeros(FEATURES * WIDTH + noise))
        self.pace_bias = nn.Parameter(torch.tensor(-1.5))  # a pace of 0.18 at first
        self.agility_logit = nn.Parameter(torch.tensor(-0.6))  # an agility of 0.35 at first
        self.sway_weights = nn.Parameter(0.05 * torch.randn(noise // 2, channels))

    def nudges(self, noise: Tensor) -> Tensor:
        """What is added (B, T, 2 × hidden) to â and to b̂."""
        return NOISE_GAIN * noise @ self.nudge_weights

    def paces(self, context: Tensor, noise: Tensor) -> Tensor:
        """The share (B, T, 1) of the way to its target that the code wants to go in a frame."""
        heard = (context - context.new_tensor(TYPICAL)).flatten(-2)
        inputs = torch.cat([heard, NOISE_GAIN * noise], -1)
        return (inputs @ self.pace_weights + self.pace_bias).sigmoid()[..., None]

    def agility(self) -> Tensor:
        """The share of the way to the wanted velocity that the code's velocity goes in a frame."""
        return self.agility_logit.sigmoid()

    def sway(self, noise: Tensor) -> Tensor:
        """What is added (B, T, channels) to the resting pose, from the slower half of the noise."""
        slow = noise[..., noise.shape[-1] - len(self.sway_weights) :]
        return SWAY * (slow @ self.sway_weights).tanh()
