"""The small network that adapts the mixture to a walker's past and neighbours."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor, nn

from kinesica.base.arguments import whole_number
from kinesica.crowd.model.detections import without_jumps
from kinesica.crowd.model.history import smoothed_past
from kinesica.crowd.model.inputs import ModelInputs
from kinesica.crowd.model.knots import far_knots, interpolation, near_knots
from kinesica.crowd.model.neighbours import nearest
from kinesica.crowd.model.precedent_reader import PrecedentReader, Reading
from kinesica.crowd.model.precedents import Precedents, TrackIndex
from kinesica.crowd.model.query import Query

NEIGHBOUR_RADIUS = 20.0  # how far a walker heeds others, in strides
PRECEDENTS = 24  # that are read by default, and looked up to calibrate a network that reads none
_READ_AT_ONCE = 384  # agents whose precedents are read together, within the processor's cache
_SOCIAL_FEATURES, _SOCIAL_WIDTH, _SOCIAL_HEADS = 14, 32, 4
_GOAL_FEATURES, _TRACKER_FEATURES = 7, 5
_LEAST_MEMORY = 4  # ticks that the features read
_OFFSET_GAIN = 0.1  # of the outputs that shift paths, so that training starts near the GPs' means
_LARGEST_LOG_SCALE = 4  # by which the network can widen or narrow a component


class NetworkOutput(NamedTuple):
    """The network's adjustments for each agent, in the agent's frame."""

    log_weights: Tensor  # (agents, components)
    offsets: Tensor  # (agents, components, 2, horizon) added to the components' means
    scales: Tensor  # (agents, components, 2, horizon) which multiply their deviations
    kept: Tensor  # (agents, components, 2, horizon) or (); the share of the GPs' means that stays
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

        self.own = nn.Linear(5 * memory - 4, width)  # as many as `_own_features` gives
        self.purpose = nn.Linear(_GOAL_FEATURES, width, bias=False)
        self.tracker = nn.Linear(_TRACKER_FEATURES, width, bias=False)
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
        positions = without_jumps(query.positions.numpy() / stride, times, self.memory)
        covariances = None if query.covariances is None else query.covariances.numpy() / stride**2
        recent = smoothed_past(positions, times, self.memory, covariances)
        past, observed, lag, noise = map(torch.from_numpy, recent)
        # People last seen at different times are compared where they should be by now.
        drift = (lag[:, None] * (past[:, -1] - past[:, -3]) / 2)[:, None]
        current = past + drift
        others = nearest(current[None, :, -1], query.groups, self.neighbours, NEIGHBOUR_RADIUS)[0]
        present = others != torch.arange(len(past))[:, None]
        seen = (current[others] - drift[:, None]).where(present[..., None, None], past[:, None])
        goals = query.timed_goals(usual_speed=stride) / past.new_tensor([stride, stride, 1.0])
        found = None if index is None else self.look_up(index, recent.points, until)
        inputs = ModelInputs.agent_centric(past, observed, lag, goals, seen, present, noise, found)
        return replace(inputs, frame=inputs.frame.scaled(stride))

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
        past, ticks = inputs.past.to(self.knots), ticks.to(self.knots)
        others, present = inputs.others.to(past), inputs.present.to(past.device)
        speed, pace = inputs.speed.to(past), inputs.pace.to(past)
        hidden = self.own(_own_features(past, inputs.observed.to(past), speed, pace))
        hidden = hidden + self.tracker(_tracker_features(others, present, inputs.noise.to(past)))
        if inputs.any_goal:
            features = _goal_features(past, inputs.goal.to(past), inputs.arrival.to(past), pace)
            hidden = hidden + self.purpose(features)
        if self.social is not None:
            hidden = hidden + self.social(_social_features(past, others, pace), present)
        hidden = hidden + self.blocks[0](hidden)
        reading = self._read_precedents(hidden, past, pace, inputs.precedents)
        hidden = hidden if reading is None else hidden + reading.hidden
        for block in self.blocks[1:]:
            hidden = hidden + block(hidden)
        hidden = self.norm(hidden)

        basis = interpolation(self.knots, ticks)
        travel = ticks[:, None] * basis
        gain = _OFFSET_GAIN * pace[:, None]
        log_weights, log_scales = self.weights(hidden), self.scales(hidden)
        offsets, kept = self.offsets(hidden) * gain, hidden.new_ones(())
        if reading is not None:
            log_weights = log_weights + reading.log_weights
            log_scales = log_scales + reading.log_scales.flatten(1)
            offsets = offsets.lerp(reading.velocities.flatten(1), reading.pulls.flatten(1))
            kept = 1 - _curves(reading.pulls.flatten(1), basis)
        log_scales = _LARGEST_LOG_SCALE * (log_scales / _LARGEST_LOG_SCALE).tanh()
        blends = self.blends(hidden).unflatten(-1, (-1, self.components))
        return NetworkOutput(
            log_weights.log_softmax(-1),
            _curves(offsets, travel),
            _curves(log_scales + pace.log()[:, None], basis).exp(),
            kept,
            (blends + log_weights[:, None]).softmax(-1),
            _curves(self.routes(hidden) * gain, travel),
            self.shares(hidden).log_softmax(-1),
            hidden,
        )

    def _read_precedents(
        self, hidden: Tensor, past: Tensor, pace: Tensor, precedents: Precedents | None
    ) -> Reading | None:
        """Everyone's `Reading`, which is zero for those who have no precedent."""
        if precedents is None or self.reader is None:
            return None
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
    return (values.unflatten(-1, (-1, basis.shape[-2])) @ basis.squeeze(0)).unflatten(1, (-1, 2))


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


def _tracker_features(others: Tensor, present: Tensor, noise: Tensor) -> Tensor:
    """The noise if it is known, or else the neighbours' roughness, which hints at it."""
    known = ~noise.isnan()
    change = others.diff(n=2)
    rough = (change.abs().mean((2, 3)) + 0.005).log()
    # Noise makes one acceleration undo the last; a turn does not.
    zigzag = (change[..., 1:] * change[..., :-1]).sum((2, 3)) / (change.square().sum((2, 3)) + 1e-4)
    heeded = present & ~known[:, None]
    shares = heeded / (heeded.sum(-1, keepdim=True) + 0.5)
    return torch.stack(
        [
            known,
            (0.7 * (noise + 0.02).log() + 1.7).nan_to_num(),
            shares.sum(-1),
            (shares * (rough + 3)).sum(-1),
            3 * (shares * zigzag).sum(-1),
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
