"""The examples on which the mixture is trained."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from kinesica.base.errors import InputError
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.data.windows import Windows, cut_windows
from kinesica.crowd.fitting.augmentation import Augmentation, BatchRng
from kinesica.crowd.model.history import recent_past
from kinesica.crowd.model.inputs import ModelInputs
from kinesica.crowd.model.neighbours import nearest
from kinesica.crowd.model.network import NEIGHBOUR_RADIUS, Network


@dataclass(frozen=True)
class Batch:
    """Examples in their agents' own frames."""

    inputs: ModelInputs
    future: Tensor  # (examples, 2, steps) NaN once a track is lost
    noisy_future: Tensor  # the same, with the noise that the past was given
    goal_step: int  # the step of `noisy_future` that is the goal of those who have one

    def __len__(self) -> int:
        return len(self.future)


@dataclass(frozen=True)
class Examples:
    """One row for each person at each moment, in strides from where that person then is."""

    past: Tensor  # (rows, memory, 2) NaN where unseen
    future: Tensor  # (rows, steps, 2) NaN from the first step that is unseen
    others: Tensor  # (rows, 1 + neighbours) the row itself, and then its neighbours' rows
    offsets: Tensor  # (rows, 1 + neighbours, 2) where those are
    cdf: Tensor  # (rows,) the running sum of the probabilities of being drawn

    @classmethod
    def cut(
        cls, scenes: Sequence[Scene], steps: Sequence[float], network: Network, balance: float
    ) -> "Examples":
        """Cut `scenes` with each of `steps` seconds as the tick.

        At a `balance` of 0 every observation is as likely to be drawn, and at 1 every scene.
        """
        parts, start = [], 0
        for step in steps:
            played = scenes if step > 0 else [_backwards(scene) for scene in scenes]
            windows = cut_windows(played, abs(step), network.memory, 2 * network.reach)
            parts.append(_columns(windows, network, balance, start))
            start += len(windows)
        past, future, others, offsets, weights = map(torch.cat, zip(*parts, strict=True))
        if weights.sum() == 0:
            raise InputError(
                f"{scenes[0].name}: nobody is seen for {steps[0]:g} s, which training needs."
            )
        return cls(past, future, others, offsets, weights.cumsum(0) / weights.sum())

    def to(self, device: torch.device | str) -> "Examples":
        return Examples(*(column.to(device) for column in vars(self).values()))

    def draw(self, goal_step: int, augmentation: Augmentation, rng: BatchRng) -> Batch:
        """Random, augmented examples. A known goal is the position at the future's `goal_step`."""
        rows = torch.searchsorted(self.cdf, rng.uniform().double(), right=True)
        others, memory = self.others[rows], self.past.shape[1]
        own = others == rows[:, None]
        present = ~own[:, 1:] & ~rng.chance(augmentation.alone)
        tracks = self.past.index_select(0, others.flatten()).unflatten(0, others.shape)
        tracks += self.offsets[rows, :, None]
        tracks, future = augmentation.move(tracks, self.future[rows], rng)

        noise = augmentation.noise_levels(rng)
        tracks = tracks + noise[..., None] * rng.normal(*tracks.shape[1:])
        tracks.masked_fill_(augmentation.gaps(own, memory, rng)[..., None], torch.nan)
        noisy = future + noise * rng.normal(*future.shape[1:])
        goals = torch.nn.functional.pad(noisy[:, goal_step], (0, 1), value=goal_step + 1.0)
        goals = goals.masked_fill(~rng.chance(augmentation.told) | goals[:, :1].isnan(), torch.nan)

        inputs = _inputs(tracks, goals, present)
        return Batch(inputs, inputs.frame.to_local(future), inputs.frame.to_local(noisy), goal_step)


def _columns(windows: Windows, network: Network, balance: float, start: int) -> list[Tensor]:
    """The fields of `Examples`, with rows numbered from `start` and weights in place of the cdf."""
    stride, groups = float(network.stride), torch.from_numpy(windows.window)
    past, future = (torch.from_numpy(part / stride) for part in (windows.history, windows.future))
    here = past[:, -1:]
    near = nearest(here.transpose(0, 1), groups, network.neighbours, NEIGHBOUR_RADIUS)[0]
    others = torch.cat([torch.arange(len(past))[:, None], near], -1)
    lost = future[..., :1].isnan().cummax(1).values
    weights = torch.from_numpy(np.bincount(windows.scene)[windows.scene] ** -float(balance))
    # A row counts by the share of the model's reach for which its future is known.
    weights = weights * (~lost[:, : network.reach, 0]).double().mean(-1)
    return [
        (past - here).float(),
        (future - here).float().masked_fill(lost, torch.nan),
        others + start,
        (here[others, 0] - here).float(),
        weights / weights.sum().clamp_min(1e-12),
    ]


def _inputs(tracks: Tensor, goals: Tensor, present: Tensor) -> ModelInputs:
    """What is seen by the first of each example's `tracks` (examples, people, memory, 2)."""
    examples, _, memory, _ = tracks.shape
    observed = ~tracks[..., 0].isnan()
    gappy = (~observed.all(-1)).nonzero(as_tuple=True)
    ticks = torch.arange(1.0 - memory, 1.0, device=tracks.device).expand(len(gappy[0]), -1)
    past = tracks.index_put(gappy, recent_past(tracks[gappy], ticks, memory)[0])
    others = torch.where(present[..., None, None], past[:, 1:], past[:, :1])
    now = tracks.new_zeros(examples)  # the last step is never hidden
    return ModelInputs.agent_centric(past[:, 0], observed[:, 0], now, goals, others, present, 1.0)


def _backwards(scene: Scene) -> Scene:
    order = np.lexsort((-scene.time, scene.person))
    return replace(scene, time=-scene.time[order], position=scene.position[order])
