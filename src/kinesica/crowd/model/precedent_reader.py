"""The part of the network that reads where earlier people went from the same spot."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from kinesica.crowd.model.precedents import FUTURE, PAST, PRESENT, Precedents

_WIDTH = 32
_UNSEEN = 0.03  # the weight of a track where it is only carried on past its end


class Reading(NamedTuple):
    """What the precedents say to each component. Velocities are means from now to each knot."""

    hidden: Tensor  # (agents, width) added to the network's state
    log_weights: Tensor  # (agents, components) added to the components' own
    log_scales: Tensor  # (agents, components, 2, knots) likewise
    velocities: Tensor  # (agents, components, 2, knots) that the component is pulled toward
    pulls: Tensor  # (agents, components, 2, knots) how far, from 0 to 1


class PrecedentReader(nn.Module):
    """Each component attends to precedents of its own choice, and learns how far to follow them.

    Its bare constants bring inputs and outputs to about unit size. Saved weights depend on them.

    Args:
        count: how many knots the network gives its outputs at.
        components: in the mixture.
        width: of the network's state.
    """

    def __init__(self, count: int, components: int, width: int) -> None:
        super().__init__()
        self.context = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * _WIDTH + 6 * count))
        self.embed = nn.Linear(12 + 2 * count, _WIDTH)
        self.encode = nn.Sequential(nn.SiLU(), nn.Linear(_WIDTH, _WIDTH), nn.SiLU())
        self.attend = nn.Linear(_WIDTH, components)
        self.identity = nn.Parameter(0.3 * torch.randn(components, _WIDTH))
        self.summarise = nn.Linear(_WIDTH + 4 * count + 2, _WIDTH)
        self.judge = nn.Sequential(nn.SiLU(), nn.Linear(_WIDTH, _WIDTH), nn.SiLU())
        self.advise = nn.Linear(_WIDTH, 1 + 4 * count)
        self.merge = nn.Linear(components * _WIDTH, width)

    def forward(self, hidden: Tensor, past: Tensor, pace: Tensor, found: Precedents) -> Reading:
        """Read `found`, which holds at least one precedent for each agent, in the agent's frame."""
        parts = found.ticks, found.points, found.age, found.left
        ticks, points, age, left = (part.to(past) for part in parts)
        pace = pace[:, None, None, None]
        earlier, knots, count = ticks[PAST], ticks[FUTURE], len(ticks[FUTURE])
        # From here on the axes are (agents, 2, precedents, ...), and velocities are in paces.
        points = points.permute(0, 3, 1, 2).contiguous()
        place = points[..., PRESENT]
        theirs = (points[..., PAST] - place) / (earlier * pace)
        own = past[:, :, None, earlier.long() - 1] / (earlier * pace)
        onward = (points[..., FUTURE] - place) / (knots * pace)
        differences = torch.cat([own - theirs, place / pace], -1)

        query, context, shifts = self.context(hidden).split([_WIDTH, _WIDTH, 6 * count], -1)
        features, nearness = _features(place, differences, onward - theirs[..., :1], age, left)
        codes = self.encode(self.embed(features) + query[:, None])
        scores = 3 * self.attend(codes).mT + nearness[:, None]
        attention = scores.softmax(-1)

        # Each future is moved to suit the agent, who is elsewhere and walks otherwise.
        units = torch.stack([torch.ones_like(knots), torch.ones_like(knots), 1 / knots])
        shifts = (0.3 * shifts.unflatten(-1, (2, 3, count)) + 0.3) * units
        change = onward + differences @ shifts - own[..., :1]
        seen = (left[..., None] >= knots) + _UNSEEN
        weighted = change * seen[:, None]
        moments = torch.cat([*weighted.unbind(1), (weighted * change).sum(1), seen, codes], -1)
        pooled = attention @ moments
        first, second, support, codes = pooled.split([2 * count, count, count, _WIDTH], -1)
        mean = first.unflatten(-1, (2, count)) / support[:, :, None]
        spread = (second / support - mean.square().sum(-2)).clamp_min(0)

        mass = scores.logsumexp(-1, keepdim=True)
        focus = attention.square().sum(-1, keepdim=True)
        summary = [codes, _squash(3 * mean.flatten(2)), 0.3 * (spread + 1e-4).log() + 1, support]
        summary += [_squash(0.3 * mass), 0.5 * focus.log() + 1]
        state = self.summarise(torch.cat(summary, -1)) + context[:, None] + self.identity
        state = self.judge(state)
        log_weights, log_scales, pulls = self.advise(state).split([1, 2 * count, 2 * count], -1)
        return Reading(
            self.merge(state.flatten(1)),
            log_weights[..., 0],
            log_scales.unflatten(-1, (2, count)),
            (mean + own[:, None, :, 0, :1]) * pace,
            (2 * pulls).sigmoid().unflatten(-1, (2, count)),
        )


def _features(
    place: Tensor, differences: Tensor, turns: Tensor, age: Tensor, left: Tensor
) -> tuple[Tensor, Tensor]:
    """Each precedent's features (agents, precedents, n), and the score that attention starts from.

    They tell how like the agent it was, how its velocity then changed, and how unusual that is.
    """
    distance = place.square().sum(1)[..., 0].sqrt()
    unlike = (distance.square() + 50 * differences[..., PAST].square().sum((1, 3)) + 0.1).log()
    nearness = (-0.5 * unlike).masked_fill(left == 0, -torch.inf)
    usual = nearness.softmax(-1)[:, None, None] @ turns
    unusual = (turns - usual).square().sum(1)[..., : turns.shape[-1] // 2 + 1].mean(-1)
    vectors = torch.cat([_squash(0.5 * place), _squash(4 * differences[..., PAST])], -1)
    vectors = 2 * torch.cat([vectors, _squash(4 * turns)], -1)
    numbers = [
        0.5 * unlike - 1,
        0.5 * (unusual + 1e-4).log() + 2,
        0.7 * nearness.logsumexp(-1, keepdim=True).expand_as(left) - 1,
        2 / (age + 1),
        (left / 12).tanh(),
        (left / 40).tanh(),
    ]
    return torch.cat([*vectors.unbind(1), torch.stack(numbers, -1)], -1), nearness


def _squash(values: Tensor) -> Tensor:
    return nn.functional.softsign(values)
