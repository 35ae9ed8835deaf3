"""What a model reads of each agent, and the coordinates that it is in."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from kinesica.crowd.model.precedents import Precedents
from kinesica.crowd.model.query import Query

_STILL = 1e-5  # strides; a shorter movement gives no heading
_PACE_FLOOR = 0.5  # strides a tick


@dataclass(frozen=True)
class LocalFrame:
    """Each agent's `origin` (agents, 2) and `axes` (agents, 2, 2), in world coordinates.

    The axes are rows, at right angles, each `length` long. Local paths are (2, steps), as a
    batch of GPs takes them; world paths are (steps, 2).
    """

    origin: Tensor
    axes: Tensor
    length: float

    @classmethod
    def identity(cls, agents: int) -> "LocalFrame":
        """The caller's own coordinates."""
        identity = torch.eye(2, dtype=torch.float64)
        return cls(identity.new_zeros(agents, 2), identity.expand(agents, 2, 2), 1.0)

    @classmethod
    def facing(cls, origin: Tensor, directions: Tensor) -> "LocalFrame":
        """Frames that face the first of `directions` (agents, choices, 2) that is not zero."""
        east = torch.eye(1, 2, dtype=origin.dtype, device=origin.device).expand(len(origin), 1, 2)
        directions = torch.cat([directions, east], 1)
        sizes = directions.norm(dim=-1, keepdim=True)
        first = (sizes > _STILL).int().argmax(1, keepdim=True)
        heading = (directions / sizes).take_along_dim(first, 1)[:, 0]
        left = torch.stack([-heading[:, 1], heading[:, 0]], -1)
        return cls(origin, torch.stack([heading, left], 1), 1.0)

    def scaled(self, factor: float) -> "LocalFrame":
        """The same frames, in a world whose coordinates are `factor` times as large."""
        return LocalFrame(factor * self.origin, factor * self.axes, factor * self.length)

    def __getitem__(self, agents: Tensor) -> "LocalFrame":
        return LocalFrame(self.origin[agents], self.axes[agents], self.length)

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
class ModelInputs:
    """Agents' pasts in their own frames, on the GP's clock."""

    frame: LocalFrame
    past: Tensor  # (agents, 2, steps) zero where `times` is NaN
    times: Tensor  # (agents, steps) in ticks, NaN for a step that is left out
    now: Tensor  # (agents,) the tick from which forecasts count
    observed: Tensor  # (agents, steps) false for a step that was filled in
    goal: Tensor  # (agents, 2) NaN where unknown
    arrival: Tensor  # (agents,) the tick at which the goal is reached, NaN where unknown
    others: Tensor  # (agents, neighbours, 2, steps) the neighbours' pasts, in the agent's frame
    present: Tensor  # (agents, neighbours) false where there are too few neighbours
    noise: Tensor  # (agents,) the last point's standard deviation, NaN where unknown
    precedents: Precedents | None = None  # in the agent's frame

    @cached_property
    def any_goal(self) -> bool:
        """Whether any agent's goal is known."""
        return not self.arrival.isnan().all()

    @cached_property
    def speed(self) -> Tensor:
        """Each agent's (agents,) over the last two ticks."""
        return (self.past[..., -1] - self.past[..., -3]).norm(dim=-1) / 2

    @property
    def pace(self) -> Tensor:
        """The speed with a floor added, by which a model scales its inputs and outputs."""
        return self.speed + _PACE_FLOOR

    @property
    def no_heading(self) -> Tensor:
        """Who (agents,) has no movement, goal, neighbour or precedent to tell directions apart."""
        lost = ~self.past.flatten(1).any(-1) & self.arrival.isnan() & ~self.present.any(-1)
        return lost if self.precedents is None else lost & ~self.precedents.found

    @classmethod
    def in_world(cls, query: Query) -> "ModelInputs":
        """Whole pasts, on the caller's coordinates and clock, each alone."""
        positions, times, goals = query.positions, query.times, query.timed_goals(usual_speed=0.0)
        agents, steps, _ = positions.shape
        observed = ~positions[..., 0].isnan()
        return cls(
            LocalFrame.identity(agents),
            positions.nan_to_num().mT,
            times.masked_fill(~observed, torch.nan),
            times[:, -1],
            observed,
            goals[:, :2],
            times[:, -1] + goals[:, 2],
            positions.new_zeros(agents, 0, 2, steps),
            observed[:, :0],
            positions.new_full((agents,), torch.nan),
        )

    @classmethod
    def agent_centric(
        cls,
        past: Tensor,
        observed: Tensor,
        now: Tensor,
        goals: Tensor,
        others: Tensor,
        present: Tensor,
        noise: Tensor,
        precedents: Precedents | None,
    ) -> "ModelInputs":
        """Recent pasts in strides, each centred on its last point and turned to its heading.

        `past` (agents, steps, 2) and `others` (agents, neighbours, steps, 2) are in the world, as
        are the `precedents`. `goals` (agents, 3) hold a place and the ticks until arrival, or NaN.
        Someone seen only once is taken to be on the way to the goal, if that is known. Someone
        who has not moved faces the goal, or else the nearest neighbour.
        """
        agents, neighbours, steps, _ = others.shape
        ticks = torch.arange(1 - steps, 1, dtype=past.dtype, device=past.device)
        origin, arrival = past[:, -1:], now + goals[:, 2]
        onward = (goals[:, None, :2] - origin).nan_to_num()
        if onward.any():
            new = (past[:, :1] == origin).all(-1) & ~observed[:, :-1].any(-1, keepdim=True)
            share = new * ticks / arrival.nan_to_num().clamp_min(1.0)[:, None]
            past = past + share[..., None] * onward
        recently, overall = origin - past[:, -3:-2], origin - past[:, :1]
        directions = torch.cat([recently, overall, onward, others[:, :1, -1] - origin], 1)
        frame = LocalFrame.facing(origin[:, 0], directions)
        local = frame.to_local(others.flatten(1, 2)).view(agents, 2, neighbours, steps)
        if precedents is not None:
            points = frame.to_local(precedents.points.flatten(1, 2)).mT
            precedents = replace(precedents, points=points.reshape(precedents.points.shape))
        return cls(
            frame,
            frame.to_local(past),
            ticks.expand(agents, steps),
            now,
            observed,
            frame.to_local(goals[:, None, :2])[..., 0],
            arrival,
            local.transpose(1, 2),
            present,
            noise,
            precedents,
        )
