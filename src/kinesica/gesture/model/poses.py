"""Poses as the network sees them."""

import roma
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

SOFTNESS = 0.15  # over how many standard deviations a joint slows down before its limit
SCALE_FLOOR = 0.5  # of the mean standard deviation


class PoseSpace(nn.Module):
    """Each joint's rotation vector about its mean rotation, standardised.

    A joint's rotation (..., K, 4) is `mean * exp(turn)`, with turns (..., K, 3) in radians. A pose
    (..., 3K) is the turns over `scale`. `lowest` and `highest` are the data's joint ranges.
    """

    mean: Tensor
    scale: Tensor
    lowest: Tensor
    highest: Tensor
    resting: Tensor

    def __init__(self, mean: Tensor) -> None:
        super().__init__()
        self.channels = 3 * len(mean)
        self.register_buffer("mean", mean.clone(), persistent=False)
        self.register_buffer("scale", torch.ones(self.channels))
        self.register_buffer("lowest", torch.full((self.channels,), -torch.pi))
        self.register_buffer("highest", torch.full((self.channels,), torch.pi))
        self.register_buffer("resting", torch.zeros(self.channels))

    def fit(self, rotations: Tensor, resting: Tensor) -> None:
        """Take the scales and ranges of `rotations` (frames, K, 4), and the pose to rest in."""
        spread = self.turns(rotations).flatten(-2).std(0)
        # A floor keeps the tracking noise of a joint that hardly moves from being magnified.
        self.scale.copy_(spread.clamp(min=max(SCALE_FLOOR * float(spread.mean()), 1e-4)))
        poses = self.encode(rotations)
        self.lowest.copy_(poses.amin(0))
        self.highest.copy_(poses.amax(0))
        self.resting.copy_(self.encode(resting))

    def turns(self, rotations: Tensor) -> Tensor:
        """The turns of `rotations`."""
        back = roma.quat_conjugation(self.mean).expand_as(rotations)
        return roma.unitquat_to_rotvec(roma.quat_product(back, rotations))

    def rotations(self, turns: Tensor) -> Tensor:
        """The rotations that `turns` make."""
        steps = roma.rotvec_to_unitquat(turns)
        return roma.quat_product(self.mean.expand_as(steps), steps)

    def encode(self, rotations: Tensor) -> Tensor:
        """The poses of `rotations`."""
        return self.turns(rotations).flatten(-2) / self.scale

    def decode(self, poses: Tensor) -> Tensor:
        """The turns of `poses`."""
        return (poses * self.scale).unflatten(-1, (-1, 3))

    def confine(self, poses: Tensor) -> Tensor:
        """`poses`, eased into the joint ranges."""
        above = softplus(poses - self.highest, 1 / SOFTNESS)
        below = softplus(self.lowest - poses, 1 / SOFTNESS)
        return poses - above + below
