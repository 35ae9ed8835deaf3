"""Lightning's TensorBoard logger, with a full disk reported as just that."""

import threading
from collections.abc import Mapping
from pathlib import Path

from pytorch_lightning.loggers import TensorBoardLogger
from pytorch_lightning.plugins.environments import LightningEnvironment


class FolderLogger(TensorBoardLogger):
    """Logs straight into `folder`. A failed write is an `OSError`, from the next call."""

    def __init__(self, folder: Path) -> None:
        # A job owns its folder, whatever rank Slurm gave its process.
        LightningEnvironment().set_global_rank(0)
        super().__init__(folder, name="", version="", default_hp_metric=False, flush_secs=5)

    @property
    def log_dir(self) -> str:
        return self.save_dir  # as typed: Lightning would expand a $ in it

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        try:
            super().log_metrics(metrics, step)
        except ValueError as error:  # Lightning blames the value for whatever went wrong
            raise error.__cause__ or error from None

    def finalize(self, status: str) -> None:
        try:
            super().finalize(status)
        except OSError:
            if status != "failed":  # then the first error is already on its way
                raise
        finally:
            self._experiment = None


def _report_thread_error(failure: threading.ExceptHookArgs) -> None:
    """TensorBoard's thread hands its error to the next caller, so it need not print it too."""
    if not type(failure.thread).__module__.startswith("tensorboard."):
        _previous_hook(failure)


_previous_hook, threading.excepthook = threading.excepthook, _report_thread_error
