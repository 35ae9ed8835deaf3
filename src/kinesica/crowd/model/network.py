"""The small network that adapts the mixture to a walker's past and neighbours."""

import math
from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor, nn

from kinesica.base.arguments import whole_number
from kinesica.crowd.model.features import (
    GOAL_FEATURES,
    SOCIAL_FEATURES,
    TRACKER_FEATURES,
)
from kinesica.crowd.model.history import smoothed_past
from kinesica.crowd.model.inputs import ModelInputs
from kinesica.crowd.model.knots import bases, far_knots, near_knots
from kinesica.crowd.model.neighbours import nearest
from kinesica.crowd.model.precedent_reader import PrecedentReader, Reading
from kinesica.crowd.model.precedents import Precedents, TrackIndex
from kinesica.crowd.model.query import Query

NEIGHBOUR_RADIUS = 20.0  # how far a walker heeds others, in strides
PRECEDENTS = 24  # that are read by default, and looked up to calibrate a network that reads none
_READ_AT_ONCE = 384  # agents whose precedents are read together, within the processor's cache
_SOCIAL_WIDTH, _SOCIAL_HEADS = 32, 4
_LEAST_MEMORY = 4  # ticks that the features read
_LARGEST_LOG_SCALE = 4  # by which the network can widen or narrow a component


class NetworkOutput(NamedTuple):
    """The network's adjustments for each agent, in the agent's frame."""

    log_weights: Tensor  # (agents, components)
    offsets: Tensor  # (agents, components, 2, horizon) added to the components' means
    scales: Tensor  # (agents, components, 2, horizon) which multiply their deviations
    pulls: Tensor | None  # (agents, components, 2, horizon) the share of those means that goes
    blends: Tensor  # (agents, 1 + paths, components) the components' shares in each path
    paths: Tensor  # those of a `Prediction`, less that blend of the components' means
    log_shares: Tensor  # those of a `Prediction`
    state: Tensor  # (agents, width) from which all of these were read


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
        precedents: int,
        far_reach: int,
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
            "precedents": precedents,
            "far_reach": far_reach,
        }
        for name, value in self.settings.items():
            least = 0 if name in ("neighbours", "precedents", "far_reach") else 1
            least = _LEAST_MEMORY if name == "memory" else least
            self.settings[name] = whole_number(value, name, least)
        self.components, self.paths, self.neighbours = components, paths, neighbours
        self.memory, self.reach, self.precedents = memory, reach, precedents
        self.far_ticks = far_knots(reach, far_reach)
        self.register_buffer("stride", torch.tensor(1.0, dtype=torch.float64))
        self.register_buffer("clearance", torch.tensor(0.0, dtype=torch.float64))
        knots = torch.tensor([*near_knots(reach), *self.far_ticks])
        self.register_buffer("knots", knots, persistent=False)

        self.own = nn.Linear(5 * memory - 4, width)
        self.purpose = nn.Linear(GOAL_FEATURES, width, bias=False)
        self.tracker = nn.Linear(TRACKER_FEATURES, width, bias=False)
        self.reader = PrecedentReader(len(knots), components, width) if precedents else None
        self.social = _Neighbourhood(width) if neighbours else None
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(width), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width)
            )
            for _ in range(depth)
        )
        self.norm = nn.LayerNorm(width)
        curve = 2 * len(knots)
        self.weights, self.shares = nn.Linear(width, components), nn.Linear(width, paths)
        self.offsets = nn.Linear(width, components * curve)
        self.scales = nn.Linear(width, components * curve)
        self.routes = nn.Linear(width, (1 + paths) * curve)
        self.blends = nn.Linear(width, (1 + paths) * components)

    def inputs(
        self, query: Query, index: TrackIndex | None = None, until: ndarray | float = math.inf
    ) -> ModelInputs:
        """Everyone's recent past, neighbours, goal, and precedents in `index` up to `until`."""
        stride, times = float(self.stride), query.times.numpy()
        positions = query.positions.numpy() / stride
        covariances = None if query.covariances is None else query.covariances / stride**2
        past, observed, lag, noise = smoothed_past(positions, times, self.memory, covariances)
        current, drift = past, None
        # People last seen at different times are compared where they should be by now.
        if np.count_nonzero(lag):
            drift = (lag[:, None] / 2 * (past[:, -1] - past[:, -3]))[:, None]
            current = past + drift
        groups, count = query.groups.numpy(), min(self.neighbours, max(len(past) - 1, 1))
        others = nearest(current[None, :, -1], groups, count, NEIGHBOUR_RADIUS).numpy()[0]
        present, seen = others != np.arange(len(past))[:, None], current.take(others, 0)
        seen = seen if drift is None else seen - drift[:, None]
        goals = query.timed_goals(usual_speed=stride, length=stride)
        found = None if index is None else self.look_up(index, past, until)
        given = past, observed, lag, goals, seen, present, noise
        return ModelInputs.agent_centric(*given, found, stride)

    def look_up(
        self,
        index: TrackIndex,
        past: ndarray,
        until: ndarray | float = math.inf,
        groups: ndarray | int = 0,
    ) -> Precedents:
        """The precedents in `index`. See `TrackIndex.precedents`."""
        ticks = np.array([1 - self.memory, -2, 0, *map(math.ceil, self.knots.tolist())])
        return index.precedents(past, ticks, self.precedents or PRECEDENTS, until, groups)

    def forward(self, inputs: ModelInputs, ticks: Tensor) -> NetworkOutput:
        """The adjustments at `ticks` (agents or 1, horizon) after each agent was last seen."""
        assert inputs.features is not None
        knots, features = self.knots, inputs.features
        if (features.own.dtype, features.own.device) != (knots.dtype, knots.device):
            features = features.to(knots)
        hidden = self.own(features.own) + self.tracker(features.tracker)
        if features.goal is not None:
            hidden = hidden + self.purpose(features.goal)
        if (social := self.social) is not None:
            hidden = hidden + social(features.social, features.priors)
        first, *others = self.blocks
        hidden = hidden + first(hidden)
        reading = self._read_precedents(hidden, inputs)
        hidden = hidden if reading is None else hidden + reading.hidden
        for block in others:
            hidden = hidden + block(hidden)
        hidden = self.norm(hidden)

        (basis, travel), gain, log_pace = bases(knots, ticks), features.gain, features.log_pace
        heads = self.weights, self.shares, self.offsets, self.scales, self.routes, self.blends
        log_weights, shares, offsets, log_scales, routes, blends = [
            nn.functional.linear(hidden, head.weight, head.bias) for head in heads
        ]
        offsets, pulls = offsets * gain, None
        if reading is not None:
            log_weights = log_weights + reading.log_weights
            log_scales = log_scales + reading.log_scales.flatten(1)
            offsets = offsets.lerp(reading.velocities.flatten(1), reading.pulls.flatten(1))
            pulls = _curves(reading.pulls.flatten(1), basis)
        bounded = (log_scales / _LARGEST_LOG_SCALE).tanh_()
        blends = blends.view(hidden.shape[0], 1 + self.paths, self.components)
        return NetworkOutput(
            log_weights.log_softmax(-1),
            _curves(offsets, travel),
            _curves(log_pace.add(bounded, alpha=_LARGEST_LOG_SCALE), basis).exp(),
            pulls,
            (blends + log_weights.unsqueeze(1)).softmax(-1),
            _curves(routes * gain, travel),
            shares.log_softmax(-1),
            hidden,
        )

    def _read_precedents(self, hidden: Tensor, inputs: ModelInputs) -> Reading | None:
        """Everyone's `Reading`, which is zero for those who have no precedent."""
        if (precedents := inputs.precedents) is None or self.reader is None:
            return None
        assert inputs.features is not None
        past, pace = inputs.past.to(hidden), inputs.features.pace.to(hidden)
        known = precedents.found.to(past.device)
        if len(past) <= _READ_AT_ONCE and known.all():
            return self.reader(hidden, past, pace, precedents)
        rows = known.nonzero()[:, 0]
        parts = [
            self.reader(hidden[some], past[some], pace[some], precedents[some])
            for some in rows.split(_READ_AT_ONCE)
        ]
        columns = map(torch.cat, zip(*parts, strict=True))
        return Reading(
            *(x.new_zeros(len(past), *x.shape[1:]).index_copy(0, rows, x) for x in columns)
        )


class _Neighbourhood(nn.Module):
    """Pools the neighbours by attention. An extra score of zero lets a head attend to nobody."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.encode = nn.Sequential(
            nn.Linear(SOCIAL_FEATURES, _SOCIAL_WIDTH),
            nn.SiLU(),
            nn.Linear(_SOCIAL_WIDTH, _SOCIAL_WIDTH),
            nn.SiLU(),
        )
        self.attend = nn.Linear(_SOCIAL_WIDTH, _SOCIAL_HEADS)
        pooled = _SOCIAL_HEADS * (_SOCIAL_WIDTH + SOCIAL_FEATURES)
        self.merge = nn.Linear(pooled, width, bias=False)

    def forward(self, features: Tensor, priors: Tensor) -> Tensor:
        codes = self.encode(features)
        scores = priors.add(self.attend(codes), alpha=4)  # the gain lets attention sharpen quickly
        attention = nn.functional.pad(scores.mT, (0, 1)).softmax(-1)[..., :-1]
        return self.merge(attention.bmm(torch.cat([codes, features], -1)).flatten(1))


def _curves(values: Tensor, basis: Tensor) -> Tensor:
    """Values at the knots (agents, curves * 2 * knots) as curves (agents, curves, 2, horizon)."""
    (agents, count), (knots, horizon) = values.shape, basis.shape[-2:]
    rows = values.view(-1, knots) if basis.ndim == 2 else values.view(agents, count // knots, knots)
    return (rows @ basis).view(agents, count // knots // 2, 2, horizon)
