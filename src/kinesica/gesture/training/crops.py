"""Training batches: short crops of motion with their speech."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor

from kinesica.base.errors import InputError
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.prosody import LOUDNESS, PITCH
from kinesica.gesture.data.take import Take
from kinesica.gesture.model.context import windows
from kinesica.gesture.training.recipe import SHORTEST, Recipe

POOL_FRAMES = 18_000  # ten minutes: the most that is ever in memory
STRETCH_FRAMES = 300
VOICE_GAINS = (0.25, 0.1)  # standard deviations of the log gain on pitch and on loudness
VOICE_SHIFT = 0.15  # and of the shift in pitch, in octaves


class Crops(NamedTuple):
    """Joint rotations (B, T, K, 4) and the context (B, T, WIDTH, 2) that they were made to."""

    rotations: Tensor
    context: Tensor


@dataclass(frozen=True)
class Pool:
    """Takes laid end to end: rotations (N, K, 4), context (N, WIDTH, 2) and each take's length."""

    rotations: Tensor
    context: Tensor
    lengths: list[int]

    @classmethod
    def draw(cls, takes: Sequence[Take], body: Body, random: np.random.Generator) -> Self:
        """All of `takes` if they fit in `POOL_FRAMES`, and otherwise random stretches of them."""
        lengths = np.array([len(take) for take in takes])
        if lengths.sum() > POOL_FRAMES:
            picks = random.choice(
                len(takes), POOL_FRAMES // STRETCH_FRAMES, p=lengths / sum(lengths)
            )
            starts = random.integers((lengths[picks] - STRETCH_FRAMES).clip(0), endpoint=True)
            takes = [
                takes[pick][start : start + STRETCH_FRAMES]
                for pick, start in zip(picks, starts.tolist(), strict=True)
            ]
        return cls(
            torch.cat([body.rotations(take.motion) for take in takes]),
            torch.cat([windows(take.prosody) for take in takes]),
            [len(take) for take in takes],
        )

    def walk(self, count: int, frames: int, random: np.random.Generator) -> Iterator[Crops]:
        """Endless batches of `count` crops from random places, each within one take.

        Each row carries on where it stopped in the batch before, up to the end of its take.
        """
        frames = min(frames, max(self.lengths))
        ends = np.repeat(np.cumsum(self.lengths), self.lengths)
        starts = np.flatnonzero(np.arange(len(ends)) + frames <= ends)
        places = random.integers(len(starts), size=count)
        while True:
            rows = torch.from_numpy(starts[places, None] + np.arange(frames))
            yield Crops(self.rotations[rows], self.context[rows])
            places = (places + frames) % len(starts)


def revoiced(crops: Crops, random: np.random.Generator) -> Crops:
    """`crops`, each as a slightly different voice might say it. Silence stays silent."""
    draws = torch.from_numpy(random.standard_normal((len(crops.context), 1, 1, 3), np.float32))
    context = crops.context * (draws[..., :2] * torch.tensor(VOICE_GAINS)).exp()
    context[..., PITCH] += VOICE_SHIFT * draws[..., 2] * crops.context[..., LOUDNESS].clamp(max=1)
    return Crops(crops.rotations, context)


class CropData(pl.LightningDataModule):
    """Endless batches for each epoch, which depend only on the seed, the epoch and the process."""

    def __init__(
        self, body: Body, takes: Sequence[Take], recipe: Recipe, order: int, seed: int
    ) -> None:
        super().__init__()
        self.body = body
        self.takes = takes
        self.recipe = recipe
        self.order = order
        self.seed = seed
        needed = max(SHORTEST, 2 * order + 1)
        if max(map(len, takes), default=0) < needed:
            raise InputError(f"Training needs a take of at least {needed} frames: record more.")

    def train_dataloader(self) -> Iterator[Crops]:
        assert self.trainer is not None
        epoch, recipe = self.trainer.current_epoch, self.recipe
        random = np.random.default_rng([self.seed, epoch, self.trainer.global_rank])
        pool, stage = Pool.draw(self.takes, self.body, random), recipe.stage(epoch)
        if stage == "rollout":
            walk = pool.walk(recipe.rollouts, recipe.rollout_frames, random)
            return (revoiced(crops, random) for crops in walk)
        # A code needs `order` poses before it, and the top layer `order` codes before its own.
        past = self.order if stage == "bottom" else 2 * self.order
        return pool.walk(recipe.batch_frames, past + 1, random)
