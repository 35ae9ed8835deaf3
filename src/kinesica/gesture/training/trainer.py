"""Lightning's Trainer, set up to be quiet, resumable and safe inside a sweep."""

import logging
import multiprocessing
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.plugins import TorchCheckpointIO
from pytorch_lightning.plugins.environments import LightningEnvironment

from kinesica.base.errors import InputError
from kinesica.base.files import atomic_write
from kinesica.base.progress import track
from kinesica.gesture.training.crops import CropData
from kinesica.gesture.training.module import GestureTraining

_LOGGERS = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]


def run_trainer(
    training: GestureTraining,
    data: CropData,
    device: torch.device,
    devices: int,
    checkpoint: Path | None,
    callbacks: Sequence[pl.Callback],
) -> dict[str, float]:
    """Run every epoch that `checkpoint` has not seen, and return what `callbacks` published."""
    hardware = _hardware(device, devices)
    callbacks = [_Progress(), *callbacks]
    if devices > 1:
        callbacks.append(_Spawned())
        if multiprocessing.get_start_method(allow_none=True) == "loky":
            # joblib's workers would hand their own method on to processes that do not know it.
            multiprocessing.set_start_method("spawn", force=True)
    if checkpoint:
        callbacks.append(_Saver(checkpoint))
    with _quiet(), _plain_refusals():
        trainer = pl.Trainer(
            **hardware,
            max_epochs=training.recipe.epochs,
            limit_train_batches=training.recipe.batches,
            callbacks=callbacks,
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
    return {name: float(value) for name, value in trainer.callback_metrics.items()}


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


def _silence() -> None:
    """Turn off Lightning's banners and tips."""
    warnings.filterwarnings("ignore", module="pytorch_lightning")
    for logger in _LOGGERS:
        logger.setLevel(logging.ERROR)


@contextmanager
def _quiet() -> Iterator[None]:
    levels = [logger.level for logger in _LOGGERS]
    try:
        with warnings.catch_warnings():
            _silence()
            yield
    finally:
        for logger, level in zip(_LOGGERS, levels, strict=True):
            logger.setLevel(level)


class _Spawned(pl.Callback):
    """Keeps a process that DDP spawned as quiet as its parent, and ends it with its parent."""

    def __reduce__(self) -> tuple[Any, ...]:
        # Unpickling is the only thing that runs there before the first banner.
        return _arrive, ()

    def on_train_batch_start(self, *_batch: Any) -> None:
        parent = multiprocessing.parent_process()
        if parent is not None and not parent.is_alive():
            raise SystemExit(1)


def _arrive() -> _Spawned:
    _silence()
    return _Spawned()


class _AtomicCheckpoints(TorchCheckpointIO):
    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        with atomic_write(path) as temporary:
            torch.save(checkpoint, temporary)


class _Saver(pl.callbacks.Checkpoint):
    """As a `Checkpoint`, it runs after the module has closed its epoch."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def on_train_epoch_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        trainer.save_checkpoint(self.path)


class _Progress(pl.Callback):
    def on_train_start(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        epochs = range(trainer.current_epoch, trainer.max_epochs or 0)
        self.ticks = iter(track(epochs, "Training") if trainer.is_global_zero else epochs)
        next(self.ticks, None)

    def on_train_epoch_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        next(self.ticks, None)

    def on_exception(
        self, trainer: pl.Trainer, pl_module: pl.LightningModule, exception: BaseException
    ) -> None:
        self.ticks = iter(())  # dropping the bar gives the terminal back
