"""The examples on which the mixture is trained, and the variety that is added to them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from kinesica.base.errors import InputError
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.data.windows import cut_windows
from kinesica.crowd.model.history import recent_past
from kinesica.crowd.model.neighbours import nearest
from kinesica.crowd.model.network import SIGHT, Network
from kinesica.crowd.model.view import View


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


@dataclass(frozen=True)
class Batch:
    """What the model sees, and the local futures (examples, 2, steps), NaN once a track is lost.

    `tracked` is `future` with the same noise as the past.
    """

    view: View
    future: Tensor
    tracked: Tensor


@dataclass(frozen=True)
class Examples:
    """One row for each person at each moment, in strides from where that person then is.

    Attributes:
        past: (rows, memory, 2), NaN where unseen.
        future: (rows, steps, 2), NaN from the first step that is unseen.
        others: (rows, 1 + neighbours), the row itself and then its neighbours' rows.
        places: (rows, 1 + neighbours, 2), where those are.
        chances: (rows,), the running sum of the probabilities of being drawn.
    """

    past: Tensor
    future: Tensor
    others: Tensor
    places: Tensor
    chances: Tensor

    @classmethod
    def cut(
        cls, scenes: Sequence[Scene], steps: Sequence[float], network: Network, balance: float
    ) -> "Examples":
        """Cut `scenes` with each of `steps` seconds as the tick.

        At a `balance` of 0 every sighting is as likely to be drawn, and at 1 every scene.
        """
        stride, parts, start = float(network.stride), [], 0
        for step in steps:
            played = scenes if step > 0 else [_backwards(scene) for scene in scenes]
            windows = cut_windows(played, abs(step), network.memory, 2 * network.reach)
            past, future = (torch.from_numpy(x / stride) for x in (windows.history, windows.future))
            here, rows = past[:, -1:], torch.arange(len(past))[:, None]
            near = nearest(
                here.transpose(0, 1), torch.from_numpy(windows.window), network.neighbours, SIGHT
            )
            others = torch.cat([rows, near[0]], -1)
            lost = future[..., :1].isnan().cummax(1).values
            weights = torch.from_numpy(np.bincount(windows.scene)[windows.scene] ** -float(balance))
            weights = weights * (~lost[:, : network.reach, 0]).double().mean(-1)
            parts.append(
                (
                    (past - here).float(),
                    (future - here).float().masked_fill(lost, torch.nan),
                    others + start,
                    (here[others, 0] - here).float(),
                    weights / weights.sum().clamp_min(1e-12),
                )
            )
            start += len(past)
        past, future, others, places, weights = (
            torch.cat(column).to(network.stride.device) for column in zip(*parts, strict=True)
        )
        if weights.sum() == 0:
            raise InputError(
                f"{scenes[0].name}: nobody is seen for {steps[0]:g} s, which training needs."
            )
        return cls(past, future, others, places, weights.cumsum(0) / weights.sum())

    def draw(
        self, size: int, goal: int, variety: Augmentation, generator: torch.Generator
    ) -> Batch:
        """`size` random examples, mirrored and turned at random and varied by `variety`.

        Those who are told their goal are told the future's step `goal`.
        """
        device = self.past.device

        def uniform(*shape: int) -> Tensor:
            return torch.rand(size, *shape, generator=generator, device=device)

        def normal(*shape: int) -> Tensor:
            return torch.randn(size, *shape, generator=generator, device=device)

        rows = torch.searchsorted(self.chances, uniform().double(), right=True)
        others, memory = self.others[rows], self.past.shape[1]
        present = (others[:, 1:] != rows[:, None]) & (uniform(1) >= variety.alone)
        turn = _turns(2 * torch.pi * uniform()) * (variety.zoom * normal(1, 1)).exp()
        turn[:, 1] *= 1 - 2.0 * (uniform(1) < 0.5)
        places = self.places[rows]
        remote = (2 * places.square().sum(-1) / SIGHT**2).clamp_max(1)
        swirls = _turns(variety.swirl * remote * normal(places.shape[1]))
        tracks = (self.past[others] + places[:, :, None]) @ (swirls @ turn[:, None])
        future = self.future[rows] @ turn

        noise = variety.noise * 20 ** -uniform(1, 1) * (uniform(1, 1) < variety.noisy)
        tracks = tracks + noise[..., None] * normal(*tracks.shape[1:])
        gaps = _gaps(uniform(3), uniform(memory)) & (uniform(1) < variety.gappy)
        # A camera's gaps are everyone's, and a tracker's are one person's.
        affected = (others == rows[:, None]) | (uniform(1) < 0.5)
        tracks = tracks.masked_fill(
            (gaps[:, None] & affected[..., None])[..., None], torch.nan
        ).flatten(0, 1)

        ticks = torch.arange(1.0 - memory, 1.0, device=device).expand(len(tracks), -1)
        past, observed, lag = (
            x.unflatten(0, (size, -1)) for x in recent_past(tracks, ticks, memory)
        )
        neighbours = torch.where(present[..., None, None], past[:, 1:], past[:, :1])
        tracked = future + noise * normal(*future.shape[1:])
        goals = torch.nn.functional.pad(tracked[:, goal], (0, 1), value=goal + 1.0)
        goals = goals.masked_fill((uniform(1) >= variety.told) | goals[:, :1].isnan(), torch.nan)
        view = View.of_walkers(
            past[:, 0], observed[:, 0], lag[:, 0], goals, neighbours, present, 1.0
        )
        return Batch(view, view.frame.to_local(future), view.frame.to_local(tracked))


def _backwards(scene: Scene) -> Scene:
    order = np.lexsort((-scene.time, scene.person))
    return replace(scene, time=-scene.time[order], position=scene.position[order])


def _turns(angles: Tensor) -> Tensor:
    """Matrices (..., 2, 2) that turn row vectors by `angles` (...)."""
    cos, sin = angles.cos(), angles.sin()
    return torch.stack([cos, sin, -sin, cos], -1).unflatten(-1, (2, 2))


def _gaps(choices: Tensor, draws: Tensor) -> Tensor:
    """Steps to hide (n, memory), never the last: a late start, a slow camera or missed detections.

    `choices` (n, 3) and `draws` (n, memory) are uniform random numbers.
    """
    kind, first, second = choices[..., None].unbind(1)
    memory = draws.shape[1]
    age = torch.arange(memory - 1, -1, -1, device=draws.device)
    late = age > first * (memory - 1)
    slow = age % (2 + (2 * second.square()).long()) != 0
    missed = (draws < 0.6 * second) & (age > 0)
    return torch.where(kind < 0.3, late, torch.where(kind < 0.6, slow, missed))
