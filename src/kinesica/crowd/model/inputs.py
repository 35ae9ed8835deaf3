"""What a model reads of each agent, and the coordinates that it is in."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import torch
from numpy import ndarray
from numpy.typing import ArrayLike
from torch import Tensor

from kinesica.crowd.data.plane import as_complex, as_pairs
from kinesica.crowd.model.precedents import Precedents
from kinesica.crowd.model.query import Query

_STILL = 1e-5  # strides; a shorter movement gives no heading
_PACE_FLOOR = 0.5  # strides a tick


@dataclass(frozen=True)
class LocalFrame:
    """Each agent's `origin` (agents, 2) and `axes` (agents, 2, 2), in world coordinates.

    The axes are rows, each `length` long, and the second points to the left. Local paths are
    (2, steps), as a batch of GPs takes them; world paths are (steps, 2).
    """

    origin: Tensor
    axes: Tensor
    length: float

    @classmethod
    def identity(cls, agents: int) -> "LocalFrame":
        """The caller's own coordinates."""
        identity = torch.eye(2, dtype=torch.float64)
        return cls(identity.new_zeros(agents, 2), identity.expand(agents, 2, 2), 1.0)

    def scaled(self, factor: float) -> "LocalFrame":
        """The same frames, in a world whose coordinates are `factor` times as large."""
        origin, axes = (torch.from_numpy(factor * x.numpy()) for x in (self.origin, self.axes))
        return LocalFrame(origin, axes, factor * self.length)

    def __getitem__(self, agents: Tensor | slice) -> "LocalFrame":
        return LocalFrame(self.origin[agents], self.axes[agents], self.length)

    def to_local(self, points: Tensor) -> Tensor:
        """World points (..., agents, n, 2) as local ones (..., agents, 2, n)."""
        return self.axes @ (points - self.origin[:, None]).mT / self.length**2

    def to_world(self, points: Tensor) -> Tensor:
        """Local paths (agents, paths, 2, n) as world ones (agents, paths, n, 2)."""
        agents, paths, _, steps = points.shape
        local, world = points.numpy(), np.empty((agents, paths, steps), complex)
        world.real, world.imag = local[:, :, 0], local[:, :, 1]
        world *= as_complex(self.axes.numpy())[:, :1, None]
        world += as_complex(self.origin.numpy())[:, None, None]
        return torch.from_numpy(world[..., None].view(float))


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

    def __getitem__(self, agents: slice) -> "ModelInputs":
        """Some of the agents. `any_goal` stays that of all, so that parts are forecast alike."""
        values = (getattr(self, field.name) for field in fields(self)[:-1])
        rows = torch.arange(len(self.past))[agents]
        found = None if self.precedents is None else self.precedents[rows]
        part = replace(ModelInputs(*(value[agents] for value in values)), precedents=found)
        vars(part)["any_goal"] = self.any_goal
        return part

    @cached_property
    def any_goal(self) -> bool:
        """Whether any agent's goal is known."""
        return not np.isnan(self.arrival.numpy(force=True)).all()

    @cached_property
    def speed(self) -> Tensor:
        """Each agent's (agents,) over the last two ticks."""
        past = self.past.numpy(force=True)
        speed = np.hypot(*(past[..., -1] - past[..., -3]).T) / 2
        return torch.as_tensor(speed, device=self.past.device)

    @cached_property
    def pace(self) -> Tensor:
        """The speed with a floor added, by which a model scales its inputs and outputs."""
        return self.speed + _PACE_FLOOR

    @property
    def no_heading(self) -> ndarray:
        """Who (agents,) has no movement, goal, neighbour or precedent to tell directions apart."""
        past, arrival, present = self.past.numpy(), self.arrival.numpy(), self.present.numpy()
        lost = np.isnan(arrival) & ~(past.any((1, 2)) | present.any(-1))
        return lost if self.precedents is None else lost & ~self.precedents.found.numpy()

    @classmethod
    def in_world(cls, query: Query) -> "ModelInputs":
        """Whole pasts, on the caller's coordinates and clock, each alone."""
        positions, times = query.positions, query.times
        goals = torch.from_numpy(query.timed_goals(usual_speed=0.0))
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
        past: ArrayLike,
        observed: ArrayLike,
        now: ArrayLike,
        goals: ArrayLike,
        others: ArrayLike,
        present: ArrayLike,
        noise: ArrayLike,
        precedents: Precedents | None,
    ) -> "ModelInputs":
        """Recent pasts in strides, each centred on its last point and turned to its heading.

        `past` (agents, steps, 2) and `others` (agents, neighbours, steps, 2) are in the world, as
        are the `precedents`. `goals` (agents, 3) hold a place and the ticks until arrival, or NaN.
        Someone seen only once is taken to be on the way to the goal, if that is known. Someone
        who has not moved faces the goal, or else the nearest neighbour.
        """
        given = past, observed, now, goals, others, present, noise
        past, observed, now, goals, others, present, noise = map(np.asarray, given)
        path, precision = as_complex(past), past.dtype
        ticks = np.full(path.shape, np.arange(1 - path.shape[1], 1), precision)
        origin, arrival = path[:, -1:], now + goals[:, 2]
        path, paths = path - origin, as_complex(others) - origin[:, None]
        goal = as_complex(goals[:, :2])[:, None] - origin
        if not (unknown := np.isnan(goal)).all():
            new = ~unknown & (path[:, :1] == 0) & ~observed[:, :-1].any(-1, keepdims=True)
            path = path + np.where(new, goal, 0) * ticks / np.fmax(arrival, 1.0)[:, None]
        heading = _first_direction(-path[:, -3:-2], -path[:, :1], goal, paths[:, :1, -1])
        turn = heading.conj()

        def tensor(points: ndarray) -> Tensor:
            return torch.from_numpy(as_pairs(points).astype(precision, copy=False))

        frame = LocalFrame(tensor(origin[:, 0]), tensor(heading * [1, 1j]), 1.0)
        if precedents is not None:
            points = frame.to_local(precedents.points.flatten(1, 2)).mT
            precedents = replace(precedents, points=points.reshape(precedents.points.shape))
        return cls(
            frame,
            tensor(turn * path).mT,
            torch.from_numpy(ticks),
            torch.from_numpy(now),
            torch.from_numpy(observed),
            tensor((turn * goal)[:, 0]),
            torch.from_numpy(arrival),
            tensor(turn[:, None] * paths).mT,
            torch.from_numpy(present),
            torch.from_numpy(noise),
            precedents,
        )


def _first_direction(*choices: ndarray) -> ndarray:
    """The unit vector (agents, 1) along the first of `choices` that is a movement, or else east."""
    directions = np.concatenate([*choices, np.ones((len(choices[0]), 1))], 1)
    first = directions[np.arange(len(directions)), (abs(directions) > _STILL).argmax(1), None]
    return first / abs(first)
