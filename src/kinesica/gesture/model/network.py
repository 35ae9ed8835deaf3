"""The hierarchy: a factored CRBM that picks codes from speech, over a CRBM that decodes them."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from kinesica.base.arguments import flag, whole_number
from kinesica.base.errors import ArgumentError
from kinesica.gesture.data.prosody import FEATURES, TYPICAL
from kinesica.gesture.model.context import WIDTH
from kinesica.gesture.model.rbm import FactoredCRBM, ReducedCRBM

# These are beyond any useful size. A slip of the keyboard must not exhaust the memory.
MOST_UNITS, MOST_ORDER, MOST_WEIGHTS = 10_000, 100, 100_000_000
NOISE_GAIN = 4.0  # the noise's weights start from nothing, so they must learn faster than the rest
SWAY = 0.15  # the most that a resting joint strays, in standard deviations


@dataclass(frozen=True)
class Architecture:
    """The sizes of an HFCRBM's two layers, and the additions that the paper's model lacks.

    Args:
        hidden: Binary units in each layer.
        factors: The top layer's factors.
        features: What the context is reduced to before it gates the factors.
        order: Past frames that each layer sees.
        feedback: Whether the top layer's code is its own past, rather than the re-encoded pose.
        noise: Channels of slow noise. With 0, the network does the same under every seed.
        paced: Whether the code follows each new value like a damped spring, at the speech's pace.
        rests: Whether the body starts in a resting pose, and returns to it in silence.
    """

    kind: ClassVar[str] = "hfcrbm"  # the registered kind of model that is built from it
    rollout_epochs: ClassVar[int] = 12  # that it trains for, unless the recipe says

    hidden: int = 64
    factors: int = 64
    features: int = 16
    order: int = 2
    feedback: bool = True
    noise: int = 16
    paced: bool = True
    rests: bool = True

    def __post_init__(self) -> None:
        for name in ("hidden", "factors", "features"):
            whole_number(getattr(self, name), name, most=MOST_UNITS)
        whole_number(self.order, "order", most=MOST_ORDER)
        whole_number(self.noise, "noise", least=0, most=MOST_UNITS)
        for name in ("feedback", "paced", "rests"):
            flag(getattr(self, name), name)
        if (weights := self.hidden * self.factors * (2 * self.order + 4)) > MOST_WEIGHTS:
            raise ArgumentError(
                "hidden",
                f"must be smaller, or else factors or order: the top layer would have {weights:,} "
                f"weights, and the limit is {MOST_WEIGHTS:,}.",
            )


class Past(NamedTuple):
    """The last `order` frames: poses (B, order, channels) and codes (B, order, hidden)."""

    poses: Tensor
    codes: Tensor
    velocity: Tensor
    """Of the code, (B, hidden)."""


class Drive(nn.Module):
    """Nudges on the top layer's biases, the pace of its code, and the sway of a resting body.

    These keep the HFCRBM moving on new speech, and only training by rollouts learns them. `noise`
    is always the slow noise (B, T, channels).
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


class TwoLayerNetwork(nn.Module):
    """The two layers of an HFCRBM, and their drive, for poses of `channels` numbers."""

    def __init__(self, architecture: Architecture, channels: int) -> None:
        super().__init__()
        self.architecture = architecture
        hidden, order = architecture.hidden, architecture.order
        self.bottom = ReducedCRBM(channels, hidden, order)
        self.top = FactoredCRBM(
            hidden, hidden, order, architecture.factors, FEATURES * WIDTH, architecture.features
        )
        self.drive = Drive(architecture.noise, hidden, channels)

    def encode(self, poses: Tensor) -> Tensor:
        """The codes (..., T - order, hidden) of `poses` (..., T, D), less the first `order`."""
        order = self.architecture.order
        pasts = poses[..., :-1, :].unfold(-2, order, 1).mT
        return self.bottom.given(pasts).hidden(poses[..., order:, :])

    def still(self, pose: Tensor, rows: int) -> Past:
        """The past of `rows` bodies that have been holding `pose` (D,)."""
        order = self.architecture.order
        poses = pose.expand(rows, 2 * order, -1)
        codes = self.encode(poses)
        return Past(poses[:, order:], codes, torch.zeros_like(codes[:, 0]))

    def roll(self, context: Tensor, noise: Tensor, past: Past) -> tuple[Tensor, Past]:
        """The poses (B, T, D) that follow `past`, and the past that they leave.

        `context` is (B, T, WIDTH, FEATURES) and `noise` is (B, T, channels). A frame is one
        mean-field sweep of the top layer, starting from the last code.
        """
        design, drive = self.architecture, self.drive
        gates = self.top.gates(context.flatten(-2)).unbind(1)
        nudges = drive.nudges(noise).unbind(1) if design.noise else [None] * len(gates)
        paces, agility = drive.paces(context, noise).unbind(1), drive.agility()
        poses, codes, velocity = past.poses, list(past.codes.unbind(1)), past.velocity
        chosen = []
        for gate, nudge, pace in zip(gates, nudges, paces, strict=True):
            rbm = self.top.given(torch.stack(codes[-design.order :], 1), gate, nudge)
            code = rbm.visible(rbm.hidden(codes[-1]))
            if design.paced:
                velocity = velocity.lerp(pace * (code - codes[-1]), agility)
                code = codes[-1] + velocity
            chosen.append(code)
            if not design.feedback:
                pose = self.bottom.decode(code)
                code = self.bottom.given(poses).hidden(pose)
                poses = torch.cat([poses[:, 1:], pose[:, None]], 1)
            codes.append(code)
        last = torch.stack(codes[-design.order :], 1)
        left = Past(poses.detach(), last.detach(), velocity.detach())
        return self.bottom.decode(torch.stack(chosen, 1)), left
