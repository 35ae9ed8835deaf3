"""The hierarchy: a factored CRBM that picks codes from speech, over a CRBM that decodes them."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from kinesica.base.errors import InputError
from kinesica.gesture.model.context import WIDTH
from kinesica.gesture.model.rbm import FactoredCRBM, ReducedCRBM

CONTEXT = 2 * WIDTH


@dataclass(frozen=True)
class Architecture:
    """The sizes of both layers, and the additions that the paper's model lacks."""

    hidden: int
    """Binary units in each layer."""
    factors: int
    features: int
    """What the context is reduced to before it gates the factors."""
    order: int
    """Past frames that each layer sees."""
    feedback: bool
    """Whether the top layer's code is its own past, rather than the re-encoded pose."""
    noise: int
    """Channels of slow noise. With 0, every seed gives the same motion."""
    paced: bool
    """Whether speech and noise set how far a code moves in a frame."""
    rests: bool
    """Whether the body returns to a resting pose in silence."""

    def __post_init__(self) -> None:
        for name, least in {
            "hidden": 1,
            "factors": 1,
            "features": 1,
            "order": 1,
            "noise": 0,
        }.items():
            size = getattr(self, name)
            if not isinstance(size, int) or size < least:
                raise InputError(f"model.{name} must be a whole number from {least}, not {size!r}.")


@dataclass(frozen=True)
class Past:
    """The last `order` frames: poses (B, order, channels) and codes (B, order, hidden)."""

    poses: Tensor
    codes: Tensor


class HFCRBM(nn.Module):
    """Chiu and Marsella's hierarchical factored conditional RBM."""

    def __init__(self, architecture: Architecture, channels: int) -> None:
        super().__init__()
        self.architecture = architecture
        hidden, order = architecture.hidden, architecture.order
        self.bottom = ReducedCRBM(channels, hidden, order)
        self.top = FactoredCRBM(
            hidden, hidden, order, architecture.factors, CONTEXT, architecture.features
        )
        self.nudges = nn.Parameter(0.4 * torch.randn(architecture.noise, hidden))
        self.pace = nn.Linear(CONTEXT + architecture.noise, 1)
        nn.init.zeros_(self.pace.weight)
        nn.init.zeros_(self.pace.bias)

    def encode(self, poses: Tensor) -> Tensor:
        """The codes (..., T - order, hidden) of `poses` (..., T, D), less the first `order`."""
        order = self.architecture.order
        pasts = poses[..., :-1, :].unfold(-2, order, 1).mT
        return self.bottom.given(pasts).hidden(poses[..., order:, :])

    def still(self, pose: Tensor, rows: int) -> Past:
        """The past of `rows` bodies that have been holding `pose` (D,)."""
        order = self.architecture.order
        poses = pose.expand(rows, 2 * order, -1)
        return Past(poses[:, order:], self.encode(poses))

    def roll(self, context: Tensor, noise: Tensor, past: Past) -> tuple[Tensor, Past]:
        """The poses (B, T, D) that follow `past`, and the past that they leave.

        `context` is (B, T, WIDTH, 2) and `noise` is (B, T, channels). A frame is one mean-field
        sweep of the top layer, starting from the last code.
        """
        heard = context.flatten(-2)
        gates = self.top.gates(heard)
        nudges = noise @ self.nudges
        paces = self.pace(torch.cat([heard, noise], -1)).sigmoid()
        poses, codes = past.poses, list(past.codes.unbind(1))
        order = len(codes)
        chosen = []
        for gate, nudge, pace in zip(
            gates.unbind(1), nudges.unbind(1), paces.unbind(1), strict=True
        ):
            machine = self.top.given(torch.stack(codes[-order:], 1), gate, nudge)
            code = machine.visible(machine.hidden(codes[-1]))
            if self.architecture.paced:
                code = codes[-1].lerp(code, pace)
            chosen.append(code)
            if not self.architecture.feedback:
                pose = self.bottom.decode(code)
                code = self.bottom.given(poses).hidden(pose)
                poses = torch.cat([poses[:, 1:], pose[:, None]], 1)
            codes.append(code)
        left = Past(poses.detach(), torch.stack(codes[-order:], 1).detach())
        return self.bottom.decode(torch.stack(chosen, 1)), left
