"""Random variety for training examples, so that a model serves sites that it has not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from kinesica.base.arguments import real_number
from kinesica.base.errors import ArgumentError
from kinesica.crowd.model.history import smoothed_past
from kinesica.crowd.model.network import NEIGHBOUR_RADIUS

NOISE_RANGE = 20  # the largest noise level over the smallest
ANISOTROPY = 0.3  # the standard deviation of the log of each axis's noise: cameras look aslant
LATE_SHARE, SLOW_SHARE = 0.3, 0.45  # of the examples with gaps; the rest have missed detections
MOST_MISSED = 0.6  # the highest chance that a detection is missed
MOST_DETECTIONS = 6  # in a tick
FAMILIAR = 0.6  # the usual share of the examples whose site is known
WATCHED_SHARE = 0.3  # of the familiar sites, which are known up to the present
MOST_STALE = 200  # ticks since the others were last seen


class BatchRng:
    """Random numbers whose first axis runs over a batch of `size` examples."""

    def __init__(self, size: int, seed: int) -> None:
        self.size, self.generator = size, torch.Generator().manual_seed(seed)

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(self.size, *shape, generator=self.generator)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(self.size, *shape, generator=self.generator)

    def chance(self, share: float) -> Tensor:
        """True (size, 1) for about this share of the examples."""
        return self.uniform(1) < share


@dataclass(frozen=True)
class Augmentation:
    """Ways in which a user's tracks may differ from those at hand.

    Args:
        tempos: the tracks are also played this many times as fast; backwards if negative.
        zoom: the standard deviation of the log of a random scale.
        noisy: the share of examples that get a tracker's noise.
        noise: that noise's largest standard deviation, in strides.
        gappy: the share of examples that lose some of their past.
        swirl: the standard deviation, in radians, of a random rotation of each distant neighbour
            about the agent, so that a site's flows are not learned by heart.
        told: the share of examples whose goal is known.
        alone: the share of examples that lose their neighbours.
        dense: the share of the noisy ones whose tracker is quicker than a tick, or states
            its noise.
        familiar: the share of examples whose site's earlier tracks are known.
    """

    tempos: Sequence[float] = (1.3, -1.0)
    zoom: float = 0.15
    noisy: float = 0.3
    noise: float = 0.6
    gappy: float = 0.15
    swirl: float = 1.0
    told: float = 0.2
    alone: float = 0.2
    dense: float = 0.2
    familiar: float = FAMILIAR

    def __post_init__(self) -> None:
        tempos = self.tempos
        if not isinstance(tempos, Sequence) or not all(real_number(x, "tempos") for x in tempos):
            raise ArgumentError("tempos", f"must be a list of numbers other than 0, not {tempos}.")
        for name in ("zoom", "noise", "swirl"):
            real_number(getattr(self, name), name, least=0)
        for name in ("noisy", "gappy", "told", "alone", "dense"):
            real_number(getattr(self, name), name, least=0, most=1)
        real_number(self.familiar, "familiar", above=0, most=1)  # or its reader would stay random

    @classmethod
    def none(cls, told: float = 0.0, familiar: float = FAMILIAR) -> Self:
        """Examples that are only rotated and mirrored, with the shares `told` and `familiar`."""
        unvaried = dict.fromkeys(("zoom", "noisy", "noise", "gappy", "swirl", "alone", "dense"), 0)
        return cls((), told=told, familiar=familiar, **unvaried)

    def mover(self, rng: BatchRng) -> Callable[[Tensor], Tensor]:
        """A function that rotates, scales and mirrors each example's points (n, ..., 2)."""
        angle, scale = 2 * torch.pi * rng.uniform(), (self.zoom * rng.normal()).exp()
        mirror, turn = 1 - 2.0 * rng.chance(0.5), torch.polar(scale, angle)[:, None]

        def move(points: Tensor) -> Tensor:
            x, y = points.flatten(1, -2).unbind(-1)
            return torch.view_as_real(torch.complex(x, y * mirror) * turn).view(points.shape)

        return move

    def swirled(self, tracks: Tensor, rng: BatchRng) -> Tensor:
        """`tracks` (n, people, steps, 2) turned about the origin, the more the further they are."""
        remote = (2 * tracks[:, :, -1].square().sum(-1) / NEIGHBOUR_RADIUS**2).clamp_max(1)
        remote[:, 0] = 0  # the agent, whom only noise has moved from the origin
        turns = (1j * self.swirl * remote * rng.normal(tracks.shape[1])).exp()
        return torch.view_as_real(torch.view_as_complex(tracks) * turns[..., None])

    def staleness(self, rng: BatchRng) -> Tensor:
        """The ticks (n,) since each example's site was last seen; infinite for one never seen."""
        ticks = (MOST_STALE * rng.uniform(1).square()).masked_fill(rng.chance(WATCHED_SHARE), 0)
        return ticks.masked_fill(~rng.chance(self.familiar), torch.inf)[:, 0]

    def detect(
        self, tracks: Tensor, levels: Tensor, memory: int, rng: BatchRng
    ) -> tuple[Tensor, list[Tensor]]:
        """Who (n,) of `tracks` (n, steps, 2) meets a tracker of known noise, and their `Past`.

        It makes from one to `MOST_DETECTIONS` detections a tick, with the noise `levels`.
        """
        rows = rng.chance(self.dense)[:, 0] & (levels[:, 0, 0] > 0)
        rate = 1 + int(MOST_DETECTIONS * rng.uniform()[0])
        ticks = torch.arange((memory - 1) * rate + 1) / rate - memory
        before, after = (tracks[rows][:, index.long()] for index in (ticks.floor(), ticks.ceil()))
        points = before.lerp(after, (ticks % 1)[:, None])
        points += levels[rows] * rng.normal(*points.shape[1:])[rows]
        covariances = (levels[rows, None].square() * torch.eye(2)).expand(-1, len(ticks), 2, 2)
        times = ticks.expand(len(points), -1).double().numpy()
        smoothed = smoothed_past(points.double().numpy(), times, memory, covariances.numpy())
        past = map(torch.from_numpy, smoothed)
        return rows, [part.float() if part.is_floating_point() else part for part in past]

    def noise_levels(self, rng: BatchRng) -> Tensor:
        """Each example's standard deviations (n, 1, 2): 0, or log-uniform up to about `noise`."""
        level = self.noise * NOISE_RANGE ** -rng.uniform(1, 1) * rng.chance(self.noisy)[..., None]
        return level * (ANISOTROPY * rng.normal(1, 2)).exp()

    def gaps(self, own: Tensor, steps: int, rng: BatchRng) -> Tensor:
        """What to hide (n, people, steps): a late start, a slow camera or missed detections.

        The last step always shows. `own` (n, people) marks the agent's own track.
        """
        kind, start, severity = rng.uniform(3)[..., None].unbind(1)
        age = torch.arange(steps - 1, -1, -1)
        late = age > start * (steps - 1)
        slow = age % (2 + (2 * severity.square()).long()) != 0  # every second or third step
        missed = (rng.uniform(steps) < MOST_MISSED * severity) & (age > 0)
        hidden = torch.where(kind < LATE_SHARE + SLOW_SHARE, slow, missed)
        hidden = torch.where(kind < LATE_SHARE, late, hidden) & rng.chance(self.gappy)
        # A slow camera hides everyone's steps; the other gaps are often the agent's alone.
        shared = rng.chance(0.5) | (kind >= LATE_SHARE) & (kind < LATE_SHARE + SLOW_SHARE)
        return hidden[:, None] & (own | shared)[..., None]
