"""The examples on which the mixture is trained."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from kinesica.base.errors import InputError
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.data.windows import Windows, cut_windows
from kinesica.crowd.fitting.augmentation import Augmentation, Dice
from kinesica.crowd.model.history import recent_past
from kinesica.crowd.model.neighbours import nearest
from kinesica.crowd.model.network import SIGHT, Network
from kinesica.crowd.model.view import View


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
        parts, start = [], 0
        for step in steps:
            played = scenes if step > 0 else [_backwards(scene) for scene in scenes]
            windows = cut_windows(played, abs(step), network.memory, 2 * network.reach)
            parts.append(_columns(windows, network, balance, start))
            start += len(windows)
        past, future, others, places, weights = (
            torch.cat(column).to(network.stride.device) for column in zip(*parts, strict=True)
        )
        if weights.sum() == 0:
            raise InputError(
                f"{scenes[0].name}: nobody is seen for {steps[0]:g} s, which training needs."
            )
        return cls(past, future, others, places, weights.cumsum(0) / weights.sum())

    def draw(self, goal: int, variety: Augmentation, dice: Dice) -> Batch:
        """Random examples, varied. Those who are told a goal are told the future's step `goal`."""
        rows = torch.searchsorted(self.chances, dice.uniform().double(), right=True)
        others, memory = self.others[rows], self.past.shape[1]
        own = others == rows[:, None]
        present = ~own[:, 1:] & ~dice.chance(variety.alone)
        tracks = self.past[others] + self.places[rows, :, None]
        tracks, future = variety.move(tracks, self.future[rows], dice)

        noise = variety.noise_levels(dice)
        tracks = tracks + noise[..., None] * dice.normal(*tracks.shape[1:])
        tracks[variety.gaps(own, memory, dice)] = torch.nan
        tracked = future + noise * dice.normal(*future.shape[1:])
        goals = torch.nn.functional.pad(tracked[:, goal], (0, 1), value=goal + 1.0)
        goals = goals.masked_fill(~dice.chance(variety.told) | goals[:, :1].isnan(), torch.nan)

        view = _view(tracks, goals, present)
        return Batch(view, view.frame.to_local(future), view.frame.to_local(tracked))


def _columns(windows: Windows, network: Network, balance: float, start: int) -> list[Tensor]:
    """The fields of `Examples`, with rows numbered from `start` and weights for the chances."""
    stride, groups = float(network.stride), torch.from_numpy(windows.window)
    past, future = (torch.from_numpy(part / stride) for part in (windows.history, windows.future))
    here = past[:, -1:]
    near = nearest(here.transpose(0, 1), groups, network.neighbours, SIGHT)[0]
    others = torch.cat([torch.arange(len(past))[:, None], near], -1)
    lost = future[..., :1].isnan().cummax(1).values
    weights = torch.from_numpy(np.bincount(windows.scene)[windows.scene] ** -float(balance))
    weights = weights * (~lost[:, : network.reach, 0]).double().mean(-1)
    return [
        (past - here).float(),
        (future - here).float().masked_fill(lost, torch.nan),
        others + start,
        (here[others, 0] - here).float(),
        weights / weights.sum().clamp_min(1e-12),
    ]


def _view(tracks: Tensor, goals: Tensor, present: Tensor) -> View:
    """The view from the first of each example's `tracks` (examples, people, memory, 2)."""
    examples, people, memory, _ = tracks.shape
    ticks = torch.arange(1.0 - memory, 1.0, device=tracks.device).expand(examples * people, -1)
    filled = recent_past(tracks.flatten(0, 1), ticks, memory)
    past, observed, lag = (part.unflatten(0, (examples, people)) for part in filled)
    others = torch.where(present[..., None, None], past[:, 1:], past[:, :1])
    return View.of_walkers(past[:, 0], observed[:, 0], lag[:, 0], goals, others, present, 1.0)


def _backwards(scene: Scene) -> Scene:
    order = np.lexsort((-scene.time, scene.person))
    return replace(scene, time=-scene.time[order], position=scene.position[order])
