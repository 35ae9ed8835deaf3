"""The trainer and the callbacks of a job, from its config."""

from typing import Any

from omegaconf import DictConfig
from pytorch_lightning import Callback

from kinesica.base.errors import InputError
from kinesica.commands.composition import build
from kinesica.runs.run import Run


def trainer_arguments(config: DictConfig, run: Run) -> dict[str, Any]:
    """The arguments of `kinesica.training.trainer.Trainer`, but for its data and epochs."""
    callbacks = {name: each for name, each in build(config.callbacks).items() if each is not None}
    for name, callback in callbacks.items():
        if not isinstance(callback, Callback):
            raise InputError(f"callbacks.{name} needs a _target_ that is a Lightning callback.")
    from_job = {
        "device": config.device,
        "checkpoint": run.checkpoint_path,
        "logger": run.logger,
        "callbacks": list(callbacks.values()),
    }
    arguments = build(config.trainer)
    for name in arguments.keys() & from_job.keys():
        raise InputError(f"trainer.{name} cannot be set: it is the job's own.")
    return from_job | arguments


def refuse_trainer(config: DictConfig) -> None:
    """Refuse the settings of a trainer in a job that fits its model without one."""
    if config.trainer != {"devices": 1} or config.callbacks:
        raise InputError("This strategy uses no Lightning trainer: drop trainer= and callbacks=.")
