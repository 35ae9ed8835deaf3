"""Lightning's Trainer, set up to be quiet, resumable and safe inside a sweep."""

import copy
import io
import logging
import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import Checkpoint, ProgressBar
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins import TorchCheckpointIO
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import MisconfigurationException
from torch.multiprocessing import ProcessExitedException, ProcessRaisedException

from kinesica.base.arguments import whole_number
from kinesica.base.errors import ArgumentError, InputError
from kinesica.base.files import PathLike, atomic_write
from kinesica.training.batches import RandomBatches
from kinesica.training.callbacks import LatestCheckpoint, RefuseDivergence

_FIXED = {
    "accelerator": "it follows from device",
    "strategy": "it follows from devices",
    "num_nodes": "training runs on one machine",
    "plugins": "kinesica brings its own",
    **dict.fromkeys(
        ["max_epochs", "max_steps", "limit_train_batches"],
        "the learning rate's schedule has a length of its own, in the recipe or the strategy",
    ),
}
_CHATTY = ("pytorch_lightning", "lightning_fabric", "torch.multiprocessing.spawn")

log = logging.getLogger(__name__)


class Trainer(pl.Trainer):
    """A `pytorch_lightning.Trainer` that writes only where it is asked to.

    Args:
        data: the batches.
        epochs: how many epochs to train for.
        device: "cpu", "cuda" or "cuda:N".
        devices: how many CPU processes or GPUs. More than one train under DDP.
        checkpoint: a file to save every epoch in. If it exists, training goes on from it.
        logger: a Lightning logger for the curves.
        callbacks: Lightning callbacks.
        **arguments: other arguments of `pytorch_lightning.Trainer`, such as `max_time`.
    """

    def __init__(
        self,
        data: RandomBatches[Any],
        epochs: int,
        device: str | torch.device = "cpu",
        devices: int = 1,
        checkpoint: PathLike | None = None,
        logger: Logger | None = None,
        callbacks: Sequence[pl.Callback] = (),
        **arguments: Any,
    ) -> None:
        for name in arguments.keys() & _FIXED.keys():
            raise ArgumentError(name, f"cannot be set: {_FIXED[name]}.")
        hardware = _hardware(torch.device(device), whole_number(devices, "devices"))
        callbacks, self.data, self.resume = [RefuseDivergence(), *callbacks], data, None
        if checkpoint is not None:
            path, identity = Path(checkpoint).expanduser(), f"{data.identity} {devices}"
            callbacks.append(LatestCheckpoint(path, identity))
            self.resume = _require_identity(path, identity) if path.exists() else None
        defaults: dict[str, Any] = {
            "enable_checkpointing": any(isinstance(each, Checkpoint) for each in callbacks),
            "enable_model_summary": False,
            "enable_progress_bar": sys.stdout.isatty()
            or any(isinstance(each, ProgressBar) for each in callbacks),
            "num_sanity_val_steps": 0,
        }
        # Under Slurm, Lightning would otherwise take a sweep's job for one rank of a larger one.
        environment = LightningEnvironment()
        environment.set_global_rank(0)
        try:
            with _quiet():
                super().__init__(
                    max_epochs=epochs,
                    logger=logger or False,
                    callbacks=callbacks,
                    plugins=[_AtomicCheckpointIO(), environment],
                    **(defaults | arguments | hardware),
                )
        except (MisconfigurationException, TypeError, ValueError) as error:
            raise _misconfigured(error) from error
        if devices > 1:
            self._prepare_to_spawn()

    def run(self, module: pl.LightningModule) -> dict[str, float]:
        """Fit `module` in place, leave it on the device, and return the last value of each log.

        If training is refused, as it is when it diverges, `module` keeps the weights that it had.
        """
        start = copy.deepcopy(module.state_dict())
        try:
            with _quiet(), _plain_errors():
                self.fit(module.cpu(), self.data, ckpt_path=self.resume, weights_only=True)
        except InputError:
            module.load_state_dict(start)
            raise
        except (ProcessExitedException, ProcessRaisedException):
            if self.refusals.empty():
                raise
            raise self.refusals.get() from None
        module.to(self.strategy.root_device)
        logged = {name: float(value) for name, value in self.callback_metrics.items()}
        for stopping in self.early_stopping_callbacks:
            if logged and stopping.monitor not in logged:
                log.warning("%r was never logged, so nothing stopped early.", stopping.monitor)
        return logged

    def _prepare_to_spawn(self) -> None:
        if multiprocessing.get_start_method(allow_none=True) == "loky":
            # joblib's workers would hand their own method on to processes that do not know it.
            multiprocessing.set_start_method("spawn", force=True)
        # Each process would warn that its first batch happened to use every parameter.
        os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")
        self.threads = torch.get_num_threads()
        self.refusals = multiprocessing.get_context("spawn").SimpleQueue()

    def _fit_impl(self, *arguments: Any, **keywords: Any) -> None:
        """What each of DDP's processes runs. No public hook sees the errors that arise there."""
        if self.num_devices == 1:
            return super()._fit_impl(*arguments, **keywords)
        torch.set_num_threads(min(self.threads, torch.get_num_threads()))
        threading.Thread(target=_exit_with_parent, daemon=True).start()
        try:
            with _quiet(), _plain_errors():
                return super()._fit_impl(*arguments, **keywords)
        except (InputError, OSError) as refusal:
            self.refusals.put(refusal)
            sys.exit(1)


def _hardware(device: torch.device, count: int) -> dict[str, Any]:
    first = device.index or 0
    if device.type == "cuda" and first + count > torch.cuda.device_count():
        raise ArgumentError("devices", f"is {count}, and this machine has too few GPUs.")
    return {
        "accelerator": device.type,
        "devices": count if device.type == "cpu" else list(range(first, first + count)),
        # Spawning needs no second command line, so it also works inside a sweep. A batch may
        # leave some parameters unused.
        "strategy": "ddp_spawn_find_unused_parameters_true" if count > 1 else "auto",
    }


def _require_identity(path: Path, identity: str) -> Path:
    """`path`, once it is known to be a checkpoint of this very training."""
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)["identity"]
    except Exception as error:
        raise InputError(f"{path} is damaged, or is no checkpoint of kinesica's.") from error
    if saved != identity:
        raise InputError(f"{path} comes from other data or settings: name another checkpoint.")
    return path


def _exit_with_parent() -> None:
    """A process that outlived a killed job would go on writing its checkpoints."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _misconfigured(error: Exception) -> InputError:
    return InputError(f"Lightning refused a setting: {' '.join(str(error).split())}")


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Undo what Lightning makes of a bad setting, a full disk, Ctrl-C and SIGTERM."""
    try:
        yield
    except MisconfigurationException as error:
        raise _misconfigured(error) from error
    except SystemExit as stop:
        if isinstance(stop.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        # On SIGTERM Lightning exits with no status, which a shell takes for success.
        sys.exit(128 + signal.SIGTERM if stop.code is None else stop.code)


@contextmanager
def _quiet() -> Iterator[None]:
    """Turn off Lightning's banners and tips."""
    levels = {logger: logger.level for logger in map(logging.getLogger, _CHATTY)}
    try:
        for logger in levels:
            logger.setLevel(logging.ERROR)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning")
            yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


class _AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own write goes through the system's temporary folder, and so can be torn."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        content = io.BytesIO()  # writing to a file itself, torch does not say that a disk is full
        torch.save(checkpoint, content)
        with atomic_write(path) as temporary:
            temporary.write_bytes(content.getbuffer())
