"""The LightningModule: the bottom layer, then the top, then both through rollouts."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from kinesica.base.errors import InputError
from kinesica.base.progress import Log
from kinesica.gesture.model.generator import Generator, State
from kinesica.gesture.model.rbm import Machine, contrastive_divergence, reconstruction_error
from kinesica.gesture.training.crops import Crops
from kinesica.gesture.training.likeness import unlikeness, with_twins
from kinesica.gesture.training.recipe import STAGES, Recipe

MakeOptimizer = Callable[[Iterable[nn.Parameter]], Optimizer]

GRADIENT_LIMIT = 1.0  # a rollout now and then has a gradient that would undo the training
TOLERANCE = 0.1  # the share by which validation must be worse before it overrules more training


class GestureTraining(pl.LightningModule):
    """Trains `generator` in place. `sample` and `validation` are fixed batches of crops.

    Validation chooses among the second half of the rollout epochs, when the rate has fallen. A few
    seconds of motion are a noisy guide, so the last epoch within `TOLERANCE` of the best is kept.
    """

    def __init__(
        self,
        generator: Generator,
        recipe: Recipe,
        optimizer: MakeOptimizer,
        sample: Crops,
        validation: Crops,
        seed: int,
        log: Log,
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.generator = generator
        self.recipe = recipe
        self.make_optimizer = optimizer
        self.sample = sample
        self.validation = validation
        self.seed = seed
        self.record = log
        self.best: dict[str, Any] = {"loss": math.inf, "weights": {}}

    def configure_optimizers(self) -> list[Optimizer]:
        network = self.generator.network
        learners = network.bottom, network.top, network
        try:
            optimizers = [self.make_optimizer(learner.parameters()) for learner in learners]
        except (TypeError, ValueError) as error:
            raise InputError(
                f"Check optimizer.lr and the optimizer's other keys: {error}"
            ) from error
        self.rate = optimizers[0].param_groups[0]["lr"]
        return optimizers

    def on_train_epoch_start(self) -> None:
        # Nothing random outlives an epoch, so a resumed run repeats an unbroken one exactly.
        entropy = [self.seed, self.current_epoch, self.global_rank]
        self.epoch_seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
        self.random = torch.Generator().manual_seed(self.epoch_seed)
        self.stage = self.recipe.stage(self.current_epoch)
        self.totals: dict[str, Tensor] = {}
        if self.current_epoch == self.recipe.span("top").start:
            poses = self.generator.space.encode(self.sample.rotations.to(self.device))
            self.generator.network.top.centre_on(self.generator.network.encode(poses).flatten(0, 1))

    def training_step(self, crops: Crops, batch: int) -> None:
        if self.stage == "rollout":
            # The chains run on from batch to batch, so it is the long-run motion that is trained.
            if batch == 0:
                self.chains = self._warm_chains(crops, self.epoch_seed)
            curves = self._unlikeness(crops, self.chains)
            loss = curves["loss"] = torch.stack(list(curves.values())).sum()
        else:
            machine, data = self._machine(crops)
            loss = contrastive_divergence(machine, data, self.recipe.sweeps, self.random)
            with torch.no_grad():
                curves = {"reconstruction": reconstruction_error(machine, data)}
        self._descend(loss, batch)
        for name, value in curves.items():
            self.totals[name] = self.totals.get(name, 0) + value.detach()

    @torch.no_grad()
    def on_train_epoch_end(self) -> None:
        curves = {name: float(total) / self.recipe.batches for name, total in self.totals.items()}
        if not all(map(math.isfinite, curves.values())):
            raise InputError(f"Training diverged in its {self.stage} stage: lower optimizer.lr.")
        curves["validation"] = self._validation_loss()
        if self.trainer.is_global_zero:
            for name, value in curves.items():
                self.record(f"{self.stage}/{name}", value, self.current_epoch)
        span = self.recipe.span("rollout")
        if self.current_epoch in span[len(span) // 2 :]:
            self._select(curves["validation"])

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["best"] = self.best

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.best = checkpoint["best"]

    def _machine(self, crops: Crops) -> tuple[Machine, Tensor]:
        """The layer in training, given each crop's past, and the last frame that it must model."""
        network, order = self.generator.network, self.generator.architecture.order
        poses = self.generator.space.encode(crops.rotations[:, -2 * order - 1 :])
        if self.stage == "bottom":
            return network.bottom.given(poses[:, -order - 1 : -1]), poses[:, -1]
        codes = network.encode(poses).detach()
        gates = network.top.gates(crops.context[:, -1].flatten(1))
        return network.top.given(codes[:, :-1], gates), codes[:, -1]

    @torch.no_grad()
    def _warm_chains(self, crops: Crops, seed: int) -> State:
        """Rollouts that have already left the resting pose."""
        context = with_twins(crops.context)
        chains = self.generator.start(len(context), seed)
        self.generator.advance(context, chains)
        return chains

    def _unlikeness(self, crops: Crops, chains: State) -> dict[str, Tensor]:
        poses = self.generator.advance(with_twins(crops.context), chains)
        recorded = self.generator.space.encode(crops.rotations)
        return unlikeness(self.generator, poses, recorded, crops.context)

    def _descend(self, loss: Tensor, batch: int) -> None:
        """One step, at a rate that falls to zero along a cosine in each stage."""
        optimizer = self.optimizers()[STAGES.index(self.stage)]  # type: ignore[index]
        span = self.recipe.span(self.stage)
        done = (self.current_epoch - span.start + batch / self.recipe.batches) / len(span)
        optimizer.param_groups[0]["lr"] = self.rate * (1 + math.cos(math.pi * done)) / 2
        optimizer.zero_grad()
        self.manual_backward(loss)
        if self.stage == "rollout":
            nn.utils.clip_grad_norm_(self.generator.network.parameters(), GRADIENT_LIMIT)
        optimizer.step()

    def _validation_loss(self) -> float:
        crops = Crops(*(part.to(self.device) for part in self.validation))
        if self.stage != "rollout":
            return float(reconstruction_error(*self._machine(crops)))
        return float(sum(self._unlikeness(crops, self._warm_chains(crops, self.seed)).values()))

    def _select(self, loss: float) -> None:
        lowest = min(loss, self.best["loss"])
        if loss <= lowest + TOLERANCE * abs(lowest):
            weights = {name: tensor.clone() for name, tensor in self.generator.state_dict().items()}
            self.best = {"loss": lowest, "weights": weights}
        if self.current_epoch == self.recipe.epochs - 1:
            self.generator.load_state_dict(self.best["weights"])
