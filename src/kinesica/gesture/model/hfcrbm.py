"""The hierarchy: a factored CRBM that picks codes from speech, over a CRBM that decodes them."""

from dataclasses import dataclass, fields

import torch
from torch import Tensor, nn

from kinesica.base.errors import InputError
from kinesica.gesture.model.context import WIDTH
from kinesica.gesture.model.drive import Drive
from kinesica.gesture.model.rbm import FactoredCRBM, ReducedCRBM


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
    """Whether the code follows each new value like a damped spring, at the speech's pace."""
    rests: bool
    """Whether the body returns to a resting pose in silence."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value, least = getattr(self, field.name), int(field.name != "noise")
            if field.type is bool and not isinstance(value, bool):
                raise InputError(f"model.{field.name} is true or false, not {value!r}.")
            if field.type is int and (type(value) is not int or value < least):
                raise InputError(
                    f"model.{field.name} is a whole number from {least}, not {value!r}."
                )


@dataclass(frozen=True)
class Past:
    """The last `order` frames: poses (B, order, channels) and codes (B, order, hidden)."""

    poses: Tensor
    codes: Tensor
    velocity: Tensor
    """Of the code, (B, hidden)."""


class HFCRBM(nn.Module):
    """Chiu and Marsella's hierarchical factored conditional RBM."""

    def __init__(self, architecture: Architecture, channels: int) -> None:
        super().__init__()
        self.architecture = architecture
        hidden, order = architecture.hidden, architecture.order
        self.bottom = ReducedCRBM(channels, hidden, order)
        self.top = FactoredCRBM(
            hidden, hidden, order, architecture.factors, 2 * WIDTH, architecture.features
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

        `context` is (B, T, WIDTH, 2) and `noise` is (B, T, channels). A frame is one mean-field
        sweep of the top layer, starting from the last code.
        """
        design, drive = self.architecture, self.drive
        gates = self.top.gates(context.flatten(-2)).unbind(1)
        nudges = drive.nudges(noise).unbind(1) if design.noise else [None] * len(gates)
        paces, agility = drive.paces(context, noise).unbind(1), drive.agility()
        poses, codes, velocity = past.poses, list(past.codes.unbind(1)), past.velocity
        chosen = []
        for gate, nudge, pace in zip(gates, nudges, paces, strict=True):
            machine = self.top.given(torch.stack(codes[-design.order :], 1), gate, nudge)
            code = machine.visible(machine.hidden(codes[-1]))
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
