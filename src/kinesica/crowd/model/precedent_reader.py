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
        count, pace = len(ticks[FUTURE]), pace[:, None, None, None]
        earlier, knots = ticks[PAST, None], ticks[FUTURE, None]
        # The axes are now (agents, 2, ticks, precedents), as torch is quickest with a long last
        # one. Velocities are in paces.
        points = points.permute(0, 3, 2, 1).contiguous()
        place = points[:, :, PRESENT]
        theirs = (points[:, :, PAST] - place) / (earlier * pace)
        own = past[:, :, earlier.long() - 1] / (earlier * pace)
        onward = (points[:, :, FUTURE] - place) / (knots * pace)
        lead = own - theirs

        query, context, shifts = self.context(hidden).split([_WIDTH, _WIDTH, 6 * count], -1)
        features, nearness = _features(place, lead, onward - theirs[:, :, :1], age, left)
        codes = self.encode(self.embed(features) + query[:, None])
        scores = nearness.add(self.attend(codes).mT, alpha=3)
        attention = scores.softmax(-1)

        # Each future is moved to suit the agent, who is elsewhere and walks otherwise.
        shifts = 0.3 * shifts.view(-1, 2, 3, count, 1) + 0.3
        change, differences = onward - own[:, :, :1], [*lead.split(1, 2), place / (knots * pace)]
        for shift, difference in zip(shifts.unbind(2), differences, strict=True):
            change = change.addcmul(shift, difference)
        seen = (left[:, None] >= knots) + _UNSEEN
        weighted = change * seen[:, None]
        moments = torch.cat([weighted.flatten(1, 2), (weighted * change).sum(1), seen], 1)
        first, second, support = attention.bmm(moments.mT).split([2 * count, count, count], -1)
        codes = attention.bmm(codes)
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
            (mean + own[:, None, :, 0]) * pace,
            (2 * pulls).sigmoid().unflatten(-1, (2, count)),
        )


def _features(
    place: Tensor, lead: Tensor, turns: Tensor, age: Tensor, left: Tensor
) -> tuple[Tensor, Tensor]:
    """Each precedent's features (agents, precedents, n), and the score that attention starts from.

    They tell how like the agent it was, how its velocity then changed, and how unusual that is.
    `lead` is by how much the agent's past velocities exceed the precedent's.
    """
    squares = place.square().add(lead.square().sum(2, keepdim=True), alpha=50)
    unlike, age, left = (squares.sum(1) + 0.1).log(), age[:, None], left[:, None]
    nearness = (-0.5 * unlike).masked_fill(left == 0, -torch.inf)
    early = turns[:, :, : turns.shape[2] // 2 + 1]
    usual = (early * nearness.softmax(-1)[:, None]).sum(-1, keepdim=True)
    unusual = (early - usual).square().sum(1).mean(1, keepdim=True)
    vectors = 2 * _squash(4 * torch.cat([place / 8, lead, turns], 2))
    numbers = [
        0.5 * unlike - 1,
        0.5 * (unusual + 1e-4).log() + 2,
        (0.7 * nearness.logsumexp(-1, keepdim=True) - 1).expand_as(left),
        2 / (age + 1),
        (left / 12).tanh(),
        (left / 40).tanh(),
    ]
    return torch.cat([vectors.flatten(1, 2), *numbers], 1).mT.contiguous(), nearness


def _squash(values: Tensor) -> Tensor:
    return nn.functional.softsign(values)
