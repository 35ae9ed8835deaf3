"""From a data set to a trained generator."""

from collections.abc import Sequence
from typing import Any

import pytorch_lightning as pl
import torch

from kinesica.base.arguments import random_seed
from kinesica.base.errors import ArgumentError
from kinesica.gesture.data.dataset import Dataset
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.model.hfcrbm import HFCRBM, Architecture
from kinesica.gesture.model.phrases.model import PhraseArchitecture
from kinesica.gesture.training.crops import CropData
from kinesica.gesture.training.module import ADAM, GestureModule
from kinesica.gesture.training.recipe import Recipe
from kinesica.training.callbacks import RestoreBest
from kinesica.training.optimizers import OptimizerFactory, describe_optimizer
from kinesica.training.trainer import Trainer

# A few seconds of validation takes are a noisy guide. They overrule more training only if their
# loss is worse by this share.
TOLERANCE = 0.1


def train_generator(
    dataset: Dataset, architecture: Architecture | None = None, *, seed: int = 0, **options: Any
) -> Generator:
    """A new generator, trained as `kinesica gesture` trains it.

    Args:
        dataset: The takes to train and validate on.
        architecture: The model's, by default `PhraseArchitecture()`. An `Architecture` gives an
            HFCRBM that performs alone.
        seed: Fixes the first weights, and the batches.
        **options: The other arguments of `fit`.
    """
    if not isinstance(dataset, Dataset):
        raise ArgumentError("dataset", f"must be what read_dataset returns, not {dataset!r}.")
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(random_seed(seed))
        generator = Generator(dataset.body, architecture or PhraseArchitecture())
    fit(generator, dataset, seed=seed, **options)
    return generator


def fit(
    generator: Generator,
    dataset: Dataset,
    recipe: Recipe | None = None,
    optimizer: OptimizerFactory = ADAM,
    *,
    seed: int = 0,
    callbacks: Sequence[pl.Callback] = (),
    **trainer: Any,
) -> dict[str, float]:
    """Train `generator` in place, and return the last value of everything that was logged.

    Validation chooses among the second half of the rollout epochs, when the learning rate is low.

    Args:
        generator: The model, whose present weights are the start.
        dataset: The takes to train and validate on.
        recipe: How long each phase is, by default `Recipe()`.
        optimizer: Makes each phase's optimizer.
        seed: Fixes the batches.
        callbacks: Lightning callbacks.
        **trainer: Arguments of `kinesica.training.trainer.Trainer`, such as `checkpoint`.
    """
    model, recipe = generator.model, recipe or Recipe()
    if not isinstance(model, HFCRBM):
        raise ArgumentError("generator", f"must hold an HFCRBM, not a {type(model).__name__}.")
    ours, theirs = generator.body, dataset.body
    if (ours.skeleton.names, ours.moving) != (theirs.skeleton.names, theirs.moving):
        raise ArgumentError("dataset", "must have the joints that the generator moves.")
    data = CropData(dataset, model.architecture, recipe, seed)
    data.identity += describe_optimizer(optimizer)
    rollouts = data.recipe.span("rollout")
    best = RestoreBest("validation/loss", rollouts.start + len(rollouts) // 2, TOLERANCE)
    trainer.setdefault("device", model.space.scale.device)
    module = GestureModule(generator, data, optimizer)
    callbacks = [best, _SettleStart(), *callbacks]
    return Trainer(data, data.recipe.epochs, callbacks=callbacks, **trainer).run(module)


class _SettleStart(pl.Callback):
    """Runs once the weights are chosen, and before any duels."""

    def on_fit_end(self, trainer: pl.Trainer, pl_module: Any) -> None:
        pl_module.model.settle_start()
