"""From a data set to a trained generator."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor

from kinesica.base.progress import Log
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.dataset import Dataset
from kinesica.gesture.data.prosody import LOUDNESS
from kinesica.gesture.data.take import Take
from kinesica.gesture.model.context import REACH
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.training.crops import CropData, Pool
from kinesica.gesture.training.module import GestureTraining, MakeOptimizer
from kinesica.gesture.training.recipe import Recipe
from kinesica.gesture.training.trainer import run_trainer

SAMPLE_CROPS = 64
RESTFUL = 0.05  # the share of frames that the resting pose is chosen among


def _discard(tag: str, value: float, step: int) -> None:
    """The log of a caller who wants none."""


def fit(
    generator: Generator,
    dataset: Dataset,
    recipe: Recipe,
    optimizer: MakeOptimizer,
    *,
    seed: int = 0,
    device: str = "cpu",
    devices: int = 1,
    checkpoint: Path | None = None,
    callbacks: Sequence[pl.Callback] = (),
    log: Log = _discard,
) -> dict[str, float]:
    """Train `generator` in place, and return the metrics that `callbacks` published.

    With a `checkpoint`, every epoch is saved there, and training resumes from it if it exists.
    Several `devices`, CPU processes or GPUs, train under DDP.
    """
    body, random = dataset.body, np.random.default_rng(seed)
    takes = _first_frames(dataset.train, recipe.frames)
    data = CropData(body, takes, recipe, generator.architecture.order, seed)
    pool = Pool.draw(takes, body, random)
    generator.space.fit(pool.rotations, resting_pose(pool, body))
    sample, validation = (
        next(part.walk(SAMPLE_CROPS, recipe.rollout_frames, random))
        for part in (pool, Pool.draw(dataset.validation, body, random))
    )
    training = GestureTraining(generator, recipe, optimizer, sample, validation, seed, log)
    metrics = run_trainer(training, data, torch.device(device), devices, checkpoint, callbacks)
    generator.to(device)  # Lightning leaves it on the CPU
    return metrics


def resting_pose(pool: Pool, body: Body) -> Tensor:
    """The most typical rotations (K, 4) among the frames with low, slow hands and little voice."""
    wrists = body.positions(pool.rotations)[:, list(body.wrists)]
    speeds = torch.gradient(wrists, dim=0)[0].norm(dim=-1).sum(-1)
    signs = [wrists[..., 1].sum(-1), speeds, pool.context[:, REACH, LOUDNESS]]
    unrest = sum((sign - sign.mean()) / sign.std().clamp(min=1e-6) for sign in signs)
    calmest = torch.as_tensor(unrest).argsort(stable=True)[: 1 + int(RESTFUL * len(wrists))]
    places = wrists[calmest].flatten(1)
    return pool.rotations[calmest[torch.cdist(places, places).sum(1).argmin()]]


def _first_frames(takes: Sequence[Take], frames: int | None) -> Sequence[Take]:
    if frames is None:
        return takes
    starts = np.cumsum([0, *map(len, takes)]).tolist()
    return [take[: frames - at] for take, at in zip(takes, starts, strict=False) if at < frames]
