"""What a model reads of each agent, and the coordinates that it is in."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy import ndarray
from numpy.typing import ArrayLike
from torch import Tensor

from kinesica.crowd.data.plane import as_complex
from kinesica.crowd.model.features import Features
from kinesica.crowd.model.precedents import Precedents
from kinesica.crowd.model.query import Query

_STILL = 1e-5  # strides; a shorter movement gives no heading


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
        world *= self.axes.numpy().view(complex)[:, :1]
        world += self.origin.numpy().view(complex)[:, None]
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
    any_goal: bool  # among all the agents, even once some are chosen, so that parts are alike
    features: Features | None = None  # for a network
    precedents: Precedents | None = None  # in the agent's frame

    def __getitem__(self, agents: slice) -> "ModelInputs":
        """Some of the agents."""
        values = vars(self).items()
        rows: dict = {name: x[agents] for name, x in values if isinstance(x, Tensor | LocalFrame)}
        if self.features is not None:
            rows["features"] = self.features.select(agents)
        if self.precedents is not None:
            rows["precedents"] = self.precedents[torch.arange(len(self.past))[agents]]
        return replace(self, **rows)

    @property
    def no_heading(self) -> ndarray:
        """The agents with no movement, goal, neighbour or precedent to tell directions apart."""
        past = self.past.numpy()
        if np.count_nonzero(past[:, 0, 0]) == len(past):  # the usual case, and quick to tell
            return np.zeros(0, int)
        lost = np.isnan(self.arrival.numpy()) & ~(past.any((1, 2)) | self.present.numpy().any(-1))
        if self.precedents is not None:
            lost &= ~self.precedents.found.numpy()
        return np.flatnonzero(lost)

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
            not goals.isnan().all(),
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
        stride: float = 1.0,
    ) -> "ModelInputs":
        """Recent pasts in strides, each centred on its last point and turned to its heading.

        `past` (agents, steps, 2) and `others` (agents, neighbours, steps, 2) are in the world, as
        are the `precedents`. `goals` (agents, 3) hold a place and the ticks until arrival, or NaN.
        Someone seen only once is taken to be on the way to the goal, if that is known. Someone
        who has not moved faces the goal, or else the nearest neighbour. The frames lead back to a
        world in which a stride is `stride` long.
        """
        given = past, observed, now, goals, others, present, noise
        past, observed, now, goals, others, present, noise = map(np.asarray, given)
        path, precision = as_complex(past), past.dtype
        ticks = np.empty(path.shape, precision)
        ticks[:] = np.arange(1 - path.shape[1], 1)
        origin, arrival = path[:, -1:], now + goals[:, 2]
        path, paths = path - origin, as_complex(others) - origin[:, None]
        goal = origin + complex(np.nan, np.nan)
        if any_goal := bool(np.count_nonzero(arrival == arrival)):  # NaN differs from itself
            goal = as_complex(goals[:, None, :2]) - origin
            new = (path[:, :1] == 0) & ~observed[:, :-1].any(-1, keepdims=True)
            path = path + new * np.nan_to_num(goal) * ticks / np.fmax(arrival, 1.0)[:, None]
        heading = _heading(path, goal, paths)
        turn = heading.conj()
        path, goal, paths = turn * path, turn * goal, turn[:, None] * paths

        def pairs(points: ndarray) -> ndarray:
            return points[..., None].view(float).astype(precision, copy=False)

        if precedents is not None:
            points = (as_complex(precedents.points.numpy()) - origin[:, None]) * turn[:, None]
            precedents = replace(precedents, points=torch.from_numpy(pairs(points)))
        tensor = torch.from_numpy
        axes = pairs(heading * [stride, 1j * stride])
        return cls(
            LocalFrame(tensor(pairs(stride * origin[:, 0])), tensor(axes), stride),
            tensor(pairs(path).mT.copy()),
            tensor(ticks),
            tensor(now),
            tensor(observed),
            tensor(pairs(goal[:, 0])),
            tensor(arrival),
            tensor(pairs(paths).mT),
            tensor(present),
            tensor(noise),
            any_goal,
            Features.of(path, observed, goal if any_goal else None, arrival, paths, present, noise),
            precedents,
        )


def _heading(path: ndarray, goal: ndarray, paths: ndarray) -> ndarray:
    """A unit vector (agents, 1) along the latest movement, or else the next best direction."""
    first = -path[:, -3:-2]
    if np.count_nonzero(abs(first) <= _STILL):
        choices = np.hstack([first, -path[:, :1], goal, paths[:, :1, -1], np.ones_like(first)])
        first = choices[np.arange(len(path)), (abs(choices) > _STILL).argmax(1), None]
    return first / abs(first)
