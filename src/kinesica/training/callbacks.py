"""The callbacks that Lightning lacks."""

import copy
import math
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import ModelCheckpoint

from kinesica.base.errors import InputError


class LatestCheckpoint(ModelCheckpoint):
    """Saves every epoch in the one file `path`, with the `identity` of the training."""

    def __init__(self, path: Path, identity: str) -> None:
        # With a top k of -1, Lightning deletes no file that an earlier checkpoint names.
        super().__init__(
            path.parent, save_top_k=-1, save_on_train_epoch_end=True, enable_version_counter=False
        )
        self.path, self.identity = str(path), identity

    def format_checkpoint_name(self, *_: Any, **__: Any) -> str:
        return self.path

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        # Lightning forgets that a run stopped early, and would train on when it is resumed.
        checkpoint.update(identity=self.identity, should_stop=trainer.should_stop)

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        trainer.should_stop = checkpoint["should_stop"]


class RestoreBest(Callback):
    """Ends a fit with the weights that validated best. They are part of every checkpoint.

    If the trainer validates before it trains, as a sanity check, the first weights compete too.

    Args:
        monitor: the logged loss to choose by.
        first_epoch: earlier epochs are never chosen.
        tolerance: a later epoch is preferred unless its loss is worse than the lowest by this
            share.
    """

    def __init__(self, monitor: str, first_epoch: int = 0, tolerance: float = 0.0) -> None:
        self.monitor, self.first_epoch, self.tolerance = monitor, first_epoch, tolerance
        self.lowest = math.inf
        self.weights: dict[str, Any] = {}

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # `WeightAveraging` comes later among the callbacks, so its weights are still in place.
        if trainer.current_epoch < self.first_epoch:
            return
        loss = float(trainer.callback_metrics[self.monitor])
        self.lowest = min(self.lowest, loss)
        if loss <= self.lowest + self.tolerance * abs(self.lowest):
            self.weights = copy.deepcopy(pl_module.state_dict())

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # Unlike on_train_end, this hook also fires when a resumed run has no training left to do.
        if self.weights:
            pl_module.load_state_dict(self.weights)

    def state_dict(self) -> dict[str, Any]:
        return {"lowest": self.lowest, "weights": self.weights}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.lowest, self.weights = state_dict["lowest"], state_dict["weights"]


class RefuseDivergence(Callback):
    """Ends training, before it is saved, once a step returns a "loss" that is not finite."""

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, *_: Any, **__: Any
    ) -> None:
        if not math.isfinite(outputs["loss"]):
            raise diverged(trainer)

    on_validation_batch_end = on_train_batch_end


def diverged(trainer: Trainer) -> InputError:
    """The refusal of a training whose numbers have overflowed."""
    epoch = trainer.current_epoch
    return InputError(f"Training diverged in epoch {epoch}: give the optimizer a lower lr.")
