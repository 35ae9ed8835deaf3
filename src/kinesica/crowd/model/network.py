"""The small network that adapts the mixture to a walker's past and neighbours."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from kinesica.base.arguments import whole_number
from kinesica.crowd.model.history import recent_past
from kinesica.crowd.model.inputs import ModelInputs
from kinesica.crowd.model.neighbours import nearest
from kinesica.crowd.model.query import Query

NEIGHBOUR_RADIUS = 20.0  # how far a walker heeds others, in strides
_KNOTS = (1 / 12, 3 / 12, 6 / 12, 9 / 12, 1.0)  # where outputs are given, as shares of the reach
_SOCIAL_FEATURES, _SOCIAL_WIDTH, _SOCIAL_HEADS = 14, 32, 4
_GOAL_FEATURES = 7
_LEAST_MEMORY = 4  # ticks that the features read
_PACE_FLOOR = 0.5  # strides a tick, added to the speed that scales inputs and outputs
_OFFSET_GAIN = 0.1  # of the outputs that shift paths, so that training starts near the GPs' means
_LARGEST_LOG_SCALE = 4  # by which the network can widen or narrow a component


class NetworkOutput(NamedTuple):
    """The network's adjustments for each agent, in the agent's frame."""

    log_weights: Tensor  # (agents, components)
    offsets: Tensor  # (agents, components, 2, horizon) added to the components' means
    scales: Tensor  # (agents, components, 2, horizon) which multiply their deviations
    paths: Tensor  # those of a `Prediction`, less the mixture's mean
    log_shares: Tensor  # those of a `Prediction`


class Network(nn.Module):
    """Reads an agent's past and neighbours, and adjusts the mixture for that agent.

    The arguments are those of `MixtureForecaster`.

    Attributes:
        stride: the training data's mean distance for a tick. The network sees lengths in strides,
            so the same settings serve metres and pixels.
        clearance: how close best paths may come to each other, in the data's unit.
        knots: the ticks at which outputs are given; straight lines join them.
    """

    stride: Tensor
    clearance: Tensor
    knots: Tensor

    def __init__(
        self,
        components: int,
        paths: int,
        neighbours: int,
        memory: int,
        reach: int,
        width: int,
        depth: int,
    ) -> None:
        super().__init__()
        self.settings = {
            "components": components,
            "paths": paths,
            "neighbours": neighbours,
            "memory": memory,
            "reach": reach,
            "width": width,
            "depth": depth,
        }
        for name, value in self.settings.items():
            least = {"neighbours": 0, "memory": _LEAST_MEMORY}.get(name, 1)
            self.settings[name] = whole_number(value, name, least)
        self.components, self.paths, self.neighbours = components, paths, neighbours
        self.memory, self.reach = memory, reach
        self.register_buffer("stride", torch.tensor(1.0, dtype=torch.float64))
        self.register_buffer("clearance", torch.tensor(0.0, dtype=torch.float64))
        self.register_buffer("knots", reach * torch.tensor(_KNOTS), persistent=False)

        self.own = nn.Linear(5 * memory - 4, width)  # as many as `_own_features` gives
        self.purpose = nn.Linear(_GOAL_FEATURES, width, bias=False)
        self.social = _Neighbourhood(width) if neighbours else None
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(width), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width)
            )
            for _ in range(depth)
        )
        self.norm = nn.LayerNorm(width)
        curve = 2 * len(_KNOTS)
        self.weights, self.shares = nn.Linear(width, components), nn.Linear(width, paths)
        self.offsets = nn.Linear(width, components * curve)
        self.scales = nn.Linear(width, components * curve)
        self.routes = nn.Linear(width, (1 + paths) * curve)

    def inputs(self, query: Query) -> ModelInputs:
        """Everyone's recent past, neighbours and goal."""
        past, observed, lag = recent_past(query.positions, query.times, self.memory)
        # People last seen at different times are compared where they should be by now.
        drift = (lag[:, None] * (past[:, -1] - past[:, -3]) / 2)[:, None]
        current, stride = past + drift, float(self.stride)
        radius = NEIGHBOUR_RADIUS * stride
        others = nearest(current[None, :, -1], query.groups, self.neighbours, radius)[0]
        present = others != torch.arange(len(past))[:, None]
        seen = (current[others] - drift[:, None]).where(present[..., None, None], past[:, None])
        goals = query.timed_goals(usual_speed=stride)
        return ModelInputs.agent_centric(past, observed, lag, goals, seen, present, stride)

    def forward(self, inputs: ModelInputs, ticks: Tensor) -> NetworkOutput:
        """The adjustments at `ticks` (agents or 1, horizon) after each agent was last seen."""
        past, ticks = inputs.past.to(self.knots), ticks.to(self.knots)
        speed = (past[..., -1] - past[..., -3]).norm(dim=-1) / 2
        pace = speed + _PACE_FLOOR
        hidden = self.own(_own_features(past, inputs.observed.to(past), speed, pace))
        if inputs.any_goal:
            features = _goal_features(past, inputs.goal.to(past), inputs.arrival.to(past), pace)
            hidden = hidden + self.purpose(features)
        if self.social is not None:
            features = _social_features(past, inputs.others.to(past), pace)
            hidden = hidden + self.social(features, inputs.present.to(past.device))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        hidden = self.norm(hidden)

        basis = self._basis(ticks)
        travel = _OFFSET_GAIN * ticks[:, None] * basis
        scales = _LARGEST_LOG_SCALE * (self.scales(hidden) / _LARGEST_LOG_SCALE).tanh()
        scales = scales + pace.log()[:, None]
        return NetworkOutput(
            self.weights(hidden).log_softmax(-1),
            _curves(self.offsets(hidden) * pace[:, None], travel),
            _curves(scales, basis).exp(),
            _curves(self.routes(hidden) * pace[:, None], travel),
            self.shares(hidden).log_softmax(-1),
        )

    def _basis(self, ticks: Tensor) -> Tensor:
        """Weights (..., knots, horizon) that join the knots by lines and hold the ends level."""
        shares = (ticks[..., None, :] - self.knots[:-1, None]) / self.knots.diff()[:, None]
        ramps = shares.clamp(0, 1)
        edge = torch.ones_like(ramps[..., :1, :])
        return -ramps.diff(dim=-2, prepend=edge, append=0 * edge)


class _Neighbourhood(nn.Module):
    """Pools the neighbours by attention. An extra score of zero lets a head attend to nobody."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.encode = nn.Sequential(
            nn.Linear(_SOCIAL_FEATURES, _SOCIAL_WIDTH),
            nn.SiLU(),
            nn.Linear(_SOCIAL_WIDTH, _SOCIAL_WIDTH),
            nn.SiLU(),
        )
        self.attend = nn.Linear(_SOCIAL_WIDTH, _SOCIAL_HEADS)
        pooled = _SOCIAL_HEADS * (_SOCIAL_WIDTH + _SOCIAL_FEATURES)
        self.merge = nn.Linear(pooled, width, bias=False)

    def forward(self, features: Tensor, present: Tensor) -> Tensor:
        codes = self.encode(features)
        # The gain lets attention sharpen quickly; the shift starts each neighbour below nobody.
        scores = (4 * self.attend(codes) - 2).masked_fill(~present[..., None], -torch.inf)
        attention = nn.functional.pad(scores.mT, (0, 1)).softmax(-1)[..., :-1]
        return self.merge((attention @ torch.cat([codes, features], -1)).flatten(1))


def _curves(values: Tensor, basis: Tensor) -> Tensor:
    """Values at the knots (agents, curves * 2 * knots) as curves (agents, curves, 2, horizon)."""
    return (values.unflatten(-1, (-1, len(_KNOTS))) @ basis.squeeze(0)).unflatten(1, (-1, 2))


# The constants below bring each feature to about unit size on walking crowds: a factor scales it,
# an addend keeps a log or a quotient finite at rest, and asinh or tanh tames its tail. Lengths are
# strides and times are ticks. Saved weights depend on every one of them.


def _own_features(past: Tensor, observed: Tensor, speed: Tensor, pace: Tensor) -> Tensor:
    """Velocities, accelerations, gaps, speed, and the mean acceleration, which measures noise."""
    velocity = past.diff()
    change = velocity.diff()
    return torch.cat(
        [
            2 * (velocity / pace[:, None, None]).flatten(1),
            0.5 * (change / 0.03).asinh().flatten(1),
            1 - observed,
            0.5 * (speed[:, None] + 0.02).log(),
            0.5 * (change.abs().mean((1, 2))[:, None] + 0.002).log() + 1.5,
        ],
        -1,
    )


def _goal_features(past: Tensor, goal: Tensor, arrival: Tensor, pace: Tensor) -> Tensor:
    """The change of velocity needed to arrive on time, and that time; zero without a goal."""
    ticks = arrival[:, None].clamp_min(1.0)
    needed = goal / ticks
    changes = torch.cat(
        [needed - (past[..., -1] - past[..., -2]), needed - (past[..., -1] - past[..., -4]) / 3], -1
    )
    timing = torch.cat([ticks.clamp_max(1.0), 2 / ticks, (ticks / 12).tanh()], -1)
    return torch.cat([(3 * changes / pace[:, None]).asinh(), timing], -1).nan_to_num()


def _social_features(past: Tensor, others: Tensor, pace: Tensor) -> Tensor:
    """Where each neighbour is, how alike the two move, and how close they are set to pass."""
    apart = (others - past[:, None]).movedim(-1, 0).contiguous()
    place = apart[-1]
    distance = place.norm(dim=-1, keepdim=True)
    latest, recent = place - apart[-2], (place - apart[-3]) / 2
    lasting = (place - apart[0]) / (past.shape[-1] - 1)
    closing = -(place * recent).sum(-1, True) / (recent.square().sum(-1, True) + 0.01)
    meeting = closing.clamp(0, 12)
    miss = place + meeting * recent
    walking = recent + (past[:, None, :, -1] - past[:, None, :, -3]) / 2  # over the ground
    velocities = torch.cat([latest, recent, lasting], -1) / pace[:, None, None]
    return torch.cat(
        [
            2 * place / (distance + 2),
            3 / (distance + 1.5),
            (3 * velocities).asinh(),
            2 * miss / (miss.norm(dim=-1, keepdim=True) + 1),
            meeting / 6,
            0.5 * (lasting.norm(dim=-1, keepdim=True) + 0.02).log(),
            walking.norm(dim=-1, keepdim=True).tanh(),
        ],
        -1,
    )
