"""Epochs of random batches, which a resumed run draws exactly as an unbroken one does."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import islice
from typing import Any, Generic, Self, TypeVar

import pytorch_lightning as pl
import torch
from torch.utils.data import DataLoader

Batch = TypeVar("Batch")


class RandomBatches(pl.LightningDataModule, ABC, Generic[Batch]):
    """A data module that is its own training loader.

    Args:
        batches: how many make an epoch.
        identity: text that changes with the data and the settings. A checkpoint that was made
            under another identity is refused.
    """

    trainer: pl.Trainer

    def __init__(self, batches: int, identity: str) -> None:
        super().__init__()
        self.batches, self.identity = batches, identity

    @abstractmethod
    def draw(self, epoch: int, rank: int) -> Iterator[Batch]:
        """Endless batches for one epoch of one DDP process, whatever was drawn before."""

    @abstractmethod
    def validation_batch(self) -> Batch:
        """The one batch that every epoch is validated on."""

    def train_dataloader(self) -> Self:
        return self

    def val_dataloader(self) -> DataLoader[Batch]:
        # A generator of its own leaves the caller's random numbers alone.
        batches: Any = [self.validation_batch()]
        return DataLoader(batches, batch_size=None, generator=torch.Generator())

    def __len__(self) -> int:
        return self.batches

    def __iter__(self) -> Iterator[Batch]:
        # A generator, so that the epoch is read only after a checkpoint has been restored.
        yield from islice(
            self.draw(self.trainer.current_epoch, self.trainer.global_rank), len(self)
        )
