"""The small network that adapts the mixture to a walker's past and neighbours."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from kinesica.base.errors import InputError
from kinesica.crowd.model.history import History, recent_past
from kinesica.crowd.model.neighbours import nearest
from kinesica.crowd.model.view import View

SIGHT = 20.0  # how far a walker heeds others, in strides
_KNOTS = (1 / 12, 3 / 12, 6 / 12, 9 / 12, 1.0)  # where outputs are given, as shares of the reach
_SOCIAL_FEATURES, _SOCIAL_WIDTH, _SOCIAL_HEADS = 14, 32, 4


@dataclass(frozen=True)
class Advice:
    """What the network says about each agent, in the agent's frame.

    Attributes:
        log_weights: (agents, components).
        offsets: (agents, components, 2, horizon), added to the components' means.
        scales: (agents, components, 2, horizon), which multiply their deviations.
        paths: (agents, 1 + paths, 2, horizon), added to the mixture's mean: the best single
            path, then the representative ones.
        log_shares: (agents, paths), how likely each representative is to be the closest.
    """

    log_weights: Tensor
    offsets: Tensor
    scales: Tensor
    paths: Tensor
    log_shares: Tensor


class Network(nn.Module):
    """Reads `memory` ticks of a walker and of the nearest `neighbours`; advises on `reach` ticks.

    Lengths are in strides, the training data's mean distance for a tick, so the same settings
    serve metres and pixels. `clearance` is how close people in that data come to each other.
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
            least = {"neighbours": 0, "memory": 4}.get(name, 1)
            if not isinstance(value, int) or value < least:
                raise InputError(f"{name} must be a whole number from {least} up, not {value!r}.")
        self.components, self.paths, self.neighbours = components, paths, neighbours
        self.memory, self.reach = memory, reach
        self.register_buffer("stride", torch.tensor(1.0, dtype=torch.float64))
        self.register_buffer("clearance", torch.tensor(0.0, dtype=torch.float64))
        self.register_buffer("knots", reach * torch.tensor(_KNOTS), persistent=False)

        self.own = nn.Linear(5 * memory - 4, width)
        self.social = _Neighbourhood(width) if neighbours else None
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(width), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width)
            )
            for _ in range(depth)
        )
        curves = 2 * components + 1 + paths
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, components + paths + curves * 2 * len(_KNOTS))

    def view(self, history: History) -> View:
        """Everyone's recent past and neighbours, from a history whose times are in ticks."""
        past, observed, lag = recent_past(history.positions, history.times, self.memory)
        # People last seen at different times are compared where they should be by now.
        drift = (lag[:, None] * (past[:, -1] - past[:, -3]) / 2)[:, None]
        current, stride = past + drift, float(self.stride)
        others = nearest(current[None, :, -1], history.groups, self.neighbours, SIGHT * stride)[0]
        present = others != torch.arange(len(past))[:, None]
        seen = torch.where(
            present[..., None, None], current[others] - drift[:, None], past[:, None]
        )
        return View.of_walkers(past, observed, lag, seen, present, stride)

    def forward(self, view: View, ticks: Tensor) -> Advice:
        """Advice for the `ticks` (agents or 1, horizon) after each agent was last seen."""
        past, ticks = view.past.to(self.knots), ticks.to(self.knots)
        speed = (past[..., -1] - past[..., -3]).norm(dim=-1) / 2
        pace = speed + 0.5
        hidden = self.own(_own_features(past, view.observed.to(past), speed, pace))
        if self.social is not None:
            features = _social_features(past, view.others.to(past), pace)
            hidden = hidden + self.social(features, view.present.to(past.device))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        outputs = self.head(self.norm(hidden))

        weights, shares, curves = outputs.tensor_split(
            [self.components, self.components + self.paths], -1
        )
        curves = curves.unflatten(-1, (-1, len(_KNOTS))) @ self._basis(ticks).squeeze(0)
        scales, moves = curves.unflatten(1, (-1, 2)).tensor_split([self.components], 1)
        moves = moves * (0.1 * pace[:, None] * ticks)[:, None, None]
        offsets, paths = moves.tensor_split([self.components], 1)
        scales = (4 * (scales / 4).tanh()).exp() * pace[:, None, None, None]
        return Advice(weights.log_softmax(-1), offsets, scales, paths, shares.log_softmax(-1))

    def _basis(self, ticks: Tensor) -> Tensor:
        """Weights (..., knots, horizon) that join the knots by lines and hold the ends level."""
        ramps = ((ticks[..., None, :] - self.knots[:-1, None]) / self.knots.diff()[:, None]).clamp(
            0, 1
        )
        edge = torch.ones_like(ramps[..., :1, :])
        return -ramps.diff(dim=-2, prepend=edge, append=0 * edge)


class _Neighbourhood(nn.Module):
    """Sums up the neighbours by attention, which may also rest on nobody."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.encode = nn.Sequential(
            nn.Linear(_SOCIAL_FEATURES, _SOCIAL_WIDTH),
            nn.SiLU(),
            nn.Linear(_SOCIAL_WIDTH, _SOCIAL_WIDTH),
            nn.SiLU(),
        )
        self.attend = nn.Linear(_SOCIAL_WIDTH, _SOCIAL_HEADS)
        self.merge = nn.Linear(
            _SOCIAL_HEADS * (_SOCIAL_WIDTH + _SOCIAL_FEATURES), width, bias=False
        )

    def forward(self, features: Tensor, present: Tensor) -> Tensor:
        codes = self.encode(features)
        scores = (4 * self.attend(codes) - 2).masked_fill(~present[..., None], -torch.inf)
        attention = nn.functional.pad(scores.mT, (0, 1)).softmax(-1)[..., :-1]
        return self.merge((attention @ torch.cat([codes, features], -1)).flatten(1))


def _own_features(past: Tensor, observed: Tensor, speed: Tensor, pace: Tensor) -> Tensor:
    """Velocities, accelerations on a scale that shows a tracker's noise, gaps and speed."""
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


def _social_features(past: Tensor, others: Tensor, pace: Tensor) -> Tensor:
    """Where each neighbour is, how alike the two move, and how close they are set to pass."""
    apart = others - past[:, None]
    place = apart[..., -1]
    distance = place.norm(dim=-1, keepdim=True)
    latest, recent = place - apart[..., -2], (place - apart[..., -3]) / 2
    lasting = (place - apart[..., 0]) / (past.shape[-1] - 1)
    closing = -(place * recent).sum(-1, keepdim=True) / (
        recent.square().sum(-1, keepdim=True) + 0.01
    )
    meeting = closing.clamp(0, 12)
    miss = place + meeting * recent
    velocities = torch.cat([latest, recent, lasting], -1) / pace[:, None, None]
    return torch.cat(
        [
            2 * place / (distance + 2),
            3 / (distance + 1.5),
            (3 * velocities).asinh(),
            2 * miss / (miss.norm(dim=-1, keepdim=True) + 1),
            meeting / 6,
            0.5 * (lasting.norm(dim=-1, keepdim=True) + 0.02).log(),
            (others[..., -1] - others[..., -3]).norm(dim=-1, keepdim=True).div(2).tanh(),
        ],
        -1,
    )
