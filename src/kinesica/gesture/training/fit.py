"""From a data set to a trained generator."""

import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from pytorch_lightning.plugins import TorchCheckpointIO
from pytorch_lightning.plugins.environments import LightningEnvironment
from torch import Tensor

from kinesica.base.errors import InputError
from kinesica.base.files import atomic_write
from kinesica.base.progress import track
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.dataset import Dataset
from kinesica.gesture.data.prosody import LOUDNESS
from kinesica.gesture.data.take import Take
from kinesica.gesture.model.context import REACH
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.training.crops import CropData, Pool
from kinesica.gesture.training.module import GestureTraining, Log, MakeOptimizer
from kinesica.gesture.training.recipe import Recipe

SAMPLE_CROPS = 64
RESTFUL = 0.05  # the share of frames that the resting pose is chosen among


def _discard(tag: str, value: float, step: int) -> None:
    pass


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
    with _quiet(), _plain_refusals():
        trainer = pl.Trainer(
            **_hardware(torch.device(device), devices),
            max_epochs=recipe.epochs,
            limit_train_batches=recipe.batches,
            callbacks=[_Progress(), *callbacks, *([_Saver(checkpoint)] if checkpoint else [])],
            # Under Slurm, Lightning would otherwise take a sweep's job for a rank of its own.
            plugins=[_AtomicCheckpoints(), LightningEnvironment()],
            reload_dataloaders_every_n_epochs=1,
            use_distributed_sampler=False,
            logger=False,
            enable_checkpointing=checkpoint is not None,
            enable_model_summary=False,
            enable_progress_bar=False,
        )
        resume = checkpoint if checkpoint and checkpoint.exists() else None
        trainer.fit(training, datamodule=data, ckpt_path=resume, weights_only=True)
    generator.to(device)
    return {name: float(value) for name, value in trainer.callback_metrics.items()}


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


def _hardware(device: torch.device, count: int) -> dict[str, Any]:
    if type(count) is not int or count < 1:
        raise InputError(f"trainer.devices is a whole number from 1, not {count!r}.")
    first = device.index or 0
    if device.type == "cuda" and first + count > torch.cuda.device_count():
        raise InputError(f"trainer.devices={count}: this machine has too few GPUs.")
    return {
        "accelerator": device.type,
        "devices": count if device.type == "cpu" else list(range(first, first + count)),
        # Spawning needs no second command line, so it also works inside a sweep. Each stage
        # trains only some of the parameters.
        "strategy": "ddp_spawn_find_unused_parameters_true" if count > 1 else "auto",
    }


@contextmanager
def _plain_refusals() -> Iterator[None]:
    """Raise a spawned process's `InputError` as itself: it arrives as a traceback's text."""
    try:
        yield
    except torch.multiprocessing.ProcessRaisedException as error:
        if refusal := str(error).partition(f".{InputError.__name__}: ")[2].strip():
            raise InputError(refusal) from None
        raise


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence Lightning's banners and tips."""
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning")
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


class _AtomicCheckpoints(TorchCheckpointIO):
    def save_checkpoint(
        self, checkpoint: Mapping[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        with atomic_write(path) as temporary:
            torch.save(checkpoint, temporary)


class _Saver(pl.callbacks.Checkpoint):
    """As a `Checkpoint`, it runs after the module has closed its epoch."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def on_train_epoch_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        trainer.save_checkpoint(self.path, weights_only=False)


class _Progress(pl.Callback):
    def on_train_start(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        epochs = range(trainer.current_epoch, trainer.max_epochs or 0)
        self.ticks = iter(track(epochs, "Training") if trainer.is_global_zero else epochs)
        next(self.ticks, None)

    def on_train_epoch_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        next(self.ticks, None)
