"""Random variety for training examples, so that a model serves sites that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from kinesica.crowd.model.network import SIGHT


@dataclass(frozen=True)
class Dice:
    """Random numbers whose first axis runs over a batch of `size` examples."""

    size: int
    generator: torch.Generator

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(self.size, *shape, generator=self.generator, device=self.generator.device)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(
            self.size, *shape, generator=self.generator, device=self.generator.device
        )

    def chance(self, share: float) -> Tensor:
        """True (size, 1) for about this share of the examples."""
        return self.uniform(1) < share


@dataclass(frozen=True)
class Augmentation:
    """Ways in which a user's tracks may differ from those at hand.

    Attributes:
        tempos: the tracks are also played this many times as fast; backwards if negative.
        zoom: the deviation of the log of a random scale.
        noisy: the share of examples that get a tracker's noise.
        noise: that noise's largest deviation, in strides.
        gappy: the share of examples that lose some of their past.
        swirl: the deviation, in radians, of the turn about the walker that is given to a
            neighbour at the edge of sight, so that a site's flows are not learned by heart.
        told: the share of examples whose goal is known.
        alone: the share of examples that lose their neighbours.
    """

    tempos: Sequence[float] = ()
    zoom: float = 0.0
    noisy: float = 0.0
    noise: float = 0.0
    gappy: float = 0.0
    swirl: float = 0.0
    told: float = 0.0
    alone: float = 0.0

    def move(self, tracks: Tensor, future: Tensor, dice: Dice) -> tuple[Tensor, Tensor]:
        """Turn, scale, mirror and swirl `tracks` (n, people, steps, 2) and `future` (n, steps, 2).

        The walker is the first of the people, and is at the origin.
        """
        turn = _turns(2 * torch.pi * dice.uniform()) * (self.zoom * dice.normal(1, 1)).exp()
        turn[:, 1] *= 1 - 2.0 * dice.chance(0.5)
        remote = (2 * tracks[:, :, -1].square().sum(-1) / SIGHT**2).clamp_max(1)
        swirls = _turns(self.swirl * remote * dice.normal(tracks.shape[1]))
        return tracks @ (swirls @ turn[:, None]), future @ turn

    def noise_levels(self, dice: Dice) -> Tensor:
        """Each example's deviation (n, 1, 1): 0, or log-uniform from a twentieth of `noise` up."""
        return self.noise * 20 ** -dice.uniform(1, 1) * dice.chance(self.noisy)[..., None]

    def gaps(self, own: Tensor, steps: int, dice: Dice) -> Tensor:
        """What to hide (n, people, steps): a late start, a slow camera or missed detections.

        The last step always shows. `own` (n, people) marks the walker's own track.
        """
        kind, first, second = dice.uniform(3)[..., None].unbind(1)
        age = torch.arange(steps - 1, -1, -1, device=own.device)
        late = age > first * (steps - 1)
        slow = age % (2 + (2 * second.square()).long()) != 0
        missed = (dice.uniform(steps) < 0.6 * second) & (age > 0)
        hidden = torch.where(kind < 0.3, late, torch.where(kind < 0.6, slow, missed))
        hidden = hidden & dice.chance(self.gappy)
        # A camera's gaps are everyone's, and a tracker's are one person's.
        return hidden[:, None] & (own | dice.chance(0.5))[..., None]


def _turns(angles: Tensor) -> Tensor:
    """Matrices (..., 2, 2) that turn row vectors by `angles` (...)."""
    cos, sin = angles.cos(), angles.sin()
    return torch.stack([cos, sin, -sin, cos], -1).unflatten(-1, (2, 2))
