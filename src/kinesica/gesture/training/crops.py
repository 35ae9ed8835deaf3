"""Training batches: short crops of motion with their speech."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from kinesica.base.arguments import random_seed
from kinesica.base.errors import InputError
from kinesica.base.files import checksum
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.dataset import Dataset
from kinesica.gesture.data.prosody import FPS, LOUDNESS, PITCH
from kinesica.gesture.data.stretches import sample_stretches
from kinesica.gesture.data.take import Take
from kinesica.gesture.model.context import REACH, windows
from kinesica.gesture.model.hfcrbm import Architecture
from kinesica.gesture.model.poses import PoseSpace
from kinesica.gesture.model.resting import calm_frame, resting_pose
from kinesica.gesture.training.recipe import MIN_ROLLOUT_FRAMES, Recipe
from kinesica.training.batches import RandomBatches

STRETCH = 10 * FPS  # frames of the pieces in which long takes are sampled
FIXED_CROPS = 64  # in the validation batch, and in the sample that centres the top layer
VOICE_GAINS = (0.25, 0.1)  # standard deviations of the log gain on pitch and on loudness
VOICE_SHIFT = 0.15  # and of the shift in pitch, in octaves


class Crops(NamedTuple):
    """Joint rotations (B, T, K, 4), and each frame's window of prosody (B, T, WIDTH, FEATURES)."""

    rotations: Tensor
    context: Tensor


@dataclass(frozen=True)
class Pool:
    """Takes laid end to end: the rotations and context of all N frames, and each take's length."""

    rotations: Tensor
    context: Tensor
    lengths: list[int]

    @classmethod
    def draw(cls, takes: Sequence[Take], body: Body, rng: np.random.Generator) -> Self:
        """The pool of `takes`, or of random stretches of them if they are long."""
        takes = sample_stretches(takes, STRETCH, rng)
        return cls(
            torch.cat([body.rotations(take.motion) for take in takes]),
            torch.cat([windows(take.prosody) for take in takes]),
            [len(take) for take in takes],
        )

    def batches(self, count: int, frames: int, rng: np.random.Generator) -> Iterator[Crops]:
        """Endless batches of `count` crops from random places, each within one take.

        Each row carries on where it stopped in the batch before, up to the end of its take.
        """
        frames = min(frames, max(self.lengths))
        ends = np.repeat(np.cumsum(self.lengths), self.lengths)
        starts = np.flatnonzero(np.arange(len(ends)) + frames <= ends)
        places = rng.integers(len(starts), size=count)
        while True:
            rows = torch.from_numpy(starts[places, None] + np.arange(frames))
            yield Crops(self.rotations[rows], self.context[rows])
            places = (places + frames) % len(starts)

    def first_pose(self, body: Body, rests: bool) -> Tensor:
        """The rotations (K, 4) that a model `rests` in or, if it does not, settles from."""
        loudness = self.context[:, REACH, LOUDNESS]
        if rests:
            _, rotvecs = resting_pose(body, body.to_rotvecs(self.rotations), loudness)
            return body.from_rotvecs(rotvecs)
        wrists = body.positions(self.rotations)[:, list(body.wrists)]
        return self.rotations[calm_frame(wrists, loudness)]


def vary_voice(crops: Crops, rng: np.random.Generator) -> Crops:
    """`crops`, each as a slightly different voice might say it. Silence stays silent."""
    draws = torch.from_numpy(rng.standard_normal((len(crops.context), 1, 1, 3), np.float32))
    context = crops.context.clone()
    context[..., [PITCH, LOUDNESS]] *= (draws[..., :2] * torch.tensor(VOICE_GAINS)).exp()
    context[..., PITCH] += VOICE_SHIFT * draws[..., 2] * crops.context[..., LOUDNESS].clamp(max=1)
    return Crops(crops.rotations, context)


class CropData(RandomBatches[Crops]):
    """The batches that each phase of `recipe` needs, and one fixed batch for validation.

    Args:
        dataset: The takes. Its test takes are never read.
        architecture: The model's, whose order sets the length of a crop.
        recipe: The sizes of the batches.
        seed: With the epoch and the process, it fixes every batch.
    """

    def __init__(
        self, dataset: Dataset, architecture: Architecture, recipe: Recipe, seed: int = 0
    ) -> None:
        recipe, self.rests = recipe.completed(architecture), architecture.rests
        self.body, self.takes = dataset.body, _first_frames(dataset.train, recipe.frames)
        self.recipe, self.order, self.seed = recipe, architecture.order, random_seed(seed)
        needed = max(MIN_ROLLOUT_FRAMES, 2 * self.order + 1)
        for part, takes in {"training": self.takes, "validation": dataset.validation}.items():
            if max(map(len, takes), default=0) < needed:
                raise InputError(f"No {part} take has {needed} frames: record more.")
        rng = np.random.default_rng(seed)
        self.kept, self.whole_body = sample_stretches(self.takes, STRETCH, rng), dataset.whole_body
        self.pool = Pool.draw(self.kept, self.body, rng)
        self.sample, self.validation = (
            next(pool.batches(FIXED_CROPS, max(recipe.rollout_frames, needed), rng))
            for pool in (self.pool, Pool.draw(dataset.validation, self.body, rng))
        )
        tensors = self.pool.rotations, self.pool.context, *self.validation
        content = checksum(*(tensor.numpy() for tensor in tensors))
        super().__init__(recipe.batches, f"{architecture} {recipe} {seed} {content}")

    def fit_space(self, space: PoseSpace) -> None:
        """Give `space` the scales, the ranges and the resting pose of the training takes."""
        space.fit(self.pool.rotations, self.pool.first_pose(self.body, self.rests))

    def draw(self, epoch: int, rank: int) -> Iterator[Crops]:
        rng, recipe = np.random.default_rng([self.seed, epoch, rank]), self.recipe
        pool, phase = Pool.draw(self.takes, self.body, rng), recipe.phase(epoch)
        if phase == "rollout":
            batches = pool.batches(recipe.rollouts, recipe.rollout_frames, rng)
            return (vary_voice(crops, rng) for crops in batches)
        # A code needs `order` poses before it, and the top layer `order` codes before its own.
        past = self.order if phase == "bottom" else 2 * self.order
        return pool.batches(recipe.batch_frames, past + 1, rng)

    def validation_batch(self) -> Crops:
        return self.validation


def _first_frames(takes: Sequence[Take], frames: int | None) -> Sequence[Take]:
    if frames is None:
        return takes
    starts = np.cumsum([0, *map(len, takes)]).tolist()
    return [take[: frames - at] for take, at in zip(takes, starts, strict=False) if at < frames]
