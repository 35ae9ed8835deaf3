"""The coordinates in which a model sees each agent."""

from dataclasses import dataclass

import torch
from torch import Tensor

# A movement shorter than this many strides points nowhere.
_STILL = 1e-5


@dataclass(frozen=True)
class Frame:
    """Each agent's `origin` (agents, 2) and `axes` (agents, 2, 2), in world coordinates.

    The axes are rows, at right angles, each `length` long. Local paths have their axis before
    their time, as the prior wants it; world paths have it last, as users do.
    """

    origin: Tensor
    axes: Tensor
    length: float

    @classmethod
    def of_world(cls, agents: int) -> "Frame":
        """The caller's own coordinates."""
        identity = torch.eye(2, dtype=torch.float64)
        return cls(identity.new_zeros(agents, 2), identity.expand(agents, 2, 2), 1.0)

    @classmethod
    def facing(cls, origin: Tensor, directions: Tensor, length: float) -> "Frame":
        """Frames that face the first of `directions` (agents, choices, 2) that points anywhere."""
        heading = torch.zeros_like(origin)
        heading[:, 0] = 1.0
        for direction in directions.flip(1).unbind(1):
            size = direction.norm(dim=-1, keepdim=True)
            heading = torch.where(size > _STILL * length, direction / size, heading)
        left = torch.stack([-heading[:, 1], heading[:, 0]], -1)
        return cls(origin, length * torch.stack([heading, left], 1), length)

    def __getitem__(self, agents: Tensor) -> "Frame":
        return Frame(self.origin[agents], self.axes[agents], self.length)

    def to_local(self, points: Tensor) -> Tensor:
        """World points (..., agents, n, 2) as local ones (..., agents, 2, n)."""
        return self.axes @ (points - self.origin[:, None]).mT / self.length**2

    def to_world(self, points: Tensor) -> Tensor:
        """Local paths (agents, paths, 2, n) as world ones (agents, paths, n, 2)."""
        agents, paths, _, steps = points.shape
        flat = points.mT.to(self.axes.dtype, memory_format=torch.contiguous_format)
        world = torch.baddbmm(self.origin[:, None], flat.flatten(1, 2), self.axes)
        return world.view(agents, paths, steps, 2)


@dataclass(frozen=True)
class View:
    """Agents' pasts in their own frames, on the prior's clock.

    Attributes:
        frame: where each agent's coordinates lie in the world.
        past: (agents, 2, steps), zero where `times` is NaN.
        times: (agents, steps) in ticks, NaN for a step that is left out.
        now: (agents,), the tick from which forecasts count.
        observed: (agents, steps), false for a step that was filled in.
        others: (agents, neighbours, 2, steps), the neighbours' pasts in the agent's frame.
        present: (agents, neighbours), false for a place that no neighbour takes.
    """

    frame: Frame
    past: Tensor
    times: Tensor
    now: Tensor
    observed: Tensor
    others: Tensor
    present: Tensor

    @classmethod
    def of_world(cls, positions: Tensor, times: Tensor) -> "View":
        """Whole pasts (agents, steps, 2), on the caller's coordinates and clock, each alone."""
        agents, steps, _ = positions.shape
        observed = ~positions[..., 0].isnan()
        return cls(
            Frame.of_world(agents),
            positions.nan_to_num().mT,
            times.masked_fill(~observed, torch.nan),
            times[:, -1],
            observed,
            positions.new_zeros(agents, 0, 2, steps),
            observed[:, :0],
        )

    @classmethod
    def of_walkers(
        cls,
        past: Tensor,
        observed: Tensor,
        now: Tensor,
        others: Tensor,
        present: Tensor,
        stride: float,
    ) -> "View":
        """Recent pasts, each centred on its last point, turned to its heading and in strides.

        `past` (agents, steps, 2) and `others` (agents, neighbours, steps, 2) are in the world.
        Someone who has not moved faces the nearest neighbour.
        """
        agents, neighbours, steps, _ = others.shape
        origin = past[:, -1]
        directions = torch.cat(
            [origin[:, None] - past[:, [-3, 0]], others[:, :1, -1] - origin[:, None]], 1
        )
        frame = Frame.facing(origin, directions, stride)
        local = frame.to_local(others.flatten(1, 2)).view(agents, 2, neighbours, steps)
        ticks = torch.arange(1 - steps, 1, dtype=past.dtype, device=past.device)
        return cls(
            frame,
            frame.to_local(past),
            ticks.expand(agents, steps),
            now,
            observed,
            local.transpose(1, 2),
            present,
        )
