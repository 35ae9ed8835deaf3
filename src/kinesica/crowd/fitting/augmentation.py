"""Random variety for training examples, so that a model serves sites that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from kinesica.base.arguments import real_number
from kinesica.base.errors import ArgumentError
from kinesica.crowd.model.network import NEIGHBOUR_RADIUS

NOISE_RANGE = 20  # the largest noise level over the smallest
LATE_SHARE, SLOW_SHARE = 0.3, 0.3  # of the examples with gaps; the rest have missed detections
MOST_MISSED = 0.6  # the highest chance that a detection is missed


class BatchRng:
    """Random numbers on `device`, whose first axis runs over a batch of `size` examples."""

    def __init__(self, size: int, seed: int, device: torch.device | str = "cpu") -> None:
        self.size, self.device = size, device
        self.generator = torch.Generator(device).manual_seed(seed)

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(self.size, *shape, generator=self.generator, device=self.device)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(self.size, *shape, generator=self.generator, device=self.device)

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
    """

    tempos: Sequence[float] = (1.3, -1.0)
    zoom: float = 0.15
    noisy: float = 0.3
    noise: float = 0.6
    gappy: float = 0.15
    swirl: float = 1.0
    told: float = 0.2
    alone: float = 0.2

    def __post_init__(self) -> None:
        tempos = self.tempos
        if not isinstance(tempos, Sequence) or not all(real_number(x, "tempos") for x in tempos):
            raise ArgumentError("tempos", f"must be a list of numbers other than 0, not {tempos}.")
        for name in ("zoom", "noise", "swirl"):
            real_number(getattr(self, name), name, least=0)
        for name in ("noisy", "gappy", "told", "alone"):
            real_number(getattr(self, name), name, least=0, most=1)

    @classmethod
    def none(cls, told: float = 0.0) -> Self:
        """Examples that are only rotated and mirrored. The share `told` have a known goal."""
        return cls((), zoom=0, noisy=0, noise=0, gappy=0, swirl=0, told=told, alone=0)

    def move(self, tracks: Tensor, future: Tensor, rng: BatchRng) -> tuple[Tensor, Tensor]:
        """Rotate, scale and mirror `tracks` (n, people, steps, 2) and `future` (n, steps, 2).

        The agent is the first of the people, and is at the origin. The others swirl about it, the
        more the further away they are.
        """
        angle, scale = 2 * torch.pi * rng.uniform(1, 1), (self.zoom * rng.normal(1, 1)).exp()
        mirror = 1 - 2.0 * rng.chance(0.5)[..., None]
        remote = (2 * tracks[:, :, -1].square().sum(-1) / NEIGHBOUR_RADIUS**2).clamp_max(1)
        swirl = (self.swirl * remote * rng.normal(tracks.shape[1]))[..., None]

        def moved(points: Tensor, angle: Tensor) -> Tensor:
            x, y = points.unbind(-1)
            y, cos, sin = y * mirror, scale * angle.cos(), scale * angle.sin()
            return torch.stack([x * cos - y * sin, x * sin + y * cos], -1)

        return moved(tracks, angle + swirl * mirror), moved(future[:, None], angle)[:, 0]

    def noise_levels(self, rng: BatchRng) -> Tensor:
        """Each example's standard deviation (n, 1, 1): 0, or log-uniform up to `noise`."""
        return self.noise * NOISE_RANGE ** -rng.uniform(1, 1) * rng.chance(self.noisy)[..., None]

    def gaps(self, own: Tensor, steps: int, rng: BatchRng) -> Tensor:
        """What to hide (n, people, steps): a late start, a slow camera or missed detections.

        The last step always shows. `own` (n, people) marks the agent's own track.
        """
        kind, start, severity = rng.uniform(3)[..., None].unbind(1)
        age = torch.arange(steps - 1, -1, -1, device=own.device)
        late = age > start * (steps - 1)
        slow = age % (2 + (2 * severity.square()).long()) != 0  # every second or third step
        missed = (rng.uniform(steps) < MOST_MISSED * severity) & (age > 0)
        hidden = torch.where(kind < LATE_SHARE + SLOW_SHARE, slow, missed)
        hidden = torch.where(kind < LATE_SHARE, late, hidden) & rng.chance(self.gappy)
        # Half the time everyone has the gaps, as from a camera; else only the agent has.
        return hidden[:, None] & (own | rng.chance(0.5))[..., None]
